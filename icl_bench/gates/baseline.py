"""--icl-baseline: accuracy must not be significantly below that in saved reports."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from icl_bench.analysis.comparison import Comparison, compare
from icl_bench.analysis.table import OutcomeTable
from icl_bench.reporting.formats import percent, with_interval
from icl_bench.store.result_files import read_result, read_run, stored_paths
from icl_bench.store.results import CellResult, by_run

_NAMED_QUERIES = 50


def baseline_faults(folder: Path, results: Sequence[CellResult]) -> Iterator[str]:
    """Each run is compared with the saved run that has the same name or, if only one is saved, with that one."""
    baseline = by_run(read_run(folder) or map(read_result, stored_paths(folder)))
    if not baseline:
        yield f"--icl-baseline {folder} holds no reports. Give a copy of a reports folder."
        return
    if not results:
        yield "Nothing was scored, so nothing could be compared with the baseline."
    for name, cells in by_run(results).items():
        saved = baseline.get(name) or (next(iter(baseline.values())) if len(baseline) == 1 else [])
        comparisons = compare(list(map(OutcomeTable, saved)), list(map(OutcomeTable, cells)), corrected=True)
        if not comparisons:
            yield f"The baseline shares no queries with {name}. Point --icl-baseline at one run's folder."
        yield from (f"{name}, {_on_drop(one)}" for one in comparisons if one.change.high < 0)


def _on_drop(drop: Comparison) -> str:
    worse = ", ".join(drop.lost[:_NAMED_QUERIES])
    if len(drop.lost) > _NAMED_QUERIES:
        worse += f" and {len(drop.lost) - _NAMED_QUERIES} more"
    return (
        f"{drop.dataset}, {drop.strategy}: {drop.metric} fell from {percent(drop.before)}% to "
        f"{percent(drop.after)}%, by {with_interval(drop.change, signed=True)} points. "
        f"Queries that got better: {len(drop.won)}. Queries that got worse: {worse}."
    )
