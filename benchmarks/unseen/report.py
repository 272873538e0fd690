"""A search's standings as a page and as CSV."""

from math import isnan
from pathlib import Path

from icl_bench.reporting.formats import markdown_table, markdown_text, percent, with_interval
from icl_bench.search.report.table import without_empty_columns
from icl_bench.store.outcomes import csv_lines

_COLUMNS = "prompt,model,demos,calls,shown,accuracy,low,high,lead,lead_low,lead_high,n,prompt_tokens,usd_per_1000"
_HEADERS = ("Prompt", "Model", "Demos", "Calls", "Shown", "Unseen rows", "icl-bench's lead", "Prompt tokens")
_PAGE = """\
# {dataset}: on unseen rows

On {rows} rows that no tool saw, icl-bench's recommendation scores {ours}%, and today's prompt {todays}%.

{table}

"Calls" is what it took to choose the prompt, and "Shown" the accuracy that was reported then.
Accuracies are in percent, and leads in points.
The brackets hold 95% intervals, which for a lead are paired by row and not corrected for each other.

- [The search]({search})
- [These figures as CSV]({name}.csv)
"""


def unseen_files(dataset, strategy, standings):
    """By path from the run's folder of reports."""
    ours, todays, *_ = standings
    page = _PAGE.format(
        dataset=markdown_text(dataset),
        rows=len(ours.scores),
        ours=percent(ours.accuracy.value),
        todays=percent(todays.accuracy.value),
        table=markdown_table(_table(standings)),
        search=f"../searches/{dataset}/{strategy}.md",
        name=dataset,
    )
    rows = [_csv_row(one, ours) for one in standings]
    return {Path(f"unseen/{dataset}.md"): page, Path(f"unseen/{dataset}.csv"): f"{_COLUMNS}\n{csv_lines(rows)}"}


def _table(standings):
    ours, has_models = standings[0], len({one.model for one in standings if one.model}) > 1
    rows = [
        [
            one.name,
            one.model if has_models else "",
            one.demos,
            "" if one.calls is None else f"{one.calls:,}",
            percent(one.shown),
            with_interval(one.accuracy),
            "" if one is ours else with_interval(ours.lead_over(one), signed=True),
            f"{one.prompt_tokens:,.0f}",
            "" if isnan(one.usd_per_1000) else f"{one.usd_per_1000:.4f}",
        ]
        for one in standings
    ]
    return without_empty_columns([*_HEADERS, "$ per 1,000"], rows)


def _csv_row(one, ours):
    lead = [None] * 3 if one is ours else ours.lead_over(one)[:3]
    fractions = map(_figure, (one.shown, *one.accuracy[:3], *lead))
    costs = f"{one.prompt_tokens:.1f}", _figure(one.usd_per_1000)
    return [one.name, one.model, one.demos, one.calls, *fractions, len(one.scores), *costs]


def _figure(value):
    return "" if value is None or isnan(value) else f"{value:z.6f}"
