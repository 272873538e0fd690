"""The datasets with a pool, and the harder ones."""

import hashlib
import json
from collections import Counter
from functools import cache

import pytest

from icl_bench.core import Reply
from icl_bench.engine.roles import TaskSource
from icl_bench.grading.grader import Grader
from icl_bench.tasks import UnavailableError
from tests.simulated.tasks import prompt_of, with_fields

# Queries, demos and further pool rows.
POOLED = {
    "synthetic_tickets": (1200, 24, 276),
    "trec": (1200, 24, 4641),
    "banking77": (3076, 77, 9865),
    "snips_restaurant": (1200, 14, 852),
}
HARDER = {
    "bbh_date_understanding": (250, 3, 0),
    "bbh_logical_deduction_seven_objects": (250, 3, 0),
    "bbh_multistep_arithmetic_two": (250, 3, 0),
    "bbh_causal_judgement": (187, 3, 0),
    "bbh_word_sorting": (250, 3, 0),
    "math500": (496, 4, 0),
}


@cache
def load(name):
    try:
        return TaskSource(name).task
    except UnavailableError:
        pytest.skip("set ICL_BENCH_MIRROR to a folder that holds the published datasets")


@pytest.mark.parametrize("name", POOLED | HARDER)
def test_what_is_declared_without_the_files_is_what_they_hold(name):
    task, source = load(name), TaskSource(name)

    assert (len(task.queries), len(task.demos), len(task.pool)) == (POOLED | HARDER)[name]
    assert (source.demo_count, source.strategies) == (len(task.demos), task.strategies)
    assert task.strategies == (("standard",) if name in POOLED else ("standard", "cot"))


@pytest.mark.parametrize("name", POOLED)
def test_no_text_or_id_stands_twice_among_queries_demos_and_pool(name):
    task = load(name)
    rows = (*task.queries, *task.demos, *task.pool)

    assert len({"".join(row.question.lower().split()) for row in rows}) == len(rows)
    assert len({row.id for row in rows}) == len(rows)


@pytest.mark.parametrize(("name", "each"), [("synthetic_tickets", 4), ("trec", 4), ("banking77", 1)])
def test_the_demos_cover_the_labels_evenly(name, each):
    task = load(name)

    assert Counter(demo.answer for demo in task.demos) == {query.answer: each for query in task.queries}


def test_the_snips_demos_show_every_slot_and_the_instruction_names_it():
    task = load("snips_restaurant")
    slots = {slot for query in task.queries for slot in json.loads(query.answer)}

    assert {slot for demo in task.demos for slot in json.loads(demo.answer)} == slots
    assert len(slots) == 14
    assert all(slot in task.prompt.system for slot in slots)


@pytest.mark.parametrize("name", POOLED)
def test_a_prompt_is_the_instruction_and_bare_turns(name):
    task = load(name)
    demo, query = task.demos[0], task.queries[0]

    assert prompt_of(task, query, [1]) == [
        {"role": "system", "content": task.prompt.system},
        {"role": "user", "content": demo.question},
        {"role": "assistant", "content": demo.answer},
        {"role": "user", "content": query.question},
    ]


@pytest.mark.parametrize("name", POOLED | HARDER)
def test_every_gold_scores_1_in_a_reply_and_another_querys_gold_does_not(name):
    task = load(name)
    grader = Grader(task)
    wording = "{}" if name in POOLED else "A: The answer is {}."
    golds = {query.answer: query for query in task.queries}

    for gold, query in golds.items():
        assert grader.score(query, Reply(wording.format(gold), "stop")).value == 1, query.id
    first, *others = golds
    for gold in others[:50]:
        assert grader.score(golds[gold], Reply(wording.format(first), "stop")).value < 1, gold


@pytest.mark.parametrize("name", HARDER)
def test_a_demos_worked_reply_is_graded_as_its_own_answer(name):
    task = load(name)
    for number, demo in enumerate(task.demos, 1):
        _, reply, _ = prompt_of(task, task.queries[0], [number], "cot")

        assert reply["content"].count("he answer is") == 1
        assert Grader(with_fields(task, strategy="cot")).score(demo, Reply(reply["content"], "stop")).value == 1


FINGERPRINTS = {
    "synthetic_tickets": "fbfda5e37dea",
    "trec": "b80889c424cc",
    "banking77": "069a2d071a75",
    "snips_restaurant": "d5535eceac27",
}


@pytest.mark.parametrize("name", POOLED)
def test_the_rows_that_recordings_depend_on_never_change(name):
    task = load(name)
    rows = [(row.id, row.question, row.answer) for row in (*task.queries, *task.demos, *task.pool)]

    assert hashlib.sha256(json.dumps([task.prompt.system, rows]).encode()).hexdigest()[:12] == FINGERPRINTS[name]


@pytest.mark.parametrize("name", ["trec", "banking77", "snips_restaurant"])
def test_a_hundred_rows_and_the_unseen_ones_are_distinct_queries_of_the_whole(name):
    whole, task = load(name), load(f"{name}_at_100")

    assert (len(task.queries), len(task.unseen), task.demos, task.pool) == (100, 300, whole.demos, ())
    assert len({*task.queries, *task.unseen} & set(whole.queries)) == 400
    assert all(label in task.prompt.system for label in task.answers.labels)


def test_a_log_holds_other_rows_than_those_that_test_and_no_answers():
    plain, task = load("trec_at_100"), load("trec_at_100_with_log")

    assert (task.queries, task.unseen) == (plain.queries, plain.unseen)
    assert len({row.question for row in (*task.rows, *task.unseen, *task.unlabelled)}) == 24 + 100 + 300 + 300
    assert {row.answer for row in task.unlabelled} == {""}
    assert prompt_of(task, task.queries[0], [1, 2]) == prompt_of(plain, task.queries[0], [1, 2])
