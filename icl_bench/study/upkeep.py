"""Looking after recordings: joining those made apart, and telling which lines can still be used."""

from dataclasses import replace
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.experiments import parts_of
from icl_bench.llm.cassette import Cassette
from icl_bench.study.cell import MATRIX, Cell
from icl_bench.study.plan import trials_following, trials_known_at_once
from icl_bench.study.results import CellResult
from icl_bench.study.runs import Run
from icl_bench.study.selection import CellSpec


def merge_run(other: Run, cassettes: Path) -> tuple[int, int]:
    """Add another folder's replies to the run of the same name. Count those added, and those that differ from ours."""
    folder = cassettes / other.folder.name
    run = Run.read(folder) or Run(folder, other.settings, [], stored=False)
    if run.settings != other.settings:
        raise BenchError(f"{other.folder} and {folder} were recorded with other settings, so they are not one run.")
    added = differing = 0
    with run.locked():
        for key in other.cassettes():
            ours, theirs = Cassette(run.cassette_path(*key)), Cassette(other.cassette_path(*key))
            run.store_settings()
            added += len(theirs.replies.keys() - ours.replies.keys())
            for digest, reply in theirs.replies.items():
                ours.add(digest, reply)
                differing += ours.replies[digest].text != reply.text
        for cell in other.cells:
            run.mark_recorded(cell)
    return added, differing


def usable_digests(spec: CellSpec, reported: CellResult | None) -> set[str]:
    """What any experiment or control can ask, at any limit: a recording that stopped halfway keeps its replies."""

    def cell_of(limit: int | None) -> Cell:
        return Cell(replace(spec, entry=replace(spec.entry, limit=limit)))

    whole, key = cell_of(None), (spec.entry.dataset, spec.entry.strategy)
    parts = parts_of(len(whole.sample.demos), ("study", "advice", "controls"))
    lacking = {trial.query for trial in whole.missing(MATRIX.trials(whole.matrix))}
    with_matrix = next((n for n, query in enumerate(whole.queries) if query in lacking), len(whole.queries))
    limits = {
        min(c.limit or len(whole.queries), len(whole.queries)) for c in spec.run.cells if (c.dataset, c.strategy) == key
    }
    if not limits or max(limits) > with_matrix:
        raise BenchError("It does not replay as the task now stands, so record it in full first.")
    trials = set(trials_known_at_once(whole, parts))
    for limit in {*limits, with_matrix}:
        trials.update(trials_following(cell_of(limit).matrix, parts))
    # A user's own grader, which only pytest runs, can lead to other trials. The reports know them.
    trials.update(o.trial for o in (reported.outcomes() if reported else ()) if o.trial.query in whole.sample.queries)
    return {whole.request(trial).digest() for trial in trials if set(trial.demos) <= set(whole.sample.demos)}
