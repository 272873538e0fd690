"""Answers with a caveat, answers that the reply rejects, and the quotation marks of other languages."""

from dataclasses import replace
from pathlib import Path

import pytest

from icl_bench.core import Answers, Reply, Row
from icl_bench.grading import extract_answer, extract_label, is_right
from icl_bench.grading.grader import Grader
from tests.simulated.tasks import make_task

OPTIONS = {"A": "copper", "B": "granite", "C": "oak wood", "D": "glass"}
LABELS = ("billing", "technical", "shipping")


def cases_in(path):
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line[1:].partition(":")[0]
        elif line and not line.startswith("#"):
            answer, _, reply = line.partition(" | ")
            expected = {None} if answer == "-" else {answer[:-1], None} if "?" in answer else {answer}
            yield kind, reply.replace("\\n", "\n"), expected


def read(kind, reply):
    return extract_label(reply, LABELS) if kind == "label" else extract_answer(reply, kind, OPTIONS)


@pytest.mark.parametrize(("kind", "reply", "expected"), list(cases_in(Path(__file__).with_name("wordings.txt"))))
def test_the_reply_is_read_as_it_is_meant(kind, reply, expected):
    assert read(kind, reply) in expected


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        ("How many pages does she read in 2 days?", "She reads 18 pages in 2 days.", "18"),
        ("How long do 18 pages take her?", "She reads 18 pages in 2 days.", "2"),
        ("How many buses do 200 pupils need?", "They need 5 buses to carry 200 pupils.", "5"),
        ("She has 4 and gets 4 more, then loses 4. How many now?", "After 8 for a while, she has 4.", "4"),
    ],
)
def test_a_number_that_the_question_gave_is_no_result(question, reply, expected):
    query = Row("1", question, "0")
    assert Grader(make_task("own", "number", (query,), ())).score(query, Reply(reply, "stop")).answer == expected


def test_the_first_sentence_of_a_gold_is_not_the_gold():
    assert not is_right("stop", "Stop. Look both ways first.", "text")


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("billing, shipping", "billing, shipping, not technical"),
        ("billing, shipping", "Billing and shipping (not «technical»)"),
        ("billing, shipping", "billing and shipping, although technical is possible"),
        ("billing, shipping", '{"reason": "Not technical.", "labels": ["billing", "shipping"]}'),
        ("billing, shipping", "[[ ## reasoning ## ]]\nNot technical.\n\n[[ ## labels ## ]]\nbilling, shipping"),
        ("billing", "billing, but not shipping or technical"),
        ("billing, not urgent", "billing, not urgent, rather than urgent"),
    ],
)
def test_a_set_holds_only_the_labels_that_the_reply_gives(gold, reply):
    query = Row("1", "?", gold)
    task = make_task("own", "label", (query,), ())
    answers = Answers("label", labels=(*LABELS, "urgent", "not urgent"), scorer="set")
    task = replace(task, prompt=replace(task.prompt, answers=answers))
    assert Grader(task).score(query, Reply(reply, "stop")).value == 1
