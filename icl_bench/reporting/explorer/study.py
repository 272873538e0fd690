"""A study's views: its answer, and the matrix with every other trial behind it."""

from collections.abc import Iterator
from typing import Any

from icl_bench.analysis.summary import Summary
from icl_bench.core import Score, Trial
from icl_bench.experiments.experiment import Arm
from icl_bench.experiments.matrix import easy_from, hard_up_to
from icl_bench.reporting import findings, tables
from icl_bench.reporting.explorer.packing import Packer, question_of
from icl_bench.reporting.explorer.views import View, templates
from icl_bench.reporting.figures import figures_of
from icl_bench.runner.cell import Cell
from icl_bench.store.results import CellResult

_COLUMNS = (Arm("random_k", 0), Arm("matrix"), Arm("all_demos"))


def study_views(summary: Summary, result: CellResult, cell: Cell) -> Iterator[View]:
    figures = figures_of([summary]) if len(summary.series("random_k")) > 1 else {}
    page = templates.get_template("study.html.jinja").render(
        study=summary,
        figure=figures.get("prompt_tokens.svg") or figures.get("demo_count.svg"),
        demos=cell.sample.task.demos,
        question_of=question_of,
        findings=findings,
        tables=tables,
    )
    yield View("study", "Study", page=page)
    if Arm("matrix") in result.rows:
        yield View("matrix", "Matrix", sheet=_matrix(summary, result, cell))


def _matrix(summary: Summary, result: CellResult, cell: Cell) -> dict[str, Any]:
    n, packer, demos = result.info.demos, Packer(cell), cell.sample.task.demos
    # Each query's distinct trials, those with a column first.
    scores: dict[str, dict[Trial, Score]] = {}
    for outcome in result.outcomes(dict.fromkeys([*_COLUMNS, *result.info.arms])):
        score = Score(outcome.score, outcome.answer, outcome.status)
        scores.setdefault(outcome.trial.query, {})[outcome.trial] = score

    def row(query: str, trials: dict[Trial, Score]) -> dict[str, Any]:
        positive = sum(trials[Trial(query, (demo,))].status == "right" for demo in cell.sample.demos)
        group = "easy" if positive >= easy_from(n) else "hard" if positive <= hard_up_to(n) else "neither"
        standing = "neither easy nor hard" if group == "neither" else group
        return {
            "group": group,
            "rank": positive,
            "brief": str(positive) if group == "neither" else f"{positive} {group}",
            "standing": f"{positive} of {n} demos positive: {standing}",
            "trials": [packer.trial(trial, score, _key(trial, n), _name(trial, n)) for trial, score in trials.items()],
        }

    columns: list[dict[str, object]] = [{"key": "none", "title": "No demos"}] if _COLUMNS[0] in result.rows else []
    columns += [
        {"key": str(number), "title": f"Demo {number}", "hint": demo.question, "single": True}
        for number, demo in enumerate(demos, 1)
    ]
    if Arm("all_demos") in result.rows and n > 1:
        columns.append({"key": "all", "title": "All demos"})
    passing = f" (it scores {result.info.pass_score:g} or more)" if summary.table.has_fractions else ""
    return {
        "kind": "matrix",
        "explanation": (
            f"Each square is one reply: to a prompt with no demos, with only the demo of that number, or with all {n}. "
            f"A demo is positive for a query if that reply is right{passing}, and otherwise negative. A query is easy "
            f"with {easy_from(n)} or more positive demos, and hard with {hard_up_to(n)} or fewer. Under each heading "
            "is the accuracy on the listed queries. “More” counts the replies of the other experiments."
        ),
        "hasFractions": summary.table.has_fractions,
        "columns": columns,
        **packer.queries({query: row(query, trials) for query, trials in scores.items()}),
    }


def _shows_all(trial: Trial, demo_count: int) -> bool:
    return demo_count > 1 and trial.demos == tuple(range(1, demo_count + 1))


def _key(trial: Trial, demo_count: int) -> str:
    key = "all" if _shows_all(trial, demo_count) else "-".join(map(str, trial.demos)) or "none"
    if trial.retest:
        key += "-retest"
    return f"{key}-sampled{trial.draw}" if trial.draw else key


def _name(trial: Trial, demo_count: int) -> str:
    if not trial.demos:
        name = "No demos"
    elif _shows_all(trial, demo_count):
        name = "All demos"
    else:
        name = f"{'Demos' if len(trial.demos) > 1 else 'Demo'} {', '.join(map(str, trial.demos))}"
    if trial.retest:
        name += ", reworded"
    return f"{name}, sampled reply {trial.draw}" if trial.draw else name
