"""The nearest rows, as a search measures them and as a pick is served."""

import numpy as np
import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError, Row
from icl_bench.search import menu
from icl_bench.search.export import Served, recipe_of
from icl_bench.search.path import Candidate
from icl_bench.search.problem import Problem
from icl_bench.search.rounds import search
from tests.simulated.tasks import make_task


def task_of(*questions):
    rows = tuple(Row("same" if n < 2 else f"r{n}", question, "x") for n, question in enumerate(questions))
    return make_task("t", "label", (Row("q", "any", "x"),), rows[:1], ("x",), pool=rows[1:])


@pytest.fixture
def shown(tmp_path, monkeypatch):
    """The numbers of the demos that a candidate shows a question. The search and the served prompt must agree."""

    def measured(task, candidate, question, embed):
        queries = [Row("asked", question, "x"), *(Row(f"q{n}", f"other {n}", "x") for n in range(20))]
        monkeypatch.setattr(menu, "opening", lambda problem, path: [candidate])
        trials = next(search(Problem(task, queries, selectors=("bm25", "embedding")), embed=embed))
        return [trial.demos for trial in trials if trial.query == "asked"][1]  # after today's

    def served(task, candidate, question, embed):
        folder = StudyFolder.open(tmp_path, plan=True, search=True, model="simulated", dataset="synthetic_tickets")
        folder.searches[0].source.task = task
        cell = folder.cell(folder.searches[0])
        monkeypatch.setattr(Served, "_embed", staticmethod(embed))
        messages = Served(cell, recipe_of(cell, candidate), folder.options).prompt(question)
        numbers = {f"Q: {row.question}": number for number, row in enumerate(cell.rows, 1)}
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
