"""A study's views: its answer, and the matrix with every other trial behind it."""

from collections.abc import Iterator
from typing import Any

from icl_bench.core import Outcome, Trial
from icl_bench.engine.cell import Cell
from icl_bench.reporting.explorer import Offer, View
from icl_bench.reporting.explorer.packing import Packer, question_of
from icl_bench.store.outcomes import Arm
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.experiment import easy_from, hard_up_to
from icl_bench.study.report.charts import charts_of
from icl_bench.study.report.pages import render

_COLUMNS = (Arm("random_k", 0), Arm("matrix"), Arm("all_demos"))


def study_views(summary: Summary, cell: Cell, offer: Offer | None) -> Iterator[View]:
    figures = charts_of([summary]) if len(summary.series("random_k")) > 1 else {}
    figure = figures.get("prompt_tokens.svg") or figures.get("demo_count.svg")
    page = render(
        "study.html", study=summary, offer=offer, figure=figure, demos=cell.task.demos, question_of=question_of
    )
    yield View("study", "Study", page=page)
    if summary.table.has("matrix"):
        yield View("matrix", "Matrix", sheet=_matrix(summary, cell))


def _matrix(summary: Summary, cell: Cell) -> dict[str, Any]:
    result, n, packer, demos = summary.result, summary.info.demos, Packer(cell), cell.task.demos
    # Each query's distinct trials, those with a column first.
    asked: dict[str, dict[Trial, Outcome]] = {}
    for outcome in result.outcomes_of(*dict.fromkeys([*_COLUMNS, *result.info.arms])):
        asked.setdefault(outcome.trial.query, {})[outcome.trial] = outcome

    def row(query: str, trials: dict[Trial, Outcome]) -> dict[str, Any]:
        positive = sum(trials[Trial(query, (demo,))].right for demo in cell.demos)
        group = "easy" if positive >= easy_from(n) else "hard" if positive <= hard_up_to(n) else "neither"
        standing = "neither easy nor hard" if group == "neither" else group
        return {
            "group": group,
            "rank": positive,
            "brief": str(positive) if group == "neither" else f"{positive} {group}",
            "standing": f"{positive} of {n} demos positive: {standing}",
            "trials": [packer.trial(outcome, *_key_and_name(trial, n)) for trial, outcome in trials.items()],
        }

    columns: list[dict[str, object]] = [{"key": "none", "title": "No demos"}] if _COLUMNS[0] in result.rows else []
    columns += [
        {"key": str(number), "title": f"Demo {number}", "hint": demo.question, "single": True}
        for number, demo in enumerate(demos, 1)
    ]
    if Arm("all_demos") in result.rows and n > 1:
        columns.append({"key": "all", "title": "All demos"})
    passing = f"scores {result.info.pass_score:g} or more" if summary.table.has_fractions else "is right"
    return {
        "kind": "matrix",
        "explanation": (
            f"Each square is one reply: to a prompt with no demos, with only the demo of that number, or with all {n}. "
            f"A demo is positive for a query if that reply {passing}, and otherwise negative. A query is easy "
            f"with {easy_from(n)} or more positive demos, and hard with {hard_up_to(n)} or fewer. Under each heading "
            "is the accuracy on the listed queries. “More” counts the replies of the other experiments."
        ),
        "columns": columns,
        **packer.queries({query: row(query, trials) for query, trials in asked.items()}),
    }


def _key_and_name(trial: Trial, demo_count: int) -> tuple[str, str]:
    numbers = list(map(str, trial.demos))
    if not numbers:
        key, name = "none", "No demos"
    elif demo_count > 1 and trial.demos == tuple(range(1, demo_count + 1)):
        key, name = "all", "All demos"
    else:
        key, name = "-".join(numbers), f"{'Demos' if len(numbers) > 1 else 'Demo'} {', '.join(numbers)}"
    if trial.retest:
        key, name = f"{key}-retest", f"{name}, reworded"
    if trial.draw:
        key, name = f"{key}-sampled{trial.draw}", f"{name}, sampled reply {trial.draw}"
    return key, name
