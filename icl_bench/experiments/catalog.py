"""The built-in experiments, each declared once."""

from collections.abc import Iterable
from functools import partial

from icl_bench.experiments import paper, selectors
from icl_bench.experiments.experiment import Arm, Experiment
from icl_bench.experiments.matrix import easy_from, hard_up_to


def _powers_of_two_below(n: int) -> list[int]:
    return [2**power for power in range((n - 1).bit_length())]


def _positive_counts(n: int) -> range:
    return range(1, easy_from(n) + 1)


def _negative_counts(n: int) -> range:
    return range(1, min(easy_from(n), n - hard_up_to(n)) + 1)


def _one_for_each_demo(n: int, k: int | None) -> list[float]:
    return [n]


def _matrix_then_set(n: int, k: int) -> list[float]:
    return [n, 1 if k > 1 else 0]  # the matrix holds every prompt with one demo


def _matrix_then_retest(n: int, k: int) -> list[float]:
    return [n, 1]


_DECLARED = (
    Experiment(
        "matrix",
        paper.matrix,
        _one_for_each_demo,
        metrics=("one_expected", "positive_share", "easy_share", "hard_share"),
    ),
    Experiment("all_demos", paper.all_demos, metrics=("all_demos", "all_demos_by_count")),
    Experiment("one_random", partial(paper.random_k, k=1), metrics=("one_random", "one_random_by_count")),
    Experiment("one_positive", paper.one_positive, _one_for_each_demo),
    Experiment("random_k", paper.random_k, counts=lambda n: [0, *_powers_of_two_below(n), n]),
    Experiment("add_positive", paper.add_positive, _matrix_then_set, _positive_counts, shares_queries_as="curve"),
    Experiment("add_negative", paper.add_negative, _matrix_then_set, _negative_counts, shares_queries_as="curve"),
    Experiment("best_fixed", selectors.best_fixed, _one_for_each_demo),
    Experiment("bm25", selectors.bm25),
    Experiment("neighbours", selectors.neighbours, _one_for_each_demo),
    Experiment("majority_vote", selectors.majority_vote, _one_for_each_demo),
    Experiment("chosen_k", selectors.chosen_k, _matrix_then_set, _powers_of_two_below, group="advice"),
    Experiment(
        "retest_matrix",
        paper.retest_matrix,
        _one_for_each_demo,
        metrics=("retest_one_expected", "retest_single_positive", "retest_single_negative"),
        group="controls",
    ),
    Experiment(
        "retest_add_positive",
        partial(paper.add_positive, retest=True),
        _matrix_then_retest,
        _positive_counts,
        group="controls",
        shares_queries_as="retest",
    ),
    Experiment(
        "retest_add_negative",
        partial(paper.add_negative, retest=True),
        _matrix_then_retest,
        _negative_counts,
        group="controls",
        shares_queries_as="retest",
    ),
    Experiment("pass_at", paper.pass_at, _one_for_each_demo, group="controls"),
)
BUILT_IN_EXPERIMENTS = {experiment.name: experiment for experiment in _DECLARED}


def built_in_arms(names: Iterable[str], demo_count: int) -> list[Arm]:
    return [arm for name in names for arm in BUILT_IN_EXPERIMENTS[name].arms(demo_count)]
