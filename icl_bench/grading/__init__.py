"""Read the answer out of a model's reply, and compare it with the gold answer."""

from icl_bench.grading.extraction import extract_answer, extract_label, is_right

__all__ = ["extract_answer", "extract_label", "is_right"]
