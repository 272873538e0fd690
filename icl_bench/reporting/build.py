"""The reports folder: what it should hold, and bringing it there or telling the difference."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from filelock import FileLock

from icl_bench.analysis.summary import Summary
from icl_bench.core.errors import BenchError
from icl_bench.reporting import pages
from icl_bench.reporting.figures import Figure, figures_of
from icl_bench.store.result_files import files_of, report_folder_name
from icl_bench.store.results import CellResult, by_run

_DIFF_LINES = 20


def _on_disk(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def reports_lock(folder: Path) -> FileLock:
    """Keeps two runs that end together from each leaving out the other's cells."""
    return FileLock(folder / ".reports.lock")


class Reports:
    def __init__(self, folder: Path, results: Iterable[CellResult]) -> None:
        self.folder = folder
        self.texts: dict[Path, str] = {}
        self._figures: dict[Path, Figure] = {}
        self.runs: dict[str, list[Summary]] = {}
        self._run_folders: dict[str, str] = {}
        for name, cells in by_run(results).items():
            run_folder = self._run_folders[name] = report_folder_name(folder, name)
            if any(cell.info.settings != cells[0].info.settings for cell in cells):
                raise BenchError(f"{folder / run_folder} holds outcomes from other settings. Delete it, and replay.")
            summaries = self.runs[name] = [Summary(cell) for cell in cells]
            figures = figures_of(summaries)
            self._figures |= {Path(run_folder, "figures", file): one for file, one in figures.items()}
            for cell in cells:
                self.texts |= files_of(folder, cell)
            self.texts |= pages.run_pages(run_folder, summaries, figures)
        self.texts |= pages.index_page(self.runs, self._run_folders)

    def _stale_figures(self) -> dict[Path, Figure]:
        return {path: one for path, one in self._figures.items() if one.digest not in _on_disk(self.folder / path)}

    def _figures_without_data(self) -> list[Path]:
        drawn = (path for name in self._run_folders.values() for path in (self.folder / name).glob("figures/*.svg"))
        return sorted({path.relative_to(self.folder) for path in drawn} - self._figures.keys())

    def write(self) -> None:
        for path in self._figures_without_data():
            (self.folder / path).unlink()
        for path, text in self.texts.items():
            if _on_disk(self.folder / path) != text:
                _replace(self.folder / path, text)
        for path, figure in self._stale_figures().items():
            _replace(self.folder / path, figure.draw())

    def differences(self) -> Iterator[str]:
        for path, text in self.texts.items():
            if not (self.folder / path).is_file():
                yield f"{path} is missing"
            elif (found := _on_disk(self.folder / path)) != text:
                yield _first_difference(path, found.splitlines(), text.splitlines())
        yield from (f"{path} is missing, or drawn from other data" for path in self._stale_figures())
        yield from (f"{path} has no data any more" for path in self._figures_without_data())


def _first_difference(path: Path, found: list[str], wanted: list[str]) -> str:
    # difflib is quadratic, so it sees only the lines around the first change.
    same = next((n for n, pair in enumerate(zip(found, wanted, strict=False)) if pair[0] != pair[1]), None)
    start = min(len(found), len(wanted)) if same is None else same
    window = slice(start, start + 10 * _DIFF_LINES)
    lines = islice(unified_diff(found[window], wanted[window], n=0, lineterm=""), 2, None)
    changes = islice((line for line in lines if not line.startswith("@@")), _DIFF_LINES)
    return "\n".join([f"{path} differs from line {start + 1} (- on disk, + replay):", *changes])


def _replace(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, "utf-8", newline="\n")
    draft.replace(path)
