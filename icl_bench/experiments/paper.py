"""The paper's experiments, and the sweep over demo counts."""

from icl_bench.experiments.matrix import Matrix
from icl_bench.experiments.sample import Trial, trial_of


def every_single_demo(matrix: Matrix, *, retest: bool = False) -> list[Trial]:
    singles = [(demo,) for demo in matrix.sample.demos]
    return [Trial(query, single, retest) for query in matrix.sample.queries for single in singles]


def all_demos(matrix: Matrix) -> list[Trial]:
    return [Trial(query, matrix.sample.demos) for query in matrix.sample.queries]


def random_k(matrix: Matrix, k: int) -> list[Trial]:
    return [trial_of(query, ranking[:k]) for query, ranking in matrix.sample.rankings.items()]


def one_positive(matrix: Matrix) -> list[Trial]:
    """The oracle: a positive demo wherever there is one."""
    return [Trial(query, ((demos or matrix.negative[query])[0],)) for query, demos in matrix.positive.items()]


def add_positive(matrix: Matrix, k: int, *, retest: bool = False) -> list[Trial]:
    return [trial_of(query, matrix.positive[query][:k], retest=retest) for query in matrix.easy]


def add_negative(matrix: Matrix, k: int, *, retest: bool = False) -> list[Trial]:
    return [trial_of(query, matrix.negative[query][:k], retest=retest) for query in matrix.hard]
