"""All that the reports say about one cell, each piece worked out once."""

from functools import cached_property

from icl_bench.stats import Estimate
from icl_bench.study.analysis.advice import Advice, Obstacle, advise
from icl_bench.study.analysis.claims import PAPER, Verdict, judge
from icl_bench.study.analysis.metrics import Luck, metrics_of
from icl_bench.study.analysis.single_demos import DemoRecord, SelectorRecord, demo_records, selector_records
from icl_bench.study.analysis.table import OutcomeTable
from icl_bench.study.result import StudyResult


class Summary:
    def __init__(self, result: StudyResult) -> None:
        self.result, self.info = result, result.info
        self.table = OutcomeTable(result)
        self.metrics = metrics_of(self.table)
        self.paper = PAPER.get(self.info.dataset) if self.info.strategy == "cot" else None
        self.luck = Luck.fit(self.table) if self.table.has("matrix") else None
        # The model predicts how often a reply is right, which is an accuracy only where no score is a fraction.
        self.accuracy_by_luck = None if self.table.has_fractions else self.luck

    def metric(self, name: str, k: int | None = None) -> Estimate | None:
        return self.metrics.get((name, k))

    def series(self, name: str) -> dict[int, Estimate]:
        """A metric by k."""
        return {k: estimate for (metric, k), estimate in self.metrics.items() if metric == name and k is not None}

    @cached_property
    def claims(self) -> dict[str, Verdict]:
        return judge([self.table])

    @cached_property
    def advice_or_obstacle(self) -> Advice | Obstacle:
        return advise(self.table)

    @property
    def advice(self) -> Advice | None:
        return self.advice_or_obstacle if isinstance(self.advice_or_obstacle, Advice) else None

    @cached_property
    def demos(self) -> list[DemoRecord]:
        advised = self.advice.demos if self.advice and self.advice.confirmed else ()
        return demo_records(self.table, advised) if self.table.has("matrix") else []

    @cached_property
    def selectors(self) -> list[SelectorRecord]:
        return selector_records(self.table) if self.table.has("matrix") else []
