"""A teacher writes demos and never tests: it answers a log, and explains labelled rows or fills their other fields."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from icl_bench.core import Outcome, Row, Trial
from icl_bench.engine.cell import Cell, recipe_under
from icl_bench.grading.forms import said_in
from icl_bench.grading.json_values import values_in
from icl_bench.grading.wording import Wording
from icl_bench.search.path import Lessons
from icl_bench.search.pool import OF_A_QUERY, OF_THE_TEACHER
from icl_bench.search.problem import Problem
from icl_bench.tasks.own.answers import bare_rationale
from icl_bench.tasks.schemas import fault_in, fields_of

MOST_OF_A_LOG, MOST_EXPLAINED = 1000, 300
SHARE_OF_A_CAP = 0.4
_SEEN_OF_A_LOG, _MOST_SEEN = 40, 60
ANSWERING, REASONING = "the teacher", "the teacher, reasoning"


def log_to_answer(problem: Problem) -> tuple[str, ...]:
    """A seeded sample with no near-copies, of each other or of a labelled row."""
    return tuple(row.id for row in problem.pool.fresh_unlabelled[:MOST_OF_A_LOG])


def rows_for_the_writer(problem: Problem, log: Sequence[str] = ()) -> tuple[str, ...]:
    """Rows of the log, or else a third of the groups of labelled rows."""
    if log:
        return tuple(log[:_SEEN_OF_A_LOG])
    group_of = problem.pool.group_of
    groups = list(dict.fromkeys(map(group_of.get, problem.labelled)))
    seen = set(groups[-min(len(groups) // 3, _MOST_SEEN) :] if len(groups) >= 3 else ())
    return tuple(query for query in problem.labelled if group_of[query] in seen)


def lessons_for(cell: Cell, problem: Problem, most_calls: int | None) -> Lessons:
    """Within a cap, the labelled rows get at most half of the teacher's calls if there is a log."""
    if not (teacher := cell.spec.entry.teacher):
        return Lessons()
    log, task = log_to_answer(problem), cell.task
    form = task.prompt.reply
    lacks_fields = bool(
        form and form.schema and len(list(fields_of(form.schema))) > 1 and task.answers.scorer != "json"
    )
    lacks_reasoning = not task.prompt.chat and "cot" not in task.strategies
    rows = [query for query in problem.labelled if OF_A_QUERY + query in problem.rows][:MOST_EXPLAINED]
    rows = rows if lacks_fields or lacks_reasoning else []
    if most_calls is not None:
        rows = rows[: max(most_calls // 2, most_calls - len(log))]
        log = log[: most_calls - len(rows)]
    # Today's model never disagrees with its own answers to the log, so only labelled rows can show its mistakes.
    with_mistakes = () if teacher.name == cell.spec.model.name else log
    return Lessons(log, tuple(rows), rows_for_the_writer(problem, with_mistakes) if cell.spec.entry.rewrite else ())


def trials_of(cell: Cell, lessons: Lessons) -> list[Trial]:
    """It is shown no row that a test asks, since that row's answer would come back through what it writes."""
    if not (teacher := cell.spec.entry.teacher):
        return []
    if not cell.teaching:
        recipe = recipe_under(cell.spec, cell.task.prompt, model=teacher)
        cell.add_variant(ANSWERING, recipe)
        cell.add_variant(REASONING, replace(recipe, prompt=replace(recipe.prompt, strategy="cot", template=None)))
        cell.teaching = {ANSWERING, REASONING}
    demos = () if cell.task.drawn.demos else cell.demos
    shown, variant = (demos, ANSWERING) if cell.task.prompt.chat else ((), REASONING)
    trials = [Trial(query, demos, variant=ANSWERING) for query in lessons.log]
    trials += [Trial(query, shown, variant=variant) for query in lessons.explained]
    return [trial for trial in trials if trial.query in cell.queries]


def written_rows(cell: Cell, outcomes: Sequence[Outcome]) -> dict[str, Row]:
    return dict(named for outcome in outcomes for named in _written(cell, outcome))


def _written(cell: Cell, outcome: Outcome) -> Iterator[tuple[str, Row]]:
    """What it says of a labelled row is kept only where its answer is right."""
    row, reply = cell.queries[outcome.trial.query], outcome.reply
    if not outcome.answer or reply.finish not in ("stop", "tool_calls") or (row.answer and outcome.score.value < 1):
        return
    name = OF_THE_TEACHER + (OF_A_QUERY + row.id if row.answer else row.id)
    if (prompt := cell.recipes[outcome.trial.variant].prompt).strategy == "cot":
        text, answer = Wording(prompt).own_part(reply.text, cut_off=False), row.answer or outcome.answer
        if rationale := bare_rationale(replace(row, rationale=text.removeprefix("A:").strip()), answer):
            yield name, replace(row, answer=answer, rationale=rationale)
    elif (form := cell.task.prompt.reply) and form.schema:
        whole = json.loads(next(values_in(said_in(reply, row, cell.task).text), "null"))
        if not fault_in(whole, form.schema):
            yield (
                name,
                replace(
                    row,
                    answer=row.answer or outcome.answer,
                    demo_columns=_as_columns(whole) | dict(row.demo_columns or {}),
                ),
            )
    elif not row.answer and (cell.task.answers.kind != "label" or _are_labels(cell, outcome.answer)):
        yield name, replace(row, answer=_as_a_gold(cell, outcome))


def _are_labels(cell: Cell, answer: str) -> bool:
    labels = cell.task.answers.labels
    return answer in labels or all(label in labels for label in answer.split(", "))


def _as_columns(value: object) -> dict[str, str]:
    columns: dict[str, str] = {}
    for name, member in value.items() if isinstance(value, dict) else ():
        text = member if isinstance(member, str) else json.dumps(member, ensure_ascii=False)
        columns |= _as_columns(member) if isinstance(member, dict) else {name: text}
    return columns


def _as_a_gold(cell: Cell, outcome: Outcome) -> str:
    """A free text is shown as it was written, and not in the form in which it is compared."""
    if cell.task.answers.kind != "text" or cell.task.prompt.reply:
        return outcome.answer or ""
    return (
        Wording(cell.recipes[ANSWERING].prompt).whole_answer(outcome.reply.text, cut_off=False) or outcome.answer or ""
    )
