"""The query x demo matrix, and the paper's labels that follow from it."""

from collections.abc import Iterable
from functools import cached_property
from math import ceil

from icl_bench.core import Outcome
from icl_bench.experiments.experiment import Rounds
from icl_bench.experiments.sample import Sample


def easy_from(demo_count: int) -> int:
    """A query is easy with at least this many positive demos."""
    return ceil(3 * demo_count / 4)


def hard_up_to(demo_count: int) -> int:
    """A query is hard with at most this many positive demos."""
    return ceil(demo_count / 8)


class Matrix:
    """Every query asked with each single demo."""

    def __init__(self, sample: Sample, outcomes: Iterable[Outcome]) -> None:
        self._rankings, self._demo_count = sample.rankings, len(sample.demos)
        self.rows: dict[str, dict[int, Outcome]] = {query: {} for query in sample.queries}
        for outcome in outcomes:
            self.rows[outcome.trial.query][outcome.trial.demos[0]] = outcome

    @cached_property
    def positive(self) -> dict[str, list[int]]:
        """Each query's positive demos, in the order of its ranking."""
        return self._demos_where(right=True)

    @cached_property
    def negative(self) -> dict[str, list[int]]:
        return self._demos_where(right=False)

    @cached_property
    def easy(self) -> list[str]:
        least = easy_from(self._demo_count)
        return [query for query, demos in self.positive.items() if len(demos) >= least]

    @cached_property
    def hard(self) -> list[str]:
        most = hard_up_to(self._demo_count)
        return [query for query, demos in self.positive.items() if len(demos) <= most]

    def _demos_where(self, *, right: bool) -> dict[str, list[int]]:
        return {
            query: [demo for demo in self._rankings[query] if row[demo].right == right]
            for query, row in self.rows.items()
        }


def single_demos(sample: Sample) -> Rounds[Matrix]:
    """One round that asks the matrix. Most experiments start with it, so they share one object."""
    outcomes = yield sample.single_demo_trials
    if Matrix not in sample.shared:
        sample.shared[Matrix] = Matrix(sample, outcomes)
    matrix: Matrix = sample.shared[Matrix]
    return matrix
