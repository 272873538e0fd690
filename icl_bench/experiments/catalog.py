"""Every experiment by name: its trials, its demo counts and when it runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from icl_bench.experiments import paper, selectors
from icl_bench.experiments.matrix import Matrix, easy_from, hard_up_to
from icl_bench.experiments.sample import Trial

# "study" always runs; "advice" for users' tasks and with the controls; "controls" on request.
Group = Literal["study", "advice", "controls"]


@dataclass(frozen=True)
class Experiment:
    trials: Callable[..., list[Trial]]
    counts: Callable[[int], Sequence[int]] | None = None  # the values of k, given the number of demos
    group: Group = "study"
    follows_matrix: bool = True  # its trials are known only once the matrix is


class Part(NamedTuple):
    """An experiment at one demo count: what one test asks, and what a partial run replaces."""

    experiment: str
    k: int | None = None

    def trials(self, matrix: Matrix) -> list[Trial]:
        trials = EXPERIMENTS[self.experiment].trials
        return trials(matrix) if self.k is None else trials(matrix, self.k)

    @property
    def follows_matrix(self) -> bool:
        return EXPERIMENTS[self.experiment].follows_matrix

    def __str__(self) -> str:
        return self.experiment if self.k is None else f"{self.experiment} at {self.k}"


def _powers_of_two_below(n: int) -> list[int]:
    return [2**power for power in range((n - 1).bit_length())]


def _positive_counts(n: int) -> range:
    return range(1, easy_from(n) + 1)


def _negative_counts(n: int) -> range:
    return range(1, min(easy_from(n), n - hard_up_to(n)) + 1)


def _resample(matrix: Matrix) -> list[Trial]:
    """As many sampled replies to each query's one-random prompt as the oracle has tries."""
    return [trial._replace(draw=draw) for trial in paper.random_k(matrix, 1) for draw in matrix.sample.demos]


EXPERIMENTS = {
    "matrix": Experiment(paper.every_single_demo, follows_matrix=False),
    "all_demos": Experiment(paper.all_demos, follows_matrix=False),
    "one_random": Experiment(partial(paper.random_k, k=1), follows_matrix=False),
    "one_positive": Experiment(paper.one_positive),
    "random_k": Experiment(paper.random_k, lambda n: [0, *_powers_of_two_below(n), n], follows_matrix=False),
    "add_positive": Experiment(paper.add_positive, _positive_counts),
    "add_negative": Experiment(paper.add_negative, _negative_counts),
    "best_fixed": Experiment(selectors.best_fixed),
    "bm25": Experiment(selectors.bm25, follows_matrix=False),
    "neighbours": Experiment(selectors.neighbours),
    "majority_vote": Experiment(selectors.majority_vote),
    "chosen_k": Experiment(selectors.chosen_k, _powers_of_two_below, "advice"),
    "retest_matrix": Experiment(partial(paper.every_single_demo, retest=True), None, "controls", False),
    "retest_add_positive": Experiment(partial(paper.add_positive, retest=True), _positive_counts, "controls"),
    "retest_add_negative": Experiment(partial(paper.add_negative, retest=True), _negative_counts, "controls"),
    "pass_at": Experiment(_resample, None, "controls", False),
}


def parts_of(demo_count: int, groups: Iterable[str]) -> list[Part]:
    """Every part of a cell that runs the given groups."""
    return [
        Part(name, k)
        for name, experiment in EXPERIMENTS.items()
        if experiment.group in groups
        for k in (experiment.counts(demo_count) if experiment.counts else [None])
    ]
