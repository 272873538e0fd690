from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.core import Outcome, Reply, Row, Score
from icl_bench.store.outcomes import Arm
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.experiment import Sample, easy_from, hard_up_to
from icl_bench.tasks.datasets import new_demo
from tests.simulated.tables import played
from tests.simulated.tasks import make_task

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def task_of(questions, demos):
    queries = (Row(str(n), question, "1") for n, question in enumerate(questions))
    return make_task("made_up", "number", tuple(queries), tuple(new_demo(question, "1") for question in demos))


def plain_task(queries, demos):
    return task_of([f"query {n}" for n in range(queries)], [f"demo {n}" for n in range(demos)])


class World:
    """A sample in which `right(query, demo)` says whether a prompt that starts with that demo is right."""

    def __init__(self, task, right):
        self.sample, self._right = Sample(task, 0), cache(right)

    def outcome(self, trial):
        right = bool(trial.demos) and self._right(int(trial.query), trial.demos[0])
        return Outcome(trial, Reply("", "stop"), Score(float(right), None, "right" if right else "wrong"))

    def trials(self, experiment, k=None):
        return [outcome.trial for outcome in played(self.sample, Arm(experiment, k), self.outcome)]


def picks(experiment, world, k=None):
    return {int(trial.query): trial.demos for trial in world.trials(experiment, k)}


@pytest.mark.parametrize(("n", "easy", "hard"), [(2, 2, 1), (4, 3, 1), (7, 6, 1), (8, 6, 1), (9, 7, 2), (256, 192, 32)])
def test_easy_and_hard_thresholds(n, easy, hard):
    assert (easy_from(n), hard_up_to(n)) == (easy, hard)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(0, 30), st.randoms(use_true_random=False))
def test_a_larger_sample_starts_with_the_smaller_whatever_the_files_order(seed, limit, more, random):
    task = plain_task(40, 5)
    shuffled = make_task(task.name, task.answers.kind, tuple(random.sample(task.queries, 40)), task.demos)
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
    world = World(plain_task(12, n), lambda query, demo: random.random() < chances[query])

    for arm in (arm for experiment in BUILT_IN_EXPERIMENTS.values() for arm in experiment.arms(n)):
        count = {"all_demos": n}.get(arm.experiment, 1) if arm.k is None else arm.k
        for trial in world.trials(*arm):
            assert list(trial.demos) == sorted(set(trial.demos))
            assert len(trial.demos) == count
    assert picks("random_k", world, 1) == picks("one_random", world)
    assert picks("random_k", world, n) == picks("all_demos", world)


def test_selectors_find_a_planted_affinity():
    topics = ["apples and pears", "trains and buses", "rain and snow"]
    task = task_of([f"{topics[n % 3]} number{n}" for n in range(60)], topics)
    world = World(task, lambda query, demo: demo == query % 3 + 1)

    assert picks("bm25", world) == picks("neighbours", world) == {n: (n % 3 + 1,) for n in range(60)}
    assert set(picks("best_fixed", World(task, lambda query, demo: demo == 2)).values()) == {(2,)}


@pytest.mark.parametrize("selector", ["best_fixed", "neighbours"])
def test_a_selector_learns_nothing_from_its_own_query_or_a_repeat_of_it(selector):
    task = task_of(["the same question"] * 15 + [f"the question {n}" for n in range(15)], ["one", "two"])
    world = World(task, lambda query, demo: demo == 2 and query < 15)

    assert {picks(selector, world)[query] for query in range(15)} == {(1,)}


def test_the_chosen_set_is_asked_only_on_queries_that_had_no_part_in_the_choice():
    task = plain_task(20, 4)
    held_out = picks("chosen_k", World(task, lambda query, demo: False), 2).keys()
    world = World(task, lambda query, demo: demo in ((1, 2) if query in held_out else (3, 4)))

    assert len(held_out) == 10
    assert picks("chosen_k", world, 2) == dict.fromkeys(held_out, (3, 4))
