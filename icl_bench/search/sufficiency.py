"""Whether the rows can carry a search, and what the user should know of them."""

from collections import Counter

from icl_bench.core import BenchError
from icl_bench.grading.metrics import F1_OF, MACRO_F1
from icl_bench.reporting.formats import counted, listed
from icl_bench.search.pool import FEWEST_GROUPS
from icl_bench.search.problem import Problem

FEWEST_ROWS = 20
FEWEST_FOR_AN_F1 = 5
_MOST_LABELS_NAMED = 5


def check_rows(problem: Problem) -> None:
    name, rows, groups = problem.task.name, len(problem.distinct), problem.groups
    if rows < FEWEST_ROWS:
        advice = "Raise --icl-limit." if len(problem.queries) < len(problem.task.queries) else "Add rows."
        raise BenchError(
            f"{name} has {counted(rows, 'distinct labelled row')}, which is too few to tell prompts apart. A search "
            f"takes at least {FEWEST_ROWS}, and is made for about 100. {advice}"
        )
    if len(problem.labelled) < FEWEST_ROWS:
        raise BenchError(
            f"{rows - len(problem.labelled):,} of the {rows:,} rows of {name} are near-copies of your demos or in a "
            f"group with one, so they cannot test a prompt. A search takes at least {FEWEST_ROWS} others. Add rows."
        )
    if groups == 1:
        raise BenchError(
            f"The {rows:,} rows of {name} are one group of near-copies or of rows that belong together, so none can be "
            "tested without the others. Add rows that are not like these."
        )
    answers = _groups_by_answer(problem)
    if len(answers) == 1:
        raise BenchError(
            f"Every row of {name} has the answer {next(iter(answers))!r:.60}, so a prompt that always gives it would "
            "win. Add rows with the other answers."
        )
    if problem.metric:
        _check_rows_for_f1(problem, answers)


def _check_rows_for_f1(problem: Problem, labels: Counter[str]) -> None:
    flag = f"--icl-metric {problem.metric}"
    if problem.unlabelled:
        raise BenchError(f"{flag} needs the label of every row, so it cannot use --icl-unlabelled. Leave one out.")
    if problem.metric == MACRO_F1:
        if single := _with_a_single_row(labels):
            raise BenchError(
                f"{flag} weighs all labels alike, but there is only one row of {single}. Add rows, or leave the "
                "metric out."
            )
    elif (rows := labels[problem.metric.removeprefix(F1_OF)]) < FEWEST_FOR_AN_F1:
        raise BenchError(
            f"{flag} takes at least {FEWEST_FOR_AN_F1} rows of that label, and there are {rows}. Add rows, or leave "
            "the metric out."
        )


def notes_on_rows(problem: Problem) -> tuple[str, ...]:
    notes, labelled, fresh = [], problem.labelled, problem.unlabelled
    if repeats := len(problem.queries) - len(problem.distinct):
        notes.append(f"Rows that repeat an earlier question were left out of the search: {repeats:,}.")
    if near_demos := len(problem.distinct) - len(labelled):
        notes.append(f"Rows that are near-copies of your demos, or in a group with one, test nothing: {near_demos:,}.")
    sizes = [size for size in Counter(map(problem.pool.group_of.get, labelled)).values() if size > 1]
    if problem.pool.has_a_text_for_each_label:
        notes.append(
            f"Each label is one text in several variants, so your {len(labelled):,} rows weigh as {problem.groups:,}. "
            "A row's test may show its variants, and the figures hold for these texts alone."
        )
    elif sizes:
        kind = "belong together or are near-copies" if problem.has_named_groups else "are near-copies of each other"
        notes.append(
            f"{sum(sizes):,} rows {kind}, in {counted(len(sizes), 'group')}. No row's test shows its group, and a "
            f"group counts as one row, so your {len(labelled):,} rows weigh as {problem.groups:,}."
        )
    if problem.groups < FEWEST_GROUPS:
        notes.append("That is too few to advise a change that is not proved. Add rows that are not like these.")
    if not problem.has_teacher and (repeats := len(problem.task.unlabelled) - len(fresh)):
        notes.append(
            f"Unlabelled rows that are near-copies of another row, or in its group, are not asked: {repeats:,}."
        )
    single = _with_a_single_row(_groups_by_answer(problem)) if problem.has_classes else ""
    if single and not problem.pool.has_a_text_for_each_label:
        notes.append(f"There is only one row of {single}, which is too few to say how any prompt does there.")
    return tuple(notes)


def _groups_by_answer(problem: Problem) -> Counter[str]:
    found = {(problem.by_id[query].answer, problem.pool.group_of[query]) for query in problem.labelled}
    return Counter(answer for answer, _ in found)


def _with_a_single_row(labels: Counter[str]) -> str:
    single = [f"{label!r:.60}" for label in sorted(labels) if labels[label] == 1]
    return f"each of {listed(single, _MOST_LABELS_NAMED)}" if len(single) > 1 else "".join(single)
