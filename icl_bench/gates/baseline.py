"""--icl-baseline: accuracy must not be significantly below that in saved reports."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icl_bench.analysis.comparison import Comparison, compare
from icl_bench.reporting.comparisons import comparison_table
from icl_bench.reporting.formats import percent, with_interval
from icl_bench.store.results import CellResult
from icl_bench.store.searches import SearchResult, read_all_of_run

_NAMED_QUERIES = 50


class BaselineCheck(NamedTuple):
    faults: list[str]
    lines: list[str]  # the picked prompts and their costs, beside the saved ones


def check_baseline(folder: Path, results: Sequence[CellResult | SearchResult]) -> BaselineCheck:
    """Each run is compared with the saved run that has the same name or, if only one is saved, with that one."""
    saved_runs = filter(None, map(read_all_of_run, [folder, *sorted(folder.glob("*/"))]))
    baseline = {run[0].info.key.run: run for run in saved_runs}
    if not baseline:
        return BaselineCheck([f"--icl-baseline {folder} holds no reports. Give a copy of a reports folder."], [])
    if not results:
        return BaselineCheck(["Nothing was scored, so nothing could be compared with the baseline."], [])
    check = BaselineCheck([], [])
    for name in sorted({result.info.key.run for result in results}):
        saved = baseline.get(name) or (next(iter(baseline.values())) if len(baseline) == 1 else [])
        comparisons = compare(saved, [result for result in results if result.info.key.run == name], corrected=True)
        if not comparisons:
            check.faults.append(
                f"The baseline shares no queries with {name}. Point --icl-baseline at one run's folder."
            )
        check.faults.extend(f"{name}, {_on_drop(one)}" for one in comparisons if one.change.high < 0)
        if picks := [one for one in comparisons if one.cost_before or one.cost_after]:
            check.lines.append(f"The picks of {name} (B) beside the baseline's (A):\n{comparison_table(picks)}\n")
    return check


def _on_drop(drop: Comparison) -> str:
    worse = ", ".join(drop.lost[:_NAMED_QUERIES])
    if len(drop.lost) > _NAMED_QUERIES:
        worse += f" and {len(drop.lost) - _NAMED_QUERIES} more"
    return (
        f"{drop.dataset}, {drop.strategy}: {drop.metric} fell from {percent(drop.before)}% to "
        f"{percent(drop.after)}%, by {with_interval(drop.change, signed=True)} points. "
        f"Queries that got better: {len(drop.won)}. Queries that got worse: {worse}."
    )
