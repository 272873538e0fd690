"""The results in a reports folder, and the cells that gave them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from icl_bench.api.folder import StudyFolder, is_study
from icl_bench.core import BenchError, unknown_name
from icl_bench.engine.cell import Cell
from icl_bench.search.result import SearchResult
from icl_bench.search.run import run_search
from icl_bench.store.results import report_folder_name
from icl_bench.study.result import StudyResult

WHERE_TO_RUN = "Run the command in the folder that `icl-bench tune` or `init` made, or name that with --study DIR."


class Names(NamedTuple):
    """Which results are meant. None stands for any."""

    run: str | None = None
    dataset: str | None = None
    strategy: str | None = None


def stored_paths(reports: Path, run: str = "*") -> list[Path]:
    return StudyResult.stored_in(reports, run) + SearchResult.stored_in(reports, run)


def _read(path: Path) -> StudyResult | SearchResult:
    return SearchResult.read(path) if path.parts[-3] == SearchResult.FOLDER else StudyResult.read(path)


def results_in(run_folder: Path) -> list[StudyResult | SearchResult]:
    return list(map(_read, stored_paths(run_folder, ".")))


def stored_results(reports: Path, names: Names) -> list[StudyResult | SearchResult]:
    """A name that none of them has is an error."""
    if not (paths := stored_paths(reports)):
        fix = "Run `pytest benchmarks` first, or give --reports DIR." if is_study(reports.parent) else WHERE_TO_RUN
        raise BenchError(f"{reports} holds no outcomes. {fix}")
    run = names.run and report_folder_name(reports, names.run)
    for what, wanted, level in (("model", run, -4), ("dataset", names.dataset, -2), ("strategy", names.strategy, -1)):
        found = {path: path.with_suffix("").parts[level] for path in paths}
        if wanted and wanted not in found.values():
            raise unknown_name(what, wanted, sorted(set(found.values())))
        paths = [path for path, name in found.items() if not wanted or name == wanted]
    return list(map(_read, paths))


def need_one(what: str, how: str, names: Iterable[str]) -> None:
    if len(distinct := sorted(set(names))) > 1:
        raise BenchError(f"Choose one {what} with {how}: {', '.join(distinct)}.")


def reopened(folder: StudyFolder, result: StudyResult | SearchResult) -> tuple[StudyResult | SearchResult, Cell]:
    """A stored result and the cell that gave it. A search is replayed, which adds what earlier releases left out."""
    if isinstance(result, StudyResult):
        cell = folder.reopen(result.info).cell
        is_same = cell.info.task_digest == result.info.task_digest
    else:  # its trials also name pool rows and unlabelled rows, which no digest covers
        cell = folder.cell(folder.spec_of(result.info.key, search=True))
        stored, result = result, run_search(cell)
        is_same = (result.facts, result.outcomes) == (stored.facts, stored.outcomes)
    if not is_same:
        raise BenchError(f"{result.info.dataset} has changed since the reports were written. Run `pytest benchmarks`.")
    return result, cell


def cell_behind(folder: StudyFolder, result: StudyResult | SearchResult) -> Cell:
    """With its questions and replies."""
    return reopened(folder, result)[1]
