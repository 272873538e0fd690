"""The table under a decision: today's prompt and each pick, with their accuracy and cost."""

from collections.abc import Sequence
from math import isnan

from icl_bench.core import Outcome
from icl_bench.grading.recall import Recall
from icl_bench.llm.prices import mean_tokens
from icl_bench.reporting.formats import Table
from icl_bench.search.decision import Decision
from icl_bench.search.path import Candidate
from icl_bench.search.report.names import (
    change_text,
    demo_count,
    margin_text,
    percent_text,
    price_text,
    rare_name,
    seconds_text,
)
from icl_bench.search.report.troubles import troubles_text
from icl_bench.search.result import SearchResult


def decision_table(search: SearchResult) -> Table:
    """Where the picks were tested on different queries, each stands under today's prompt on its own."""
    if not search.today_confirming:
        return [], []
    rows, blocks = [], _by_queries(search)
    for today, picks in blocks:
        block = [_todays_row(search, today, picks), *(_row(search, pick, _rare(picks)) for pick in picks)]
        if search.best in picks and (nearest := search.without_a_model):
            block.append(["no model", "", "", "nearest row's label", percent_text(nearest.value), *[""] * 7])
        rows += [[name, f"{len(today):,}" if len(blocks) > 1 else "", *cells] for name, *cells in block]
    rare = _rare(search.decisions)
    figures = [search.evidence.metric.title, "against yours", f"recall of {rare_name(rare)}" if rare else ""]
    header = [
        "",
        "queries",
        "model",
        "wording",
        "demos",
        *figures,
        "prompt tokens",
        "$ per 1,000",
        "seconds",
        "no answer",
        "",
    ]
    return without_empty_columns(header, rows)


def _by_queries(search: SearchResult) -> list[tuple[Sequence[Outcome], list[Decision]]]:
    """Today's outcomes, and the picks whose accuracy is for those queries. That of a raced pick is for all rows."""
    blocks: dict[frozenset[str], tuple[Sequence[Outcome], list[Decision]]] = {}
    for pick in search.shown_picks:
        has_its_own = not (search.path.raced or isnan(pick.accuracy))
        today = [pair.today for pair in pick.pairs] if has_its_own else search.today_shown
        blocks.setdefault(frozenset(one.trial.query for one in today), (today, []))[1].append(pick)
    return list(blocks.values())


def _rare(picks: Sequence[Decision]) -> Recall | None:
    return max((each.recalls[0] for each in picks if each.recalls), key=lambda one: one.rows, default=None)


def _todays_row(search: SearchResult, today: Sequence[Outcome], picks: Sequence[Decision]) -> list[str]:
    found = f"{rare.before:,} of {rare.rows:,}" if (rare := _rare(picks)) else ""
    billed = [pair.today for pair in max((pick.pairs for pick in picks), key=len)] or today
    accuracy = percent_text(search.evidence.score(today))
    troubles = troubles_text([*today, *search.left_out])
    return [
        "yours",
        *_names(search, search.today),
        accuracy,
        "",
        found,
        *_cost(search, search.today, billed),
        troubles,
        "",
    ]


def _row(search: SearchResult, decision: Decision, todays_recall: Recall | None) -> list[str]:
    assert decision.candidate
    change, found = change_text(search, decision) if decision.pairs else "", ""
    if (rare := _rare([decision])) and todays_recall:
        yours = "" if rare.rows == todays_recall.rows else f" (yours: {rare.before:,})"
        found = f"{rare.after:,} of {rare.rows:,}{yours}"
    verdict = f"within {margin_text(search)}" if decision.verdict == "enough" else decision.verdict
    if decision.lost_labels:
        verdict += f", but loses {rare_name(decision.lost_labels[-1])}"
    figures = [percent_text(decision.accuracy), change, found, *_cost(search, decision.candidate, decision.outcomes)]
    return [decision.pick, *_names(search, decision.candidate), *figures, troubles_text(decision.outcomes), verdict]


def _names(search: SearchResult, candidate: Candidate) -> list[str]:
    """The model and the wording, where the search has several."""
    variants = search.path.variants.values()
    models, wordings = {one.model for one in variants}, {one.wording for one in variants}
    wording = search.wording_of(candidate) or "yours"
    return [
        search.model_of(candidate) if len(models) > 1 else "",
        wording if len(wordings) > 1 else "",
        demo_count(candidate),
    ]


def _cost(search: SearchResult, candidate: Candidate, outcomes: Sequence[Outcome]) -> list[str]:
    """Its prompt tokens, its dollars for 1,000 requests, and the time to a reply."""
    tokens, price = mean_tokens(outcome.reply for outcome in outcomes), search.usd_per_1000(candidate, outcomes)
    return [f"{tokens.prompt:,.0f}" if tokens else "", price_text(search, price), seconds_text(search, candidate)]


def without_empty_columns(headers: list[str], rows: list[list[str]]) -> Table:
    filled = [column for column in range(len(headers)) if any(row[column] for row in rows)]
    return [headers[column] for column in filled], [[row[column] for column in filled] for row in rows]
