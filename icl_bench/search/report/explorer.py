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
from icl_bench.reporting.figures import Point
from icl_bench.reporting.formats import counted, listed, points
from icl_bench.search.evidence import Pair
from icl_bench.search.path import Candidate
from icl_bench.search.report import grids, names
from icl_bench.search.report.charts import frontier_chart, plotted, search_chart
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
from icl_bench.search.report.frontier import entries, view_of_entry
from icl_bench.search.report.pages import render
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
        frontier=frontier_chart([search]),
        links=_links(search),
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
    yield from _exploratory_views(search, cell)


def _links(search: SearchResult) -> list[tuple[Point, str, str]]:
    """Each point of the figure, its address and its name. The last lie on top, so the picks come last."""
    shown = plotted(search)[::-1]
    addresses = grids.links_to(search, [entry for entry, _ in shown])
    return [(point, to, grids.point_text(search, entry)) for (entry, point), to in zip(shown, addresses, strict=True)]


def _exploratory_views(search: SearchResult, cell: Cell) -> Iterator[View]:
    """There can be dozens, so they share their texts and have no tab until they are opened."""
    packer, todays = _packer(search, cell), {one.trial.query: one for one in search.today_labelled}
    sheets = {}
    for entry in (entry for entry in entries(search) if not entry.roles):
        own, view = search.outcomes_under(entry.candidate), view_of_entry(search, entry)
        pairs = [Pair(one, todays[one.trial.query]) for one in own if one.trial.query in todays]
        name = names.recipe_name(search, entry.candidate)
        sheets[view] = {
            "kind": "pick",
            "explanation": (
                f"Exploratory: {name}, beside your prompt on {counted(len(pairs), 'query', 'queries')}. The rows that "
                f"it gains and loses are plain counts. Its likely gain is {points(entry.gain.value)} points."
            ),
            "columns": [{"key": YOURS, "title": _todays_title(search)}, {"key": view, "title": name}],
            "queries": [
                {"id": pair.pick.trial.query, **_row(search, packer, pair, entry.candidate, view, name, "this prompt")}
                for pair in pairs
            ],
        }
    shared = packer.queries({query: {} for query in todays}) if sheets else None
    for view, sheet in sheets.items():
        yield View(view, "Exploratory against yours", sheet=sheet, shared=shared, has_tab=False)


def _packer(search: SearchResult, cell: Cell) -> Packer:
    return Packer(cell, with_fields=search.path.compares_variants)


def _row(
    search: SearchResult, packer: Packer, pair: Pair, candidate: Candidate, key: str, title: str, name: str
) -> dict[str, Any]:
    group, shown = group_of(pair), search.path.rows_for(search.path.candidates.index(candidate), pair.pick.trial.query)
    if taught := [place for place, row in enumerate(shown, 1) if names.is_model_labelled(row)]:
        title += f"; model-labelled here: demo{'s' if taught[1:] else ''} {listed(taught)}"
    return {
        "group": group,
        "rank": gain_of(pair),
        "brief": "" if group == "same" else group,
        "standing": "the same score with both prompts" if group == "same" else f"{group} by {name}",
        "trials": [packer.trial(pair.today, YOURS, _todays_title(search)), packer.trial(pair.pick, key, title)],
    }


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
    model = f"{search.model_of(search.today)} " if len(names.models_of(search)) > 1 else ""
    return f"Yours, {model}with {names.prompt_name(search.today)}"


def _sheet(search: SearchResult, comparison: Comparison, cell: Cell) -> dict[str, Any]:
    packer, pick, candidate = _packer(search, cell), comparison.decision.pick, comparison.decision.candidate
    assert candidate  # it has pairs
    today_title, pick_title = _todays_title(search), names.pick_name(search, pick.capitalize(), candidate)
    apart = "was left out of its own prompt" if search.path.raced else "had no part in the choice"
    name = names.recipe_name(search, candidate) if candidate.variant else names.prompt_name(candidate)
    return {
        "kind": "pick",
        "explanation": (
            f"Each row is a query that {apart}, with the replies to your prompt "
            f"({names.prompt_name(search.today)}) and to {pick} ({name}). A query is gained if "
            f"{pick} scores higher on it than yours, and lost if it scores lower."
        ),
        "columns": [{"key": YOURS, "title": today_title}, {"key": pick, "title": pick_title}],
        "subsets": _confusions_in(pick, search),
        **packer.queries(
            {
                pair.pick.trial.query: _row(search, packer, pair, candidate, pick, pick_title, pick)
                for pair in comparison.pairs
            }
        ),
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
