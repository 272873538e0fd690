"""The paper's experiments, the sweep over demo counts and the controls. Each built-in one is declared here once."""

from functools import partial
from pathlib import Path
from runpy import run_path

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.engine.extensions import importing
from icl_bench.engine.loop import Rounds
from icl_bench.store.outcomes import SEARCH
from icl_bench.study import selectors
from icl_bench.study.experiment import Experiment, Sample, easy_from, hard_up_to, single_demos, trial_of


def whole_matrix(sample: Sample) -> Rounds[list[Outcome]]:
    return (yield sample.single_demo_trials)


def all_demos(sample: Sample) -> Rounds[list[Outcome]]:
    return (yield [Trial(query, sample.demos) for query in sample.queries])


def random_k(sample: Sample, k: int) -> Rounds[list[Outcome]]:
    return (yield [trial_of(query, ranking[:k]) for query, ranking in sample.rankings.items()])


def one_positive(sample: Sample) -> Rounds[list[Outcome]]:
    """The oracle: the demo that scores best, which is a positive one wherever there is one."""
    matrix = yield from single_demos(sample)
    ranked = ([row[demo] for demo in sample.rankings[query]] for query, row in matrix.rows.items())
    return [max(outcomes, key=lambda outcome: outcome.score.value) for outcomes in ranked]


def add_positive(sample: Sample, k: int, *, retest: bool = False) -> Rounds[list[Outcome]]:
    matrix = yield from single_demos(sample)
    return (yield [trial_of(query, matrix.positive[query][:k], retest=retest) for query in matrix.easy])


def add_negative(sample: Sample, k: int, *, retest: bool = False) -> Rounds[list[Outcome]]:
    matrix = yield from single_demos(sample)
    return (yield [trial_of(query, matrix.negative[query][:k], retest=retest) for query in matrix.hard])


def retest_matrix(sample: Sample) -> Rounds[list[Outcome]]:
    return (yield [trial._replace(retest=True) for trial in sample.single_demo_trials])


def pass_at(sample: Sample) -> Rounds[list[Outcome]]:
    """As many sampled replies to each query's one-random prompt as the oracle has tries."""
    draws, rankings = range(1, len(sample.demos) + 1), sample.rankings
    return (yield [Trial(query, (rankings[query][0],), draw=draw) for query in rankings for draw in draws])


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


def _on_the_retest(curve: Experiment) -> Experiment:
    """In its wording even a single demo is a new prompt."""
    ask = partial(curve.ask, retest=True)
    return Experiment(
        f"retest_{curve.name}", ask, lambda n, k: [n, 1], curve.counts, group="controls", shares_queries_as="retest"
    )


_CURVES = (
    Experiment("add_positive", add_positive, _matrix_then_set, _positive_counts, shares_queries_as="curve"),
    Experiment("add_negative", add_negative, _matrix_then_set, _negative_counts, shares_queries_as="curve"),
)
_DECLARED = (
    Experiment(
        "matrix",
        whole_matrix,
        _one_for_each_demo,
        metrics=("one_expected", "positive_share", "easy_share", "hard_share"),
    ),
    Experiment("all_demos", all_demos, metrics=("all_demos", "all_demos_by_count")),
    Experiment("one_random", partial(random_k, k=1), metrics=("one_random", "one_random_by_count")),
    Experiment("one_positive", one_positive, _one_for_each_demo),
    Experiment("random_k", random_k, counts=lambda n: [0, *_powers_of_two_below(n), n]),
    *_CURVES,
    Experiment("best_fixed", selectors.best_fixed, _one_for_each_demo),
    Experiment("bm25", selectors.bm25),
    Experiment("neighbours", selectors.neighbours, _one_for_each_demo),
    Experiment("majority_vote", selectors.majority_vote, _one_for_each_demo),
    Experiment("chosen_k", selectors.chosen_k, _matrix_then_set, _powers_of_two_below, group="advice"),
    Experiment(
        "retest_matrix",
        retest_matrix,
        _one_for_each_demo,
        metrics=("retest_one_expected", "retest_single_positive", "retest_single_negative"),
        group="controls",
    ),
    *map(_on_the_retest, _CURVES),
    Experiment("pass_at", pass_at, _one_for_each_demo, group="controls"),
)
BUILT_IN_EXPERIMENTS = {experiment.name: experiment for experiment in _DECLARED}


def find_experiments(root: Path) -> dict[str, Experiment]:
    """The built-in experiments, then those that the files of benchmarks/ declare."""
    catalog = dict(BUILT_IN_EXPERIMENTS)
    taken = {SEARCH.experiment, *catalog, *(metric for experiment in catalog.values() for metric in experiment.metrics)}
    for file in sorted(root.glob("benchmarks/**/*.py")):
        if b"Experiment(" not in file.read_bytes():
            continue
        with importing(file, root):
            declared = [value for value in run_path(str(file)).values() if isinstance(value, Experiment)]
        for experiment in declared:
            if experiment.name in taken:
                raise BenchError(f"{file}: the name {experiment.name!r} is taken. Give the experiment another.")
            taken.add(experiment.name)
            catalog[experiment.name] = experiment
    return catalog
