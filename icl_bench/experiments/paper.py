"""The paper's experiments, the sweep over demo counts, and the controls that repeat them."""

from icl_bench.core import Outcome, Trial
from icl_bench.experiments.experiment import Rounds
from icl_bench.experiments.matrix import single_demos
from icl_bench.experiments.sample import Sample, trial_of


def matrix(sample: Sample) -> Rounds[list[Outcome]]:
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
    draws = range(1, len(sample.demos) + 1)
    return (
        yield [Trial(query, (ranking[0],), draw=draw) for query, ranking in sample.rankings.items() for draw in draws]
    )
