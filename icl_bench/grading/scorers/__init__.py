"""The ways to score a reply, by name."""

from collections.abc import Callable
from typing import Protocol

from icl_bench.core import Row, Task
from icl_bench.grading.scorers.exact import Exact
from icl_bench.grading.scorers.json_fields import JsonFields
from icl_bench.grading.scorers.label_set import LabelSet
from icl_bench.grading.scorers.maths import Maths
from icl_bench.grading.scorers.overlap import Chrf, Contains, TokenF1, WholeText


class Scorer(Protocol):
    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        """The answer that the reply gives; None if it gives none."""

    def compare(self, answer: str, gold: str) -> float:
        """From 0 to 1."""


SCORERS: dict[str, Callable[[Task], Scorer]] = {
    "exact": Exact,
    "contains": Contains,
    "f1": TokenF1,
    "set": LabelSet,
    "json": JsonFields,
    "chrf": Chrf,
    "math": Maths,
    "judge": WholeText,  # reads the answer that the judge is then shown
}
