"""A cell has one result. This says when a recording will replace it, and keeps the one that it replaces."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from icl_bench.core import BenchError, content_id
from icl_bench.engine.options import TASK_OPTIONS, flag_of
from icl_bench.engine.spec import CellSpec
from icl_bench.reporting.formats import listed
from icl_bench.store.results import CellKey, CellResult

_FOLDER = "earlier"


class Kept(NamedTuple):
    """A result that gives way to another."""

    key: CellKey
    folder: Path  # from the reports folder; it is laid out like a run's, so `compare` reads it
    files: Mapping[Path, str]


def to_keep(reports: Path, kind: type[CellResult], results: Mapping[CellKey, CellResult]) -> Iterator[Kept]:
    """The stored results of this kind that the given ones do not go on from."""
    for path in kind.stored_in(reports):
        with suppress(BenchError):  # a damaged one holds nothing to keep
            stored = kind.read(path)
            if (successor := results.get(stored.info.key)) is None or not successor.continues(stored):
                yield _copy_of(stored.info.key, path, reports)


def _copy_of(key: CellKey, description: Path, reports: Path) -> Kept:
    run_folder, paths = description.parents[2], map(description.with_suffix, (".json", ".csv", ".md"))
    texts = {path.relative_to(run_folder): path.read_text("utf-8") for path in paths if path.is_file()}
    name = f"{description.parent.name}-{content_id(description.read_text('utf-8'))[:6]}"
    folder = run_folder.relative_to(reports) / _FOLDER / name
    return Kept(key, folder, {folder / path: text for path, text in texts.items()})


def on_kept(kept: Kept, folder: str) -> str:
    return (
        f"{', '.join(kept.key)}: the result from before was of another prompt or another search, and is kept in "
        f"{folder}. To set it beside a new one: {shlex.join(['icl-bench', 'compare', folder, kept.key.run])}"
    )


def on_other_flags(spec: CellSpec) -> Iterator[str]:
    """Before any call, if the cell was last recorded with other task flags."""
    entry = spec.entry
    recorded = [line.task for line in spec.run.lines if (line.key, line.search) == (entry.key, entry.search)]
    before, now = recorded[-1] if recorded else None, entry.task
    if before and now and (changed := [name for name in TASK_OPTIONS if before.get(name) != now.get(name)]):
        yield (
            f"The recorded {'search' if entry.search else 'study'} on {entry.dataset} had {_flags(before, changed)}, "
            f"and this one has {_flags(now, changed)}. To go on with that one, give its flags again. If this one takes "
            f"its place, its result is kept under {_FOLDER}/ in the run's reports."
        )


def _flags(task: Mapping[str, Any], names: list[str]) -> str:
    return listed([f"{flag_of(name)} {task[name]!r}" if name in task else f"no {flag_of(name)}" for name in names])
