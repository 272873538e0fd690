"""A run's searches meet the stored ones."""

from collections.abc import Callable, Iterable
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.runner.searching.replay import OutdatedSearchError, SearchReplay
from icl_bench.store.results import CellKey
from icl_bench.store.searches import SearchResult, read_search, search_description_path, stored_search_paths


def updated_searches(
    reports: Path, fresh: Iterable[SearchResult], reopen: Callable[[CellKey], SearchReplay]
) -> list[SearchResult]:
    """All that the reports should hold. A search is small, so a stored one that did not run is simply replayed."""
    results = {reports / search_description_path(reports, result.info.key): result for result in fresh}
    for path in stored_search_paths(reports):
        if path not in results:
            stored = read_search(path)
            try:
                results[path] = reopen(stored.info.key).result
            except OutdatedSearchError:
                continue
            except BenchError:
                results[path] = stored  # without its task or its recording, nothing shows that it has changed
    return sorted(results.values(), key=lambda result: result.info.key)
