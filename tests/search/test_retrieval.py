import numpy as np
import pytest

from icl_bench.core import BenchError, Row
from icl_bench.experiments.search import Candidate, demos_for
from tests.simulated.tasks import make_task


def task_of(*questions):
    rows = tuple(Row("same" if n < 2 else f"r{n}", question, "x") for n, question in enumerate(questions))
    return make_task("t", "label", (), rows[:1], pool=rows[1:])


def asked(question):
    return Row("new", question, "")


def test_the_nearest_row_comes_last():
    task = task_of("my card is lost", "Refund my ORDER today", "where is my order", "reset the password")
    assert demos_for(task, Candidate("bm25", 2), asked("refund this order")) == (3, 2)


@pytest.mark.parametrize("question", ["nothing shared", "", "?!"])
def test_a_question_that_matches_nothing_still_gets_its_demos(question):
    assert demos_for(task_of("a b", "...", "c d"), Candidate("bm25", 2), asked(question)) == (2, 1)


def test_text_without_spaces_is_matched_by_its_characters():
    assert demos_for(task_of("天气很好", "我要退款", "密码错误"), Candidate("bm25", 1), asked("请退款")) == (2,)


def test_embeddings_are_compared_by_angle_and_not_by_length():
    vectors = {"long": [10, 10], "near": [0.1, 0.01], "zero": [0, 0], "question": [3, 0]}

    def embed(texts):
        return np.array([vectors[text] for text in texts])

    task = task_of("long", "near", "zero")
    assert demos_for(task, Candidate("embedding", 3), asked("question"), embed) == (3, 1, 2)
    with pytest.raises(BenchError, match="--icl-embedding-model"):
        demos_for(task, Candidate("embedding", 1), asked("question"))


def test_a_fixed_set_keeps_its_order_and_tells_repeated_ids_apart():
    assert demos_for(task_of("a", "b", "c"), Candidate.fixed(["r2", "same#2", "same"]), asked("q")) == (3, 2, 1)
