"""Which lines of a cassette can still be used."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play
from icl_bench.runner.options import Options, parse_options
from icl_bench.runner.selection import CellSpec
from icl_bench.store.results import CellResult
from icl_bench.store.runs import RecordedCell, Run

OpenCell = Callable[[CellSpec], Cell]


def usable_digests(spec: CellSpec, open_cell: OpenCell, reported: CellResult | None) -> set[str]:
    """What a cell can ask for. It is an error if that is not certain."""
    recordings = _recordings_of(spec)
    if unknown := {name for cell in recordings for name in cell.experiments or ()} - spec.catalog.keys():
        raise BenchError(f"It holds the experiment {min(unknown)}, which is not in benchmarks/ any more.")
    latest_gradings = {(cell.limit, cell.controls): cell.grading for cell in recordings}
    if any(grading != spec.entry.grading for grading in latest_gradings.values()):
        raise BenchError("It holds a recording that was graded in another way, which may need other replies.")
    is_finished = spec.entry.key in spec.run.largest_cells()
    if not is_finished or any(player.result is None for player in play(open_cell(spec), spec.arms)):
        raise BenchError("It does not replay as the task now stands, so record it in full first.")

    # A grader that only pytest loads can have led to other trials. The reports know them.
    whole = open_cell(_with_limit(spec, None))
    trials = (outcome.trial for outcome in reported.outcomes()) if reported else ()
    whole.outcomes([t for t in trials if t.query in whole.sample.queries and set(t.demos) <= set(whole.sample.demos)])
    return asked_digests(spec, open_cell) | whole.used_digests()


def asked_digests(spec: CellSpec, open_cell: OpenCell) -> set[str]:
    """What any experiment or control asks at any limit that was begun, so that a stopped recording loses nothing."""
    whole = open_cell(_with_limit(spec, None))
    # Format 1 does not say at which limit a recording stopped, but its matrix shows that.
    lacking = {trial.query for trial in whole.unanswered(whole.sample.single_demo_trials)}
    with_matrix = next((place for place, query in enumerate(whole.sample.queries) if query in lacking), None)
    every_arm = [arm for experiment in spec.catalog.values() for arm in experiment.arms(len(whole.sample.demos))]
    asked: set[str] = set()
    for limit in {None, with_matrix or None, *(cell.limit for cell in _recordings_of(spec))}:
        cell = open_cell(_with_limit(spec, limit))
        play(cell, every_arm)
        asked |= cell.used_digests()
    return asked


def flagged_tasks(run: Run, key: tuple[str, str], options: Options) -> list[dict[str, Any]]:
    """The earlier flags under which a task was recorded, such as other demos. They replay while their files exist."""
    if key[0] in options.tasks:
        return []
    latest = next((cell.task for cell in reversed(run.begun) if cell.dataset == key[0]), None)
    earlier = {repr(cell.task): cell.task for cell in run.begun if cell.key == key and cell.task not in (None, latest)}
    tasks = (parse_options(task or {}, options.root) for task in earlier.values())
    return list(filter(_has_its_files, tasks))


def check_search_is_alone(run: Run, key: tuple[str, str], options: Options) -> None:
    """Only the latest search has a path, so nothing says which replies an earlier recording needs."""
    latest = run.searches[key]
    if latest.inherits and key not in run.largest_cells():
        raise BenchError("It also holds a study that was stopped before its end, so record that in full first.")
    for line in (line for line in run.lines if line.search and line.key == key):
        is_another = any(getattr(line, name) != getattr(latest, name) for name in ("task", "margin", "embedding_model"))
        if is_another and _has_its_files(parse_options(line.task or {}, options.root)):
            raise BenchError("It also holds a search under earlier flags, whose replies those flags would use again.")


def _has_its_files(task: dict[str, Any]) -> bool:
    return all(value.exists() for value in task.values() if isinstance(value, Path))


def _recordings_of(spec: CellSpec) -> list[RecordedCell]:
    return [cell for cell in spec.run.begun if cell.key == spec.entry.key]


def _with_limit(spec: CellSpec, limit: int | None) -> CellSpec:
    return replace(spec, entry=replace(spec.entry, limit=limit))
