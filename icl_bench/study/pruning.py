"""Which lines of a cassette the study can still use."""

from typing import Any

from icl_bench.core import BenchError
from icl_bench.engine.options import Options, parse_options
from icl_bench.engine.precedence import has_its_files
from icl_bench.engine.spec import CellSpec
from icl_bench.store.runs import Entry, Run
from icl_bench.study.cell import StudyCell
from icl_bench.study.result import StudyResult


def usable_digests(study: StudyCell, reported: StudyResult | None) -> set[str]:
    """What a cell can ask for. It is an error if that is not certain."""
    spec, cell = study.spec, study.cell
    if unknown := {name for line in _recordings_of(spec) for name in line.experiments} - study.catalog.keys():
        raise BenchError(f"It holds the experiment {min(unknown)}, which is not in benchmarks/ any more.")
    latest_gradings = {(line.limit, line.controls): line.grading for line in _recordings_of(spec)}
    if any(grading != spec.entry.grading for grading in latest_gradings.values()):
        raise BenchError("It holds a recording that was graded in another way, which may need other replies.")
    if spec.entry.key not in spec.run.largest_cells() or study.waiting(spec.arms):
        raise BenchError("It does not replay as the task now stands, so record it in full first.")
    # A grader that only pytest loads can have led to other trials. The reports know them.
    trials = (outcome.trial for outcome in reported.outcomes_of(*reported.rows)) if reported else ()
    cell.outcomes([trial for trial in trials if trial.query in cell.queries and set(trial.demos) <= set(cell.demos)])
    return asked_digests(study)


def asked_digests(study: StudyCell) -> set[str]:
    """What any experiment or control asks at any limit that was begun, so that a stopped recording loses nothing."""
    whole = study.first(len(study.cell.task.queries))
    # Where no line says at which limit a recording stopped, its matrix shows that.
    lacking = {trial.query for trial in study.cell.unanswered(whole.sample.single_demo_trials)}
    with_matrix = next((place for place, query in enumerate(whole.queries) if query in lacking), None)
    for limit in {None, with_matrix, *(line.limit for line in _recordings_of(study.spec))}:
        (study.first(limit) if limit else whole).play(study.arms_of(study.catalog))
    return study.cell.used_digests()


def flagged_tasks(run: Run, key: tuple[str, str], options: Options) -> list[dict[str, Any]]:
    """The earlier flags under which a task was recorded, such as other demos. They replay while their files exist."""
    if key[0] in options.tasks:
        return []
    latest = next((line.task for line in reversed(run.begun) if line.dataset == key[0]), None)
    earlier = {repr(line.task): line.task for line in run.begun if line.key == key and line.task not in (None, latest)}
    return list(filter(has_its_files, (parse_options(task or {}, options.root) for task in earlier.values())))


def _recordings_of(spec: CellSpec) -> list[Entry]:
    return [line for line in spec.run.begun if line.key == spec.entry.key]
