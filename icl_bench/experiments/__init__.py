"""Which trials each experiment asks: pure functions of a sample and its matrix."""

from icl_bench.experiments.catalog import EXPERIMENTS, Experiment, Part, parts_of
from icl_bench.experiments.matrix import Matrix, easy_from, hard_up_to
from icl_bench.experiments.sample import Sample, Trial

__all__ = [
    "EXPERIMENTS",
    "Experiment",
    "Matrix",
    "Part",
    "Sample",
    "Trial",
    "easy_from",
    "hard_up_to",
    "parts_of",
]
