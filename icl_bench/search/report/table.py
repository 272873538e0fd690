"""The table under a decision: today's prompt and each pick, with their accuracy and cost."""

from collections.abc import Sequence

from icl_bench.core import Outcome
from icl_bench.llm.prices import cost, mean_tokens
from icl_bench.reporting.formats import Table
from icl_bench.search.report.names import change_text, demo_count, margin_text, percent_text
from icl_bench.search.result import SearchResult


def decision_table(search: SearchResult) -> Table:
    today = search.today_confirming
    if not today:
        return [], []
    accuracy = percent_text(search.today_shown_accuracy.value)
    rows = [["yours", str(search.today.k), accuracy, "", *_cost(search, today), ""]]
    for decision in search.decisions:
        if decision.candidate:
            change = change_text(search, decision) if decision.pairs else ""
            verdict = f"within {margin_text(search)}" if decision.verdict == "enough" else decision.verdict
            figures = [percent_text(decision.accuracy), change, *_cost(search, decision.outcomes)]
            rows.append([decision.pick, demo_count(decision.candidate), *figures, verdict])
    if nearest := search.without_a_model:
        rows.append(["no model", "nearest row's label", percent_text(nearest.value), "", "", "", ""])
    headers = ["", "demos", "accuracy", "against yours", "prompt tokens", "$ per 1,000", ""]
    return without_empty_columns(headers, rows)


def _cost(search: SearchResult, outcomes: Sequence[Outcome]) -> list[str]:
    if not (tokens := mean_tokens(outcome.reply for outcome in outcomes)):
        return ["", ""]
    price = 1000 * cost(search.info.prices, tokens) if search.info.prices else None
    return [f"{tokens.prompt:,.0f}", "" if price is None else f"{price:,.{2 if price >= 0.1 else 4}f}"]


def without_empty_columns(headers: list[str], rows: list[list[str]]) -> Table:
    filled = [column for column in range(len(headers)) if any(row[column] for row in rows)]
    return [headers[column] for column in filled], [[row[column] for column in filled] for row in rows]
