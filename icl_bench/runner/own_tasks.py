"""Keeps a user's task as it was recorded: its name, its wording, and the rows that were drawn from it."""

import filecmp
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from icl_bench.core import Drawn
from icl_bench.engine.roles import TaskSource
from icl_bench.runner.options import Options
from icl_bench.store.runs import RecordedCell, Run
from icl_bench.tasks import WORDING, TaskFiles
from icl_bench.tasks.own.rules import FIRST_WORDING


def task_name(queries: Path, options: Options) -> str:
    """The file's stem, unless that names another file's task: then b/test.csv is `b-test`."""
    lines = (line for run in Run.read_all(options.cassettes) for line in run.lines)
    known = [(line.dataset, options.root / line.task["queries"]) for line in lines if line.task]
    known += [(name, task["queries"]) for name, task in options.tasks.items()]
    path = os.path.realpath(queries)
    longer = f"{Path(path).parent.name}-{queries.stem}".lstrip(".")
    for name, file in known:
        if os.path.realpath(file) == path and (name == queries.stem or name.startswith(longer)):
            return name
    # A file that is gone may have been moved here, and a copy is the same task.
    taken = {name for name, file in known if file.is_file() and not _is_copy(queries, file)}
    names = chain([queries.stem, longer], (f"{longer}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _is_copy(one: Path, other: Path) -> bool:
    return one.is_file() and filecmp.cmp(one, other, shallow=False)


def as_recorded(files: TaskFiles, run: Run, search: bool) -> tuple[TaskFiles, Drawn]:
    # The first release had neither the search nor prompt files, so they have no recording to stay true to.
    wording = WORDING if search or files.prompt else _wording_of(files.name, run)
    drawn = _drawn_in(files, search, [run])
    if drawn is None and wording != FIRST_WORDING:
        # Models are compared on the same demos, even if rows were added between their recordings.
        others = Run.read_all(run.folder.parent)
        drawn = _drawn_in(files, search, (other for other in others if other.settings.seed == run.settings.seed))
    return replace(files, wording=wording), drawn or Drawn()


def with_reading(entry: RecordedCell, source: TaskSource, run: Run) -> RecordedCell:
    """The line of the settings file, with all that `as_recorded` will need."""
    if not source.files:
        return entry
    drawn = source.task.drawn
    rows = {"demos": list(drawn.demos)} | ({"pool": list(drawn.pool)} if source.split.has_pool else {})
    return replace(entry, wording=_wording_of(entry.dataset, run), drawn=rows if drawn.demos else None)


def _wording_of(dataset: str, run: Run) -> int:
    if first := next((cell for cell in run.lines if cell.dataset == dataset), None):
        return first.wording or FIRST_WORDING
    # The first release wrote a task's line only once it was recorded in full.
    has_replies = any(name == dataset for name, _ in run.cassettes())
    return FIRST_WORDING if has_replies else WORDING


def _drawn_in(files: TaskFiles, search: bool, runs: Iterable[Run]) -> Drawn | None:
    """The latest draw that was made in the same way. Only the search's has a pool."""
    for run in runs:
        for cell in reversed(run.lines):
            if cell.dataset == files.name and cell.drawn and cell.task:
                same_way = ("pool" in cell.drawn, cell.task.get("demo_count")) == (search, files.demo_count)
                same_origin = not search or ("pool" in cell.task) == bool(files.pool)
                if same_way and same_origin:
                    return Drawn(tuple(cell.drawn["demos"]), tuple(cell.drawn.get("pool", ())))
    return None
