"""The table under a decision: today's prompt and each pick, with their accuracy and cost."""

from collections.abc import Sequence
from math import isnan, nan

from icl_bench.core import Outcome
from icl_bench.grading.recall import Recall
from icl_bench.llm.prices import cost, mean_tokens
from icl_bench.reporting.formats import Table
from icl_bench.search.decision import Decision
from icl_bench.search.report.names import change_text, demo_count, margin_text, percent_text, rare_name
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
            block.append(["no model", "nearest row's label", percent_text(nearest.value), *[""] * 6])
        rows += [[name, f"{len(today):,}" if len(blocks) > 1 else "", *cells] for name, *cells in block]
    rare = _rare(search.decisions)
    figures = [search.evidence.metric.title, "against yours", f"recall of {rare_name(rare)}" if rare else ""]
    header = ["", "queries", "demos", *figures, "prompt tokens", "$ per 1,000", "no answer", ""]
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
    return ["yours", str(search.today.k), accuracy, "", found, *_cost(search, billed), troubles, ""]


def _row(search: SearchResult, decision: Decision, todays_recall: Recall | None) -> list[str]:
    assert decision.candidate
    change, found = change_text(search, decision) if decision.pairs else "", ""
    if (rare := _rare([decision])) and todays_recall:
        yours = "" if rare.rows == todays_recall.rows else f" (yours: {rare.before:,})"
        found = f"{rare.after:,} of {rare.rows:,}{yours}"
    verdict = f"within {margin_text(search)}" if decision.verdict == "enough" else decision.verdict
    if decision.lost_labels:
        verdict += f", but loses {rare_name(decision.lost_labels[-1])}"
    figures = [percent_text(decision.accuracy), change, found, *_cost(search, decision.outcomes)]
    return [decision.pick, demo_count(decision.candidate), *figures, troubles_text(decision.outcomes), verdict]


def usd_per_1000(search: SearchResult, outcomes: Sequence[Outcome]) -> float:
    tokens = mean_tokens(outcome.reply for outcome in outcomes)
    return 1000 * cost(search.info.prices, tokens) if tokens and search.info.prices else nan


def _cost(search: SearchResult, outcomes: Sequence[Outcome]) -> list[str]:
    if not (tokens := mean_tokens(outcome.reply for outcome in outcomes)):
        return ["", ""]
    price = usd_per_1000(search, outcomes)
    return [f"{tokens.prompt:,.0f}", "" if isnan(price) else f"{price:,.{2 if price >= 0.1 else 4}f}"]


def without_empty_columns(headers: list[str], rows: list[list[str]]) -> Table:
    filled = [column for column in range(len(headers)) if any(row[column] for row in rows)]
    return [headers[column] for column in filled], [[row[column] for column in filled] for row in rows]
