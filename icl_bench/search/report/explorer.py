"""A search's views: its decision, and each pick's replies beside those of today's prompt."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from icl_bench.core import Outcome
from icl_bench.engine.cell import Cell
from icl_bench.grading.json_values import canonical
from icl_bench.reporting.explorer import Offer, View
from icl_bench.reporting.explorer.packing import Packer, gold_of, question_of
from icl_bench.search.evidence import Pair
from icl_bench.search.report import names
from icl_bench.search.report.comparisons import (
    YOURS,
    Comparison,
    answer_text,
    comparisons,
    confusions,
    gain_of,
    group_of,
    lineups,
    view_of,
)
from icl_bench.search.report.pages import render, search_chart
from icl_bench.search.result import SearchResult
from icl_bench.store.outcomes import LONGEST_ANSWER


def search_views(search: SearchResult, cell: Cell, offer: Offer | None) -> Iterator[View]:
    compared, chart = comparisons(search), search_chart([search])
    page = render(
        "decision.html",
        search=search,
        offer=offer,
        comparisons=compared,
        figure=chart.panels and chart,
        demos={name: cell.rows[row.number - 1] for name, row in search.facts.rows.items()},
        queries=cell.queries,
        question_of=question_of,
        answers_of=partial(_answers_of, search, cell),
    )
    yield View("decision", "Decision", page=page)
    for comparison in compared:
        title, sheet = f"{comparison.title.capitalize()} against yours", _sheet(search, comparison, cell)
        yield View(comparison.decision.pick, title, sheet=sheet, aliases=comparison.title.split(" and "))
    for today, *picks in lineups(search):
        if not picks:
            yield View(YOURS, "Your replies", sheet=_todays_sheet(search, today.outcomes, cell))


def _answers_of(search: SearchResult, cell: Cell, pick: str, pair: Pair) -> dict[str, str]:
    """The gold and both answers. JSON objects keep only the fields that set the answers apart, as a line is short."""
    texts = {"gold": gold_of(cell.queries[pair.pick.trial.query])}
    for name, stored in ((YOURS, pair.today), (pick, pair.pick)):
        is_shortened = len(stored.answer or "") >= LONGEST_ANSWER
        texts[name] = answer_text(search, name, cell.outcomes([stored.trial])[0] if is_shortened else stored)
    values = {name: json.loads(canonical(text) or "null") for name, text in texts.items()}
    if not all(isinstance(value, dict) for value in values.values()):
        return texts
    today, picked = values[YOURS], values[pick]
    fields = [field for field in today | picked if today.get(field, ...) != picked.get(field, ...)]
    if not fields:
        return texts
    return {name: _only(fields, value) for name, value in values.items()}


def _only(fields: Sequence[str], value: dict[str, Any]) -> str:
    kept = [f"{field}: {json.dumps(value[field], ensure_ascii=False)}" for field in fields if field in value]
    return "{" + ", ".join(kept + ["…"] * (len(kept) < len(value))) + "}"


def _confusions_in(view: str, search: SearchResult) -> dict[str, list[str]]:
    """The queries of each confusion that links to the view."""
    return {
        confusion.name: confusion.queries
        for columns in lineups(search)
        for confusion in confusions(search, columns)
        if view_of(confusion.column, columns) == view
    }


def _todays_title(search: SearchResult) -> str:
    return f"Yours, with {names.prompt_name(search.today)}"


def _sheet(search: SearchResult, comparison: Comparison, cell: Cell) -> dict[str, Any]:
    packer, pick, candidate = Packer(cell), comparison.decision.pick, comparison.decision.candidate
    assert candidate  # it has pairs
    today_title, pick_title = _todays_title(search), f"{pick.capitalize()}, with {names.prompt_name(candidate)}"
    apart = "was left out of its own prompt" if search.path.raced else "had no part in the choice"

    def row(pair: Pair) -> dict[str, Any]:
        group = group_of(pair)
        return {
            "group": group,
            "rank": gain_of(pair),
            "brief": "" if group == "same" else group,
            "standing": "the same score with both prompts" if group == "same" else f"{group} by {pick}",
            "trials": [packer.trial(pair.today, YOURS, today_title), packer.trial(pair.pick, pick, pick_title)],
        }

    return {
        "kind": "pick",
        "explanation": (
            f"Each row is a query that {apart}, with the replies to your prompt "
            f"({names.prompt_name(search.today)}) and to {pick} ({names.prompt_name(candidate)}). A query is gained if "
            f"{pick} scores higher on it than yours, and lost if it scores lower."
        ),
        "columns": [{"key": YOURS, "title": today_title}, {"key": pick, "title": pick_title}],
        "subsets": _confusions_in(pick, search),
        **packer.queries({pair.pick.trial.query: row(pair) for pair in comparison.pairs}),
    }


def _todays_sheet(search: SearchResult, outcomes: Sequence[Outcome], cell: Cell) -> dict[str, Any]:
    packer, title = Packer(cell), _todays_title(search)

    def row(outcome: Outcome) -> dict[str, Any]:
        trials = [packer.trial(outcome, YOURS, title)]
        return {"rank": outcome.score.value, "brief": "", "standing": "", "trials": trials}

    return {
        "kind": "alone",
        "explanation": "Each row is a labelled query, with the reply to your prompt.",
        "columns": [{"key": YOURS, "title": title}],
        "subsets": _confusions_in(YOURS, search),
        **packer.queries({outcome.trial.query: row(outcome) for outcome in outcomes}),
    }
