"""Simulated models for a planted task, in which query n has the answer n and every text carries its number."""

import csv
import random
import re
from typing import NamedTuple


class Asked(NamedTuple):
    query: int
    demos: tuple  # numbered from 1
    retest: bool
    draw: int


def write_planted_task(folder, queries, demos, *, rationales=False):
    """Write planted.csv and demos.csv, and return the flags that read them."""
    with (folder / "planted.csv").open("w", newline="") as file:
        rows = [(f"q{n}", f"Which number has query #{n}?", n) for n in range(1, queries + 1)]
        csv.writer(file).writerows([("id", "question", "answer"), *rows])
    with (folder / "demos.csv").open("w", newline="") as file:
        rows = [(f"Which number has demo @{n}?", n, f"It says {n}.") for n in range(1, demos + 1)]
        csv.writer(file).writerows(row[: 2 + rationales] for row in [("question", "answer", "rationale"), *rows])
    return ["--icl-queries", "planted.csv", "--icl-demos", "demos.csv"]


def read(call):
    return Asked(
        int(re.search(r"#(\d+)", call.text)[1]),
        tuple(int(number) for number in re.findall(r"@(\d+)", call.text)),
        "Question:" in call.text,
        int(call.headers["x-icl-draw"]),
    )


def following(rule):
    """The model that is right wherever `rule(asked)` is true. Its wrong answers all agree."""

    def model(call):
        asked = read(call)
        return f"The answer is {asked.query if rule(asked) else -1}."

    return model


def by_chance(chance, seed=0):
    """The model that is right with the chance `chance(asked)`, drawn once for each prompt."""
    return following(lambda asked: random.Random(f"{seed} {asked}").random() < chance(asked))


def mixed(asked):
    """A rule that gives easy, middling and hard queries."""
    return (asked.query * 7 + sum(asked.demos) * 3) % 10 < asked.query % 4 * 3 + 1
