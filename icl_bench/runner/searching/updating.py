"""A run's searches meet the stored ones."""

from collections.abc import Callable, Iterable
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.runner.searching.replay import OutdatedSearchError, SearchReplay
from icl_bench.store.results import CellKey
from icl_bench.store.searches import SearchResult, read_search, search_description_path, stored_search_paths


def updated_searches(
    reports: Path,
    fresh: Iterable[SearchResult],
    recorded: Iterable[CellKey],
    reopen: Callable[[CellKey], SearchReplay],
) -> tuple[list[SearchResult], list[CellKey]]:
    """All that the reports should hold, and the searches that they leave out because the task has changed.

    A search is small, so one that did not run is simply replayed.
    """
    results, outdated = {result.info.key: result for result in fresh}, []
    written_anew = {reports / search_description_path(reports, key) for key in results}
    others = (read_search(path) for path in stored_search_paths(reports) if path not in written_anew)
    stored = {result.info.key: result for result in others}
    for key in sorted({*stored, *recorded} - results.keys()):
        try:
            result = reopen(key).result
        except OutdatedSearchError:
            outdated.append(key)
        except BenchError:
            if key in stored:  # without its task or its recording, nothing shows that it has changed
                results[key] = stored[key]
        else:
            if key in stored:
                results[key] = result
    return [results[key] for key in sorted(results)], outdated
