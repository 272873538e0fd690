"""A search's views: its decision, and each pick's replies beside those of today's prompt."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from icl_bench.engine.cell import Cell
from icl_bench.reporting.explorer import View
from icl_bench.reporting.explorer.packing import Packer, gold_of, question_of
from icl_bench.search.decision import Decision
from icl_bench.search.evidence import Pair
from icl_bench.search.report import names
from icl_bench.search.report.pages import render, search_chart
from icl_bench.search.result import SearchResult


class _Comparison(NamedTuple):
    """One picked prompt against today's, on the confirming queries that have a gold answer."""

    title: str  # "shortest", "best" or "shortest and best"
    decision: Decision
    pairs: list[Pair]

    def changed(self, group: str) -> list[Pair]:
        """The largest changes first."""
        return sorted((pair for pair in self.pairs if _group(pair) == group), key=lambda pair: -abs(_gain(pair)))


def search_views(search: SearchResult, cell: Cell) -> Iterator[View]:
    comparisons, chart = _comparisons(search), search_chart([search])
    page = render(
        "decision.html",
        search=search,
        comparisons=comparisons,
        figure=chart.panels and chart,
        demos={name: cell.rows[row.number - 1] for name, row in search.facts.rows.items()},
        queries=cell.queries,
        question_of=question_of,
        gold_of=gold_of,
    )
    yield View("decision", "Decision", page=page)
    for comparison in comparisons:
        name = comparison.decision.pick
        yield View(name, f"{name.capitalize()} against yours", sheet=_sheet(search, comparison, cell))


def _comparisons(search: SearchResult) -> list[_Comparison]:
    """Rows that wait for a label are left out, since whoever labels them must not know which prompt said what."""
    shortest, best = search.decisions
    picks = {"shortest": shortest, "best": best}
    if shortest.pairs == best.pairs:
        picks = {"shortest and best": search.recommended or shortest}
    waiting, comparisons = set(search.facts.awaiting_label), []
    for title, pick in picks.items():
        pairs = [pair for pair in pick.pairs if pair.pick.trial.query not in waiting]
        if pairs and pick.candidate != search.today:
            comparisons.append(_Comparison(title, pick, pairs))
    return sorted(comparisons, key=lambda comparison: comparison.decision is not search.recommended)


def _gain(pair: Pair) -> float:
    return pair.pick.score.value - pair.today.score.value


def _group(pair: Pair) -> str:
    gain = _gain(pair)
    return "gained" if gain > 0 else "lost" if gain < 0 else "same"


def _sheet(search: SearchResult, comparison: _Comparison, cell: Cell) -> dict[str, Any]:
    packer, pick, candidate = Packer(cell), comparison.decision.pick, comparison.decision.candidate
    assert candidate  # it has pairs
    today_title = f"Yours, with {names.prompt_name(search.today)}"
    pick_title = f"{pick.capitalize()}, with {names.prompt_name(candidate)}"

    apart = "was left out of its own prompt" if search.path.raced else "had no part in the choice"

    def row(pair: Pair) -> dict[str, Any]:
        group = _group(pair)
        return {
            "group": group,
            "rank": _gain(pair),
            "brief": "" if group == "same" else group,
            "standing": "the same score with both prompts" if group == "same" else f"{group} by {pick}",
            "trials": [
                packer.trial(pair.today, "yours", today_title),
                packer.trial(pair.pick, pick, pick_title),
            ],
        }

    return {
        "kind": "pick",
        "explanation": (
            f"Each row is a query that {apart}, with the replies to your prompt "
            f"({names.prompt_name(search.today)}) and to {pick} ({names.prompt_name(candidate)}). A query is gained if "
            f"{pick} scores higher on it than yours, and lost if it scores lower."
        ),
        "hasFractions": any(0 < outcome.score.value < 1 for pair in comparison.pairs for outcome in pair),
        "columns": [{"key": "yours", "title": today_title}, {"key": pick, "title": pick_title}],
        **packer.queries({pair.pick.trial.query: row(pair) for pair in comparison.pairs}),
    }
