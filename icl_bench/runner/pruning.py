"""Which lines of a cassette can still be used."""

from collections.abc import Callable
from dataclasses import replace

from icl_bench.core.errors import BenchError
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play
from icl_bench.runner.selection import CellSpec
from icl_bench.store.results import CellResult


def usable_digests(spec: CellSpec, open_cell: Callable[[CellSpec], Cell], reported: CellResult | None) -> set[str]:
    """What any experiment or control asks at any limit that was begun, so that a stopped recording loses nothing."""

    def cell_of(limit: int | None) -> Cell:
        return open_cell(replace(spec, entry=replace(spec.entry, limit=limit)))

    recordings = [cell for cell in spec.run.begun if cell.key == spec.entry.key]
    if unknown := {name for cell in recordings for name in cell.experiments or ()} - spec.catalog.keys():
        raise BenchError(f"It holds the experiment {min(unknown)}, which is not in benchmarks/ any more.")
    latest_gradings = {(cell.limit, cell.controls): cell.grading for cell in recordings}
    if any(grading != spec.entry.grading for grading in latest_gradings.values()):
        raise BenchError("It holds a recording that was graded in another way, which may need other replies.")
    is_finished = spec.entry.key in spec.run.largest_cells()
    if not is_finished or any(player.result is None for player in play(open_cell(spec), spec.arms)):
        raise BenchError("It does not replay as the task now stands, so record it in full first.")

    whole = cell_of(None)
    queries = list(whole.sample.queries)
    # Format 1 does not say at which limit a recording stopped, but its matrix shows that.
    lacking = {trial.query for trial in whole.unanswered(whole.sample.single_demo_trials)}
    with_matrix = next((place for place, query in enumerate(queries) if query in lacking), None)
    every_arm = [arm for experiment in spec.catalog.values() for arm in experiment.arms(len(whole.sample.demos))]
    usable: set[str] = set()
    for limit in {None, with_matrix or None, *(cell.limit for cell in recordings)}:
        cell = cell_of(limit)
        play(cell, every_arm)
        usable |= cell.used_digests()
    # A grader that only pytest loads can have led to other trials. The reports know them.
    trials = (outcome.trial for outcome in reported.outcomes()) if reported else ()
    whole.outcomes([t for t in trials if t.query in whole.sample.queries and set(t.demos) <= set(whole.sample.demos)])
    return usable | whole.used_digests()
