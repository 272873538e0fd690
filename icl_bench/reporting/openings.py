"""The answer with which a page opens. For one cell it is that cell's finding, and for several it is a tally."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from icl_bench.analysis.claims import CLAIMS, Verdict, judge
from icl_bench.analysis.summary import Summary
from icl_bench.reporting import findings
from icl_bench.reporting.formats import counted, with_interval
from icl_bench.reporting.tables import Cells, Rows

_UNDECIDED = "the queries cannot yet tell whether fewer demos will do"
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


def _state(claim: Verdict) -> str:
    return claim.verdict if claim.recorded else "not recorded"


def on_claims(groups: Sequence[Group]) -> str:
    def sentence(group: Group) -> str:
        states = Counter(map(_state, group.claims.values()))
        counts = [counted(states[state], *words) for state, words in _STATES.items() if states[state]]
        return f"{group.scope}, {findings.listed(counts)}."

    return " ".join(map(sentence, groups))


def claims(groups: Sequence[Group]) -> Rows:
    return ("claim", "meaning", *(group.strategy for group in groups)), [
        (name, claim.meaning, *(_state(group.claims[name]) for group in groups)) for name, claim in CLAIMS.items()
    ]


def _advice(cell: Summary) -> str:
    if not cell.advice:
        return "no advice"
    if cell.advice.confirmed:
        return f"use {cell.advice.confirmed.k} of the {cell.info.demos} demos"
    return f"keep all {cell.info.demos} demos{'' if cell.advice.is_settled else ' for now'}"


def on_advice(cells: Cells) -> str:
    def outcome(cell: Summary) -> str:
        if not cell.advice:
            return "there is no advice"
        if cell.advice.confirmed:
            return "a shorter prompt is confirmed"
        return "every shorter prompt that was tried does worse" if cell.advice.is_settled else _UNDECIDED

    if len(cells) == 1:
        return findings.on_advice(cells[0])
    return _tally(list(map(outcome, cells)))


def advice(cells: Cells) -> Rows:
    return ("dataset", "strategy", "queries", "advice", "accuracy with all demos"), [
        (
            cell.info.dataset,
            cell.info.strategy,
            cell.info.queries,
            _advice(cell),
            with_interval(cell.metric("all_demos")),
        )
        for cell in cells
    ]


def runs(cells_by_run: Mapping[str, Cells]) -> Rows:
    def row(run: str, group: Group) -> Sequence[object]:
        gap = group.claims["one_demo_suffices"]
        gain = with_interval(gap.estimate if gap.recorded else None, signed=True)
        return run, group.strategy, len(group.cells), gap.estimate.n, gain

    headers = ("model", "strategy", "datasets", "queries", "points that all demos gain over one random demo")
    return headers, [row(run, group) for run, cells in cells_by_run.items() for group in by_strategy(cells)]
