"""The seeded choices of a cell: its queries, and each query's ranking of the demos."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from icl_bench.core import Row, Task, Trial, stable_hash

FOLDS = 10


def trial_of(query: str, demos: Iterable[int], *, retest: bool = False) -> Trial:
    """Equal sets of demos make equal trials, whatever order they were chosen in."""
    return Trial(query, tuple(sorted(demos)), retest)


class Sample:
    """The first `limit` queries of one seeded shuffle, so that a larger sample contains a smaller one."""

    def __init__(self, task: Task, seed: int, limit: int | None = None) -> None:
        self.task, self.seed = task, seed
        self.demos = tuple(range(1, len(task.demos) + 1))
        shuffled = sorted(task.queries, key=lambda query: stable_hash(seed, task.name, query.id))
        self.queries: dict[str, Row] = {query.id: query for query in shuffled[:limit]}
        self.shared: dict[type, Any] = {}  # what one experiment has worked out and others can use

    @cached_property
    def rankings(self) -> dict[str, list[int]]:
        """Each query's own seeded order of the demos."""
        return {query: self._rank_demos(query) for query in self.queries}

    @cached_property
    def single_demo_trials(self) -> list[Trial]:
        singles = [(demo,) for demo in self.demos]
        return [Trial(query, single) for query in self.queries for single in singles]

    def _rank_demos(self, query: str) -> list[int]:
        return sorted(self.demos, key=lambda demo: stable_hash(self.seed, self.task.name, query, demo))

    @cached_property
    def folds(self) -> dict[str, int]:
        """Each query's fold. Repeated questions share one, or a selector would see its own test."""
        fold_of_question: dict[str, int] = {}
        return {
            query.id: fold_of_question.setdefault(
                " ".join(query.question.casefold().split()), len(fold_of_question) % FOLDS
            )
            for query in self.queries.values()
        }
