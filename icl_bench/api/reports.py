"""What the reports folder should hold, once a run's results have met the stored ones."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import quote

from filelock import FileLock

from icl_bench.api.earlier import Kept, on_kept, to_keep
from icl_bench.api.folder import StudyFolder
from icl_bench.api.stored import stored_paths
from icl_bench.core import BenchError
from icl_bench.reporting.files import Files, differences, is_our_figure, write_files
from icl_bench.reporting.formats import terminal_text
from icl_bench.reporting.pages import renderer
from icl_bench.search.report import pages as search_pages
from icl_bench.search.report import words
from icl_bench.search.result import SearchResult, updated_searches
from icl_bench.store.results import CellKey, CellResult, report_folder_name
from icl_bench.store.runs import Run
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import findings, openings, tables
from icl_bench.study.report.pages import study_files
from icl_bench.study.result import StudyResult, updated_results

EXPLORER = "explorer.html"


class Reports:
    def __init__(self, folder: StudyFolder, fresh: Sequence[CellResult] = ()) -> None:
        self.folder, runs = folder.options.reports, Run.read_all(folder.options.cassettes)
        studies = updated_results(self.folder, (one for one in fresh if isinstance(one, StudyResult)), folder.reopen)
        self.studies = list(map(Summary, studies))
        self.searches, self.outdated_searches = updated_searches(
            self.folder,
            (one for one in fresh if isinstance(one, SearchResult)),
            (CellKey(run.settings.name, *key) for run in runs for key in run.searches),
            folder.reopen_search,
        )
        self._results: list[CellResult] = [*studies, *self.searches]
        names = sorted({result.info.key.run for result in self._results})
        self._run_folders = {name: report_folder_name(self.folder, name) for name in names}
        self._kept: list[Kept] = []

    @classmethod
    def write(cls, folder: StudyFolder, fresh: Sequence[CellResult] = ()) -> Self:
        target = folder.options.reports
        try:
            # The lock keeps two runs that end together from each leaving out the other's cells.
            with FileLock(target / ".reports.lock"):
                reports = cls(folder, fresh)
                reports._keep_what_is_replaced()
                write_files(target, reports._files, reports._obsolete())
        except OSError as error:
            raise BenchError(f"Could not write the reports to {target}: {error.strerror}. No reply is lost.") from None
        return reports

    def differences(self) -> Iterator[str]:
        return differences(self.folder, self._files, self._obsolete())

    def flags_for(self, search: SearchResult) -> list[str]:
        """What `icl-bench prompt` needs to tell a search from the others on its dataset."""
        key, flags = search.info.key, []
        rivals = [other.info.key for other in self.searches if other.info.dataset == key.dataset]
        if any(rival.run != key.run for rival in rivals):
            flags += ["--model", key.run]
        if any(rival.strategy != key.strategy for rival in rivals):
            flags += ["--strategy", key.strategy]
        return flags

    def outdated_lines(self) -> Iterator[str]:
        for info in (cell.info for cell in self.studies if cell.info.outdated):
            yield (
                f"{', '.join(info.key)}: the task or the grading has changed, so figures from before were taken out "
                "of the reports. `pytest benchmarks` works them out anew."
            )
        yield from map(words.on_outdated, self.outdated_searches)
        yield from self.lines_on_writing()

    def lines_on_writing(self) -> Iterator[str]:
        """On what writing these reports has moved aside or left behind."""
        yield from (terminal_text(on_kept(kept, os.path.relpath(self.folder / kept.folder))) for kept in self._kept)
        if self._explorer_is_behind():
            page = terminal_text(os.path.relpath(self.folder / EXPLORER))
            yield f"{page} is older than these results, and may offer another prompt. Run `icl-bench explore` again."

    def _explorer_is_behind(self) -> bool:
        """A result is written only when it changes, so its time tells."""
        page = self.folder / EXPLORER
        return page.is_file() and any(one.stat().st_mtime > page.stat().st_mtime for one in stored_paths(self.folder))

    def _keep_what_is_replaced(self) -> None:
        self._kept = [
            *to_keep(self.folder, StudyResult, {cell.info.key: cell.result for cell in self.studies}),
            *to_keep(self.folder, SearchResult, {search.info.key: search for search in self.searches}),
        ]
        write_files(self.folder, {path: text for kept in self._kept for path, text in kept.files.items()}, ())

    @cached_property
    def _files(self) -> Files:
        files: Files = {path: text for one in self._results for path, text in one.files(self.folder).items()}
        for run, folder in self._run_folders.items():
            files |= {folder / path: content for path, content in self._files_of(run).items()}
        links = {run: f"{quote(folder)}/" for run, folder in self._run_folders.items()}
        return files | {
            Path("README.md"): _front_page("Reports", self.studies, self.searches, links, self.outdated_searches)
        }

    def _files_of(self, run: str) -> Files:
        first, *others = (result.info.settings for result in self._results if result.info.key.run == run)
        if any(settings != first for settings in others):
            folder = self.folder / self._run_folders[run]
            raise BenchError(f"{folder} holds outcomes from other settings. Delete it, and replay.")
        studies = [cell for cell in self.studies if cell.info.key.run == run]
        searches = [search for search in self.searches if search.info.key.run == run]
        files = (study_files(studies) if studies else {}) | (search_pages.search_files(searches) if searches else {})
        figures = [path.name for path in files]
        page = _front_page(f"How many demos, and which: {run}", studies, searches, {run: ""}, figures=figures)
        return files | {Path("recommendation.md"): page}

    def _obsolete(self) -> list[Path]:
        """Figures and searches that were once written, and are no longer among the results."""
        searched = {path.parents[2] for path in SearchResult.stored_in(self.folder)}
        figures = (path for name in self._run_folders.values() for path in (self.folder / name).glob("figures/*.svg"))
        found = list(filter(is_our_figure, figures))
        for files in (*search_pages.SEARCH_FILES, "recommendation.md"):
            found += [path for folder in searched for path in folder.glob(files)]
        return sorted({path.relative_to(self.folder) for path in found} - self._files.keys())


_render = renderer("icl_bench.api", findings=findings, openings=openings, tables=tables, words=words)


def _front_page(
    title: str,
    studies: Sequence[Summary],
    searches: Sequence[SearchResult],
    links: Mapping[str, str],
    outdated: Sequence[CellKey] = (),
    figures: Sequence[str] = (),
) -> str:
    """The decisions and the advice, with all detail behind links. `links` lead to each run's folder."""
    return _render(
        "front.md",
        title=title,
        cells=studies,
        searches=searches,
        decision=len(searches) == 1 and search_pages.render("decision.md", search=searches[0]),
        search_links=[links[one.info.key.run] + quote(search_pages.page_of(one).as_posix()) for one in searches],
        links=links,
        outdated=outdated,
        figures=figures,
    )
