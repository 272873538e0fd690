"""The reports folder: what it should hold, and bringing it there or telling the difference."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from filelock import FileLock

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.analysis.summary import Summary
from icl_bench.core import BenchError
from icl_bench.reporting import pages
from icl_bench.reporting.figures import Figure, drawable, figures_of
from icl_bench.reporting.search.chart import search_chart
from icl_bench.store.result_files import files_of, report_folder_name
from icl_bench.store.results import CellKey, CellResult, by_run
from icl_bench.store.searches import SearchResult, search_files, stored_search_paths

_DIFF_LINES = 20
_OF_SEARCHES = ("searches/*/*.json", "searches/*/*.csv", "decisions.csv", "recommendation.md", "figures/search.svg")


def _on_disk(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def reports_lock(folder: Path) -> FileLock:
    """Keeps two runs that end together from each leaving out the other's cells."""
    return FileLock(folder / ".reports.lock")


class Reports:
    def __init__(
        self,
        folder: Path,
        results: Iterable[CellResult],
        searches: Iterable[SearchResult] = (),
        outdated_searches: Sequence[CellKey] = (),
    ) -> None:
        self.folder, self.outdated_searches = folder, outdated_searches
        self.texts: dict[Path, str] = {}
        self._figures: dict[Path, Figure] = {}
        self.runs: dict[str, list[Summary]] = {}
        for name, cells in by_run(results).items():
            self.runs[name] = [Summary(cell) for cell in cells]
            for cell in cells:
                self.texts |= files_of(folder, cell)
        self.searches: list[SearchSummary] = []
        for search in searches:
            self.searches.append(SearchSummary(search))
            self.texts |= search_files(folder, search)
        names = sorted({*self.runs, *(search.info.key.run for search in self.searches)})
        self._run_folders = {name: report_folder_name(folder, name) for name in names}
        for name in names:
            self._add_pages(name)
        self.texts |= pages.index_page(self.runs, self.searches, outdated_searches, self._run_folders)

    def _add_pages(self, run: str) -> None:
        folder, cells = self._run_folders[run], self.runs.get(run, [])
        searches = [search for search in self.searches if search.info.key.run == run]
        first, *others = (*(cell.info for cell in cells), *(search.info for search in searches))
        if any(info.settings != first.settings for info in others):
            raise BenchError(f"{self.folder / folder} holds outcomes from other settings. Delete it, and replay.")
        figures = (figures_of(cells) if cells else {}) | drawable({"search.svg": search_chart(searches)})
        self._figures |= {Path(folder, "figures", file): figure for file, figure in figures.items()}
        self.texts |= pages.run_pages(folder, first.settings, cells, searches, figures)

    def _stale_figures(self) -> dict[Path, Figure]:
        return {path: one for path, one in self._figures.items() if one.digest not in _on_disk(self.folder / path)}

    def _files_without_data(self) -> list[Path]:
        """Figures and searches that were once written, and are no longer among the results."""
        searched = {path.parents[2].name for path in stored_search_paths(self.folder)}
        found = [path for name in self._run_folders.values() for path in (self.folder / name).glob("figures/*.svg")]
        found += [path for name in searched for files in _OF_SEARCHES for path in (self.folder / name).glob(files)]
        return sorted({path.relative_to(self.folder) for path in found} - self._figures.keys() - self.texts.keys())

    def write(self) -> None:
        for path in self._files_without_data():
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
        yield from (f"{path} has no data any more" for path in self._files_without_data())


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
