"""A search's standings as a page and as CSV."""

from math import isnan
from pathlib import Path

from benchmarks.unseen.entries import TAUGHT, UNTAUGHT
from icl_bench.reporting.formats import markdown_table, markdown_text, percent, with_interval
from icl_bench.search.report.table import without_empty_columns
from icl_bench.store.outcomes import csv_lines

_COLUMNS = (
    "prompt,model,wording,demos,calls,shown,accuracy,low,high,lead,lead_low,lead_high,n,"
    "prompt_tokens,uncached_tokens,usd_per_1000"
)
_HEADERS = (
    *("Prompt", "Model", "Wording", "Demos", "Calls", "Shown", "Unseen rows", "icl-bench's lead"),
    *("Prompt tokens", "Not cached", "$ per 1,000"),
)
_PAGE = """\
# {title}: on unseen rows

On {rows} rows that no tool saw, icl-bench's recommendation scores {ours}%, and today's prompt {todays}%.{on_teacher}

{table}

"Calls" is what it took to choose the prompt, and "Shown" the accuracy that was reported then.
Accuracies are mean scores in percent, and leads are in points.
The brackets hold 95% intervals, which for a lead are paired by row and not corrected for each other.

- [How each tool was set up, and how the models were priced](../../../docs/results.md#at-100-labels)
- [The search](../searches/{dataset}/{strategy}.md)
- [These figures as CSV]({dataset}.csv)
"""


def unseen_files(search, standings):
    """By path from the run's folder of reports."""
    (_, dataset, strategy), (ours, todays, *_) = search.info.key, standings
    page = _PAGE.format(
        title=markdown_text(dataset),
        rows=len(ours.scores),
        ours=percent(ours.accuracy.value),
        todays=percent(todays.accuracy.value),
        on_teacher=_on_teacher({one.name: one for one in standings}),
        table=markdown_table(_table(standings)),
        dataset=dataset,
        strategy=strategy,
    )
    rows = [_csv_row(one, ours) for one in standings]
    return {Path(f"unseen/{dataset}.md"): page, Path(f"unseen/{dataset}.csv"): f"{_COLUMNS}\n{csv_lines(rows)}"}


def _on_teacher(by_name):
    if TAUGHT not in by_name:
        return ""
    gain = with_interval(by_name[TAUGHT].lead_over(by_name[UNTAUGHT]), signed=True)
    return f"\nThe teacher's rows change the smaller model's score by {gain} points."


def _table(standings):
    ours, asked = standings[0], [one for one in standings if one.requests]
    has_models, has_wordings = len({one.model for one in asked}) > 1, len({one.wording for one in asked}) > 1
    rows = [
        [
            one.name,
            one.model if has_models else "",
            one.wording if has_wordings else "",
            one.demos,
            "" if one.calls is None else f"{one.calls:,}",
            percent(one.shown),
            with_interval(one.accuracy),
            "" if one is ours else with_interval(ours.lead_over(one), signed=True),
            f"{one.prompt_tokens:,.0f}",
            *(("", "") if isnan(one.usd_per_1000) else (f"{one.uncached_tokens:,.0f}", f"{one.usd_per_1000:.4f}")),
        ]
        for one in standings
    ]
    return without_empty_columns(list(_HEADERS), rows)


def _csv_row(one, ours):
    lead = [None] * 3 if one is ours else ours.lead_over(one)[:3]
    fractions = map(_figure, (one.shown, *one.accuracy[:3], *lead))
    costs = f"{one.prompt_tokens:.1f}", f"{one.uncached_tokens:.1f}", _figure(one.usd_per_1000)
    return [one.name, one.model, one.wording, one.demos, one.calls, *fractions, len(one.scores), *costs]


def _figure(value):
    return "" if value is None or isnan(value) else f"{value:z.6f}"
