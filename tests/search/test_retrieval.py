"""The nearest rows, as a search measures them and as a pick is served."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl_bench.core import BenchError, Demos, Model, Recipe, Row
from icl_bench.runtime import Bm25, Grams, words
from icl_bench.search.path import Candidate, Contender, SearchPath
from icl_bench.search.pool import Pool
from icl_bench.search.problem import Problem
from icl_bench.search.retrieval import retriever
from icl_bench.search.rounds import trials_in
from icl_bench.search.serving import Served
from icl_bench.search.showing import Showing
from tests.simulated.tasks import make_task


def task_of(*questions):
    rows = tuple(Row("same" if n < 2 else f"r{n}", question, "x") for n, question in enumerate(questions))
    return make_task("t", "label", (Row("q", "any", "x"),), rows[:1], ("x",), pool=rows[1:])


@pytest.fixture
def shown():
    """The numbers of the demos that a candidate shows a question. The search and the served prompt must agree."""

    def measured(task, candidate, question, embed):
        asked = Row("asked", question, "x")
        problem = Problem(Pool(replace(task, queries=(asked,))), [asked], selectors=("bm25", "embedding"))
        contender = Contender("menu", 1, 0.05, (), asked=1)
        path = SearchPath(0.05, "", 1, (), (), ("asked",), (problem.today, candidate), contenders=(contender,))
        return trials_in(problem, Showing(problem, path, embed).completed(path))[-1].demos

    def served(task, candidate, question, embed):
        rows = Pool(replace(task, queries=task.demos)).rows
        fixed = tuple(rows[row] for row in candidate.rows)
        demos = Demos(fixed, candidate.nearest, tuple(rows.values()), candidate.selector, "grams")
        messages = Served(Recipe(Model("simulated"), task.prompt, demos), embed=embed).prompt(question)
        numbers = {f"Q: {row.question}": number for number, row in enumerate(task.demos + task.pool, 1)}
        return tuple(numbers[message["content"]] for message in messages[:-1:2])

    def both(task, candidate, question, embed=None):
        demos = measured(task, candidate, question, embed)
        assert served(task, candidate, question, embed) == demos
        return demos

    return both


def test_the_nearest_row_comes_last(shown):
    task = task_of("my card is lost", "Refund my ORDER today", "where is my order", "reset the password")
    assert shown(task, Candidate("bm25", 2), "refund this order") == (3, 2)


def test_a_fixed_row_is_not_retrieved_again(shown):
    task = task_of("my card is lost", "Refund my ORDER today", "where is my order", "reset the password")
    assert shown(task, Candidate("bm25", 2, ("same#2",)), "refund this order") == (2, 3)


@pytest.mark.parametrize("question", ["nothing shared", "", "?!"])
def test_a_question_that_matches_nothing_still_gets_its_demos(shown, question):
    assert shown(task_of("a b", "...", "c d"), Candidate("bm25", 2), question) == (2, 1)


def test_text_without_spaces_is_matched_by_its_characters(shown):
    assert shown(task_of("天气很好", "我要退款", "密码错误"), Candidate("bm25", 1), "请退款") == (2,)


def test_embeddings_are_compared_by_angle_and_not_by_length(shown):
    vectors = {"long": [10, 10], "near": [0.1, 0.01], "zero": [0, 0], "question": [3, 0]}

    def embed(texts):
        return np.array([vectors.get(text, [0, 1]) for text in texts])

    task = task_of("long", "near", "zero")
    assert shown(task, Candidate("embedding", 3), "question", embed) == (3, 1, 2)
    with pytest.raises(BenchError, match="--icl-embedding-model"):
        shown(task, Candidate("embedding", 1), "question")


def test_a_fixed_set_keeps_its_order_and_tells_repeated_ids_apart(shown):
    assert shown(task_of("a", "b", "c"), Candidate.fixed(["r2", "same#2", "same"]), "q") == (3, 2, 1)


@pytest.mark.parametrize(
    ("rows", "question"),
    [
        (("मेरा पासवर्ड काम नहीं करता", "मुझे पैसे वापस चाहिए", "पार्सल कब आएगा"), "पैसे वापसी"),
        (("ลืมรหัสผ่าน", "ต้องการคืนเงิน", "พัสดุอยู่ที่ไหน"), "ขอคืนเงินหน่อย"),
        (("비밀번호를 잊었어요", "환불을 원합니다", "택배가 어디 있나요"), "환불해 주세요"),
        (("نسيت كلمة المرور", "أريد استرداد المال", "أين الطرد"), "الاسترداد"),
        (("reset my password", "refund please", "track the parcel"), "refnud plase"),
        (("mot de passe", "Je veux être remboursé", "mon colis"), "ETRE REMBOURSE"),
    ],
)
def test_any_script_and_typos_find_the_row_of_the_same_words(shown, rows, question):
    assert shown(task_of(*rows), Candidate("bm25", 1), question) == (2,)


def test_a_long_column_does_not_drown_a_short_one():
    def row(subject, body):
        return Row("", f"{subject}\n\n{body}", "x", columns={"subject": subject, "body": body})

    footer = "This message is confidential, and meant only for the person to whom it is addressed"
    other = "Kindly consider the environment before you print anything out on paper today"
    pool = [row("password", footer), row("parcel", footer), row("refund", other), row("invoice", other)]
    assert retriever(pool, "bm25", matching="grams")([row("refund", footer)], 1) == [[2]]


def test_a_pick_that_was_measured_by_words_is_served_by_words():
    pool = [Row("", text, "x") for text in ("nothing alike", "refunds")]
    found = [retriever(pool, "bm25", matching=each)([Row("", "refund", "")], 1) for each in ("words", "grams")]
    assert found == [[[0]], [[1]]]


@given(st.lists(st.text("ab कि", max_size=12), min_size=1, max_size=8), st.text("ab कि", max_size=12), st.data())
def test_leaving_rows_out_keeps_the_order_of_the_others(texts, question, data):
    left_out, size = data.draw(st.sets(st.integers(0, len(texts) - 1))), len(texts)
    for index, asked in (Grams([[text] for text in texts]), [question]), (Bm25(map(words, texts)), question):
        expected = [row for row in index.nearest(asked, size) if row not in left_out][:3]
        assert index.nearest(asked, 3, left_out) == expected
