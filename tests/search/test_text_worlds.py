"""The simulated models that read real text behave as their names say, under fixed recipes."""

from collections import Counter
from statistics import fmean

import pytest

from icl_bench.runtime import Bm25, words
from icl_bench.tasks import UnavailableError
from tests.simulated.text_worlds import RARE, WORLDS


def make(name, seed=0, rows=100):
    try:
        return WORLDS[name](seed, rows)
    except UnavailableError as error:
        pytest.skip(str(error))


def today(world, rows):
    return [world.reply(row, world.task.demos) == row.answer for row in rows]


def no_demos(world, rows):
    return [world.reply(row, ()) == row.answer for row in rows]


def nearest_four(world, rows):
    pool = world.task.queries
    index = Bm25(words(row.question) for row in pool)
    found = ([pool[n] for n in index.nearest(row.question, 5) if pool[n] != row][:4] for row in rows)
    return [world.reply(row, demos) == row.answer for row, demos in zip(rows, found, strict=True)]


def accuracy(name, recipe, rows_of=lambda world: world.unseen):
    return fmean(fmean(recipe(world, rows_of(world))) for world in (make(name, seed) for seed in range(6)))


@pytest.mark.parametrize("rows", [30, 1000])
@pytest.mark.parametrize("name", WORLDS)
def test_the_file_the_demos_and_the_unseen_rows_are_apart(name, rows):
    world = make(name, rows=rows)
    parts = world.task.queries, world.task.demos, world.unseen
    assert [len(part) for part in parts] == [rows, 12, 500]
    assert len({row.id for part in parts for row in part}) == rows + 512
    assert set(Counter(text for part in parts for text in {row.question for row in part}).values()) == {1}
    assert len({row.answer for row in world.task.demos}) == min(12, len(world.task.answers.labels))
    assert world.equal == (name == "ignores-demos")


def test_a_seed_settles_the_rows_and_the_replies():
    world, again, other = (make("near-copies", seed) for seed in (0, 0, 1))
    assert world.task == again.task != other.task
    assert today(world, world.unseen) == today(again, again.unseen[::-1])[::-1]


@pytest.mark.parametrize(
    ("name", "levels", "gains"),
    [
        ("weak-trec", (0.45, 0.55), (0.18, 0.30)),
        ("weak-banking", (0.45, 0.55), (0.18, 0.30)),
        ("middling", (0.70, 0.80), (0.05, 0.09)),
        ("strong", (0.88, 0.92), (0, 0.025)),
        ("misled", (0.75, 0.88), (-0.15, -0.05)),
        ("ignores-demos", (0.70, 0.80), (-0.02, 0.02)),
        ("near-copies", (0.72, 0.85), (-0.02, 0.04)),
        ("order-numbers", (0.75, 0.88), (-0.04, 0)),
    ],
)
def test_todays_accuracy_and_the_gain_from_retrieval(name, levels, gains):
    level = accuracy(name, today)
    assert levels[0] < level < levels[1]
    assert gains[0] < accuracy(name, nearest_four) - level < gains[1]


def test_equal_prompts_still_differ_on_some_queries():
    world = make("ignores-demos")
    pairs = zip(today(world, world.unseen), no_demos(world, world.unseen), strict=True)
    assert 0.1 < fmean(first != second for first, second in pairs) < 0.25


@pytest.mark.parametrize("name", ["near-copies", "order-numbers"])
def test_near_copies_flatter_retrieval_on_the_file(name):
    assert accuracy(name, nearest_four, lambda world: world.task.queries) > 0.97


def test_accuracy_hides_the_loss_of_the_rare_label():
    def rare(world):
        return [row for row in world.unseen if row.answer == RARE]

    assert accuracy("rare-label", today, rare) > 0.8
    assert accuracy("rare-label", no_demos, rare) < 0.2
    assert accuracy("rare-label", today) == pytest.approx(accuracy("rare-label", no_demos), abs=0.02)
