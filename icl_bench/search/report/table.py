"""The table under a decision: today's prompt and each pick, with their accuracy and cost."""

from collections.abc import Sequence
from math import isnan, nan

from icl_bench.core import Outcome
from icl_bench.llm.prices import cost, mean_tokens
from icl_bench.reporting.formats import Table
from icl_bench.search.decision import Decision
from icl_bench.search.report.names import change_text, demo_count, margin_text, percent_text, rare_name
from icl_bench.search.result import SearchResult


def decision_table(search: SearchResult) -> Table:
    today = search.today_confirming
    if not today:
        return [], []
    rare = max((each.recalls[0] for each in search.decisions if each.recalls), key=lambda one: one.rows, default=None)
    accuracy = percent_text(search.today_shown_accuracy.value)
    found = f"{rare.before:,} of {rare.rows:,}" if rare else ""
    rows = [["yours", str(search.today.k), accuracy, "", found, *_cost(search, today), ""]]
    rows += [_row(search, decision) for decision in search.shown_picks]
    if nearest := search.without_a_model:
        rows.append(["no model", "nearest row's label", percent_text(nearest.value), "", "", "", "", ""])
    figures = [search.evidence.metric.title, "against yours", f"recall of {rare_name(rare)}" if rare else ""]
    return without_empty_columns(["", "demos", *figures, "prompt tokens", "$ per 1,000", ""], rows)


def _row(search: SearchResult, decision: Decision) -> list[str]:
    assert decision.candidate
    change = change_text(search, decision) if decision.pairs else ""
    found = f"{decision.recalls[0].after:,} of {decision.recalls[0].rows:,}" if decision.recalls else ""
    verdict = f"within {margin_text(search)}" if decision.verdict == "enough" else decision.verdict
    if decision.lost_labels:
        verdict += f", but loses {rare_name(decision.lost_labels[-1])}"
    figures = [percent_text(decision.accuracy), change, found, *_cost(search, decision.outcomes)]
    return [decision.pick, demo_count(decision.candidate), *figures, verdict]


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
