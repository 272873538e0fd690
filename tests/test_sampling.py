from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.core.task import Demo, Query, Task
from icl_bench.experiments import Matrix, Part, Sample, Trial, easy_from, hard_up_to, parts_of

seeded = settings(derandomize=True, deadline=None, max_examples=40)


class Graded(NamedTuple):
    trial: Trial
    right: bool
    answer: str | None


def task_of(questions, demos):
    queries = (Query(str(n), question, "1") for n, question in enumerate(questions))
    return Task("made_up", "number", tuple(queries), tuple(Demo(question, "1") for question in demos))


def plain_task(queries, demos):
    return task_of([f"query {n}" for n in range(queries)], [f"demo {n}" for n in range(demos)])


def matrix_of(task, right, seed=0):
    sample = Sample(task, seed)
    trials = [Trial(query, (demo,)) for query in sample.queries for demo in sample.demos]
    return Matrix(sample, lambda: [Graded(t, right(int(t.query), t.demos[0]), None) for t in trials])


def picks(experiment, matrix, k=None):
    return {int(trial.query): trial.demos for trial in Part(experiment, k).trials(matrix)}


@pytest.mark.parametrize(("n", "easy", "hard"), [(2, 2, 1), (4, 3, 1), (7, 6, 1), (8, 6, 1), (9, 7, 2), (256, 192, 32)])
def test_easy_and_hard_thresholds(n, easy, hard):
    assert (easy_from(n), hard_up_to(n)) == (easy, hard)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(0, 30), st.randoms(use_true_random=False))
def test_a_larger_sample_starts_with_the_smaller_whatever_the_files_order(seed, limit, more, random):
    task = plain_task(40, 5)
    shuffled = Task(task.name, task.kind, tuple(random.sample(task.queries, 40)), task.demos)
    small, large = Sample(task, seed, limit), Sample(shuffled, seed, limit + more)

    assert list(large.rankings.items())[:limit] == list(small.rankings.items())
    assert all(sorted(ranking) == [1, 2, 3, 4, 5] for ranking in small.rankings.values())


def test_the_seed_changes_the_sample_and_the_rankings():
    first, second = (Sample(plain_task(40, 8), seed) for seed in (0, 1))

    assert list(first.queries) != list(second.queries)
    assert first.rankings != second.rankings


@seeded
@given(st.integers(2, 12), st.randoms(use_true_random=False))
def test_every_trial_has_its_count_of_distinct_demos_in_the_given_order(n, random):
    chances = [random.random() for _ in range(12)]
    matrix = matrix_of(plain_task(12, n), lambda query, demo: random.random() < chances[query])

    for part in parts_of(n, ("study", "advice", "controls")):
        count = {"all_demos": n}.get(part.experiment, 1) if part.k is None else part.k
        for trial in part.trials(matrix):
            assert list(trial.demos) == sorted(set(trial.demos))
            assert len(trial.demos) == count
    assert picks("random_k", matrix, 1) == picks("one_random", matrix)
    assert picks("random_k", matrix, n) == picks("all_demos", matrix)


def test_selectors_find_a_planted_affinity():
    topics = ["apples and pears", "trains and buses", "rain and snow"]
    task = task_of([f"{topics[n % 3]} number{n}" for n in range(60)], topics)
    matrix = matrix_of(task, lambda query, demo: demo == query % 3 + 1)

    assert picks("bm25", matrix) == picks("neighbours", matrix) == {n: (n % 3 + 1,) for n in range(60)}
    assert set(picks("best_fixed", matrix_of(task, lambda query, demo: demo == 2)).values()) == {(2,)}


@pytest.mark.parametrize("selector", ["best_fixed", "neighbours"])
def test_a_selector_learns_nothing_from_its_own_query_or_a_repeat_of_it(selector):
    task = task_of(["the same question"] * 15 + [f"the question {n}" for n in range(15)], ["one", "two"])
    matrix = matrix_of(task, lambda query, demo: demo == 2 and query < 15)

    assert {picks(selector, matrix)[query] for query in range(15)} == {(1,)}


def test_the_chosen_set_is_asked_only_on_queries_that_had_no_part_in_the_choice():
    task = plain_task(20, 4)
    held_out = picks("chosen_k", matrix_of(task, lambda query, demo: False), 2).keys()
    matrix = matrix_of(task, lambda query, demo: demo in ((1, 2) if query in held_out else (3, 4)))

    assert len(held_out) == 10
    assert picks("chosen_k", matrix, 2) == dict.fromkeys(held_out, (3, 4))
