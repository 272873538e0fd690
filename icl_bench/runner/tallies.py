"""What the reports count from whole replies and golds, which the stored outcomes do not hold."""

from collections.abc import Sequence

from icl_bench.core import Outcome
from icl_bench.experiments.experiment import Arm
from icl_bench.grading.json_values import field_results
from icl_bench.runner.cell import Cell
from icl_bench.store.results import Tallies

MOST_FIELDS = 60  # a model can invent any number


def tallies_of(cell: Cell, arm: Arm, outcomes: Sequence[Outcome]) -> Tallies:
    task, queries = cell.sample.task, cell.sample.queries
    if arm.experiment not in ("matrix", "all_demos"):
        return {}
    if task.answers.scorer == "json":
        fields = field_results((outcome.answer, queries[outcome.trial.query].answer) for outcome in outcomes)
        return {"fields": [list(field) for field in fields[:MOST_FIELDS]]}
    if task.answers.scorer == "exact" and task.answers.kind == "label":
        read = [outcome for outcome in outcomes if outcome.answer is not None]
        return {"labels_read": len(read), "not_bare": sum(not cell.grader.is_bare(outcome) for outcome in read)}
    return {}
