"""A run's results meet the stored ones, so that the reports never hold figures from different worlds."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.runner.replay import Replay
from icl_bench.store import format_1
from icl_bench.store.result_files import description_path, read_result, stored_paths
from icl_bench.store.results import CellInfo, CellResult

# Opens the cell that gave a stored result, as the task and the grading now stand.
Reopen = Callable[[CellInfo], Replay]


def updated_results(reports: Path, fresh: Iterable[CellResult], reopen: Reopen) -> list[CellResult]:
    """All that the reports should hold after a run."""
    results = {reports / description_path(reports, result.info.key): result for result in fresh}
    for path in stored_paths(reports):
        new = results.get(path)
        try:
            old = read_result(path)
        except BenchError:
            if new is None or new.missing_arms:
                raise
            continue  # a complete result needs nothing from the stored one, so it mends a damaged file
        results[path] = _combined(old, new, reopen) if new else still_true(old, reopen, trust_same_task=True)
    return list(results.values())


def _combined(old: CellResult, new: CellResult, reopen: Reopen) -> CellResult:
    """Sets of queries never mix."""
    if new.info.queries >= old.info.queries and new.rows.keys() >= {*old.info.arms, *new.info.arms}:
        return new
    old = still_true(old, reopen)
    if _world(old.info) == _world(new.info):
        rows = old.rows | new.rows
        fuller, other = (old, new) if len(old.info.groups) > len(new.info.groups) else (new, old)
        arms = tuple(dict.fromkeys([*fuller.info.arms, *other.info.arms]))
        outdated = old.info.outdated and len(rows) < len(arms)
        info = replace(new.info, groups=fuller.info.groups, arms=arms, outdated=outdated)
        return CellResult(info, rows, old.tallies | new.tallies)
    if old.info.outdated or _world(replace(old.info, queries=0)) != _world(replace(new.info, queries=0)):
        return replace(new, info=replace(new.info, outdated=bool(new.missing_arms)))
    return old if new.info.queries < old.info.queries or (new.missing_arms and not old.missing_arms) else new


def _world(info: CellInfo) -> object:
    return info.settings, info.task_digest, info.grading, info.pass_score, info.queries


def still_true(old: CellResult, reopen: Reopen, *, trust_same_task: bool = False) -> CellResult:
    """A stored result without the arms that replay would now score otherwise."""
    try:
        replay = reopen(old.info)
        now = replay.cell.info
    except BenchError:
        return old  # without its task or its recording, nothing shows that it has changed
    has_changed = _world(now) != _world(old.info)
    # A user's grader can change without a trace, so only replay can vouch for its scores.
    if trust_same_task and not has_changed and now.grading == format_1.GRADING:
        return old
    catalog = replay.spec.catalog
    names = [name for name in dict.fromkeys(arm.experiment for arm in old.info.arms) if name in catalog]
    arms = tuple(arm for name in names for arm in catalog[name].arms(now.demos))
    stored = [arm for arm in arms if arm in old.rows]
    again = CellResult(now, {})
    for arm in stored:
        with suppress(BenchError):  # a reply is missing
            again.rows.update(replay.result([arm]).rows)
    kept = {arm: rows for arm, rows in again.rows.items() if list(again.outcomes([arm])) == list(old.outcomes([arm]))}
    if not has_changed and len(kept) == len(again.rows):
        return CellResult(replace(old.info, arms=arms), {arm: old.rows[arm] for arm in stored}, old.tallies)
    outdated = old.info.outdated or len(kept) < len(stored)
    return CellResult(
        replace(now, groups=old.info.groups, arms=arms, outdated=outdated), kept, replay.result(kept).tallies
    )
