"""The answer with which a page opens. For one cell it is that cell's finding, and for several it is a tally."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from icl_bench.reporting.formats import Table, counted, listed, with_interval
from icl_bench.study.analysis.claims import CLAIMS, Verdict, judge
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import findings
from icl_bench.study.report.tables import Cells

_STATES = {
    "holds": ("claim holds", "claims hold"),
    "fails": ("claim fails", "claims fail"),
    "undecided": ("claim is undecided", "claims are undecided"),
    "not recorded": ("claim was not recorded", "claims were not recorded"),
}


class Group:
    """The cells of one run under one strategy."""

    def __init__(self, strategy: str, cells: Cells) -> None:
        self.strategy, self.cells = strategy, cells

    @cached_property
    def claims(self) -> dict[str, Verdict]:
        """Pooled, with equal weight for each query."""
        return judge([cell.table for cell in self.cells]) if len(self.cells) > 1 else self.cells[0].claims

    @property
    def scope(self) -> str:
        first, *others = self.cells
        datasets = f"{len(self.cells)} datasets together" if others else first.info.dataset
        return f"On {datasets} under {self.strategy}"


def by_strategy(cells: Cells) -> list[Group]:
    strategies = sorted({cell.info.strategy for cell in cells})
    return [Group(name, [cell for cell in cells if cell.info.strategy == name]) for name in strategies]


def _tally(phrases: Sequence[str]) -> str:
    """One phrase for each cell becomes "In 3 of the 4 studies, A. In 1, B."."""
    (commonest, count), *others = Counter(phrases).most_common()
    share = "each" if count == len(phrases) else count
    first = f"In {share} of the {len(phrases)} studies (one for each dataset and strategy), {commonest}."
    return " ".join([first, *(f"In {count}, {phrase}." for phrase, count in others)])


def on_accuracy(groups: Sequence[Group]) -> str:
    cells = [cell for group in groups for cell in group.cells]
    if len(cells) == 1:
        return findings.on_accuracy(cells[0])
    readings = _tally(list(map(findings.one_or_all, cells)))
    sentences = [f"Do all demos beat one random demo? {readings}"]
    for group in groups:
        if (gap := group.claims["one_demo_suffices"].estimate).n:
            queries = counted(gap.n, "query", "queries")
            sentences.append(f"{group.scope} ({queries}), their lead is {with_interval(gap, signed=True)} points.")
    return " ".join(sentences)


def on_difficulty(groups: Sequence[Group]) -> str:
    def sentences() -> Iterator[str]:
        for group in groups:
            if tables := [cell.table for cell in group.cells if cell.table.has("matrix")]:
                easy, hard = sum(table.easy.sum() for table in tables), sum(table.hard.sum() for table in tables)
                queries = sum(len(table.easy) for table in tables)
                yield f"{group.scope}, the easy queries are {easy:,} of {queries:,}, and the hard ones {hard:,}."

    return " ".join(sentences()) or "There is no result, since no query was asked with each single demo."


def on_claims(groups: Sequence[Group]) -> str:
    def sentence(group: Group) -> str:
        states = Counter(claim.state for claim in group.claims.values())
        counts = [counted(states[state], *words) for state, words in _STATES.items() if states[state]]
        return f"{group.scope}, {listed(counts)}."

    return " ".join(map(sentence, groups))


def claims(groups: Sequence[Group]) -> Table:
    return ("claim", "meaning", *(group.strategy for group in groups)), [
        (name, claim.meaning, *(group.claims[name].state for group in groups)) for name, claim in CLAIMS.items()
    ]


def _advice(cell: Summary) -> tuple[str, str]:
    """In brief, and as the kind of outcome that a tally counts."""
    advice, n = cell.advice, cell.info.demos
    if not advice:
        return "no advice", "there is no advice"
    if advice.confirmed:
        return f"use {advice.confirmed.k} of the {n} demos", "a shorter prompt is confirmed"
    if advice.is_settled:
        return f"keep all {n} demos", "every shorter prompt that was tried does worse"
    return f"keep all {n} demos for now", "the queries cannot yet tell whether fewer demos will do"


def on_advice(cells: Cells) -> str:
    return findings.on_advice(cells[0]) if len(cells) == 1 else _tally([kind for _, kind in map(_advice, cells)])


def advice(cells: Cells) -> Table:
    return ("dataset", "strategy", "queries", "advice", "accuracy with all demos"), [
        (cell.info.dataset, cell.info.strategy, cell.info.queries, brief, with_interval(cell.metric("all_demos")))
        for cell, (brief, _) in zip(cells, map(_advice, cells), strict=True)
    ]


def runs(cells: Cells) -> Table:
    def row(run: str, group: Group) -> Sequence[object]:
        gap = group.claims["one_demo_suffices"]
        gain = with_interval(gap.estimate if gap.recorded else None, signed=True)
        return run, group.strategy, len(group.cells), gap.estimate.n, gain

    headers = ("model", "strategy", "datasets", "queries", "points that all demos gain over one random demo")
    by_run = groupby(cells, lambda cell: cell.info.key.run)
    return headers, [row(run, group) for run, own in by_run for group in by_strategy(list(own))]
