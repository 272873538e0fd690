"""The query x demo matrix, and the paper's labels that follow from it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import ceil
from typing import Protocol

from icl_bench.experiments.sample import Sample, Trial


def easy_from(demo_count: int) -> int:
    """A query is easy with at least this many positive demos."""
    return ceil(3 * demo_count / 4)


def hard_up_to(demo_count: int) -> int:
    """A query is hard with at most this many positive demos."""
    return ceil(demo_count / 8)


class Graded(Protocol):
    @property
    def trial(self) -> Trial: ...
    @property
    def right(self) -> bool: ...
    @property
    def answer(self) -> str | None: ...


class Matrix:
    """Every query asked with each single demo. It is asked on first use."""

    def __init__(self, sample: Sample, ask: Callable[[], Sequence[Graded]]) -> None:
        self.sample, self._ask = sample, ask

    @cached_property
    def rows(self) -> dict[str, dict[int, Graded]]:
        rows: dict[str, dict[int, Graded]] = {query: {} for query in self.sample.queries}
        for outcome in self._ask():
            rows[outcome.trial.query][outcome.trial.demos[0]] = outcome
        return rows

    @cached_property
    def positive(self) -> dict[str, list[int]]:
        """Each query's positive demos, in the order of its ranking."""
        return self._demos_where(right=True)

    @cached_property
    def negative(self) -> dict[str, list[int]]:
        return self._demos_where(right=False)

    @cached_property
    def easy(self) -> list[str]:
        least = easy_from(len(self.sample.demos))
        return [query for query, demos in self.positive.items() if len(demos) >= least]

    @cached_property
    def hard(self) -> list[str]:
        most = hard_up_to(len(self.sample.demos))
        return [query for query, demos in self.positive.items() if len(demos) <= most]

    def _demos_where(self, *, right: bool) -> dict[str, list[int]]:
        return {
            query: [demo for demo in self.sample.rankings[query] if row[demo].right == right]
            for query, row in self.rows.items()
        }
