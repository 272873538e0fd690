"""Stored results -> the explorer's page, with the prompts that it offers."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from icl_bench.api.folder import StudyFolder
from icl_bench.api.shipping import Wish, prompt_text, prompt_to_ship
from icl_bench.api.stored import Names
from icl_bench.core import BenchError
from icl_bench.engine.cell import Cell
from icl_bench.reporting.explorer import Offer, PromptFile, View, explorer_html
from icl_bench.search.report.explorer import search_views
from icl_bench.search.report.words import full_prompt_command, headline
from icl_bench.search.result import SearchResult
from icl_bench.search.serving import Served
from icl_bench.store.results import CellKey
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report.explorer import study_views
from icl_bench.study.report.tables import plain_headline
from icl_bench.study.result import StudyResult

_LONGEST_FILE = 500_000  # characters; for a longer one, the page gives only the command


def explorer_page(results: Sequence[tuple[StudyResult | SearchResult, Cell]], folder: StudyFolder | None = None) -> str:
    """It opens on the first search's decision or, with no search, on the first study. The folder gives the prompts."""
    searches = [(result, cell) for result, cell in results if isinstance(result, SearchResult)]
    studies = [(Summary(result), cell) for result, cell in results if isinstance(result, StudyResult)]
    views: dict[CellKey, list[View]] = defaultdict(list)
    for search, cell in searches:
        views[search.info.key] += search_views(search, cell, _recommended(folder, search) if folder else None)
    by_run: dict[str, list[Summary]] = defaultdict(list)
    for summary, cell in studies:
        is_searched = summary.info.key in views  # `icl-bench prompt` then goes by the search
        offer = _advised(folder, summary) if folder and not is_searched else None
        views[summary.info.key] += study_views(summary, cell, offer)
        by_run[summary.info.key.run].append(summary)
    return explorer_html(
        views,
        decisions=[(search.info, headline(search)) for search, _ in searches],
        studies=[([one.info.key for one in own], plain_headline(own)) for own in by_run.values()],
    )


def _recommended(folder: StudyFolder, search: SearchResult) -> Offer | None:
    pick = search.recommended
    return _offer(folder, search.info.key, Wish(pick.pick), full_prompt_command(search)) if pick else None


def _advised(folder: StudyFolder, study: Summary) -> Offer | None:
    key = study.info.key
    command = shlex.join(["icl-bench", "prompt", key.dataset, "--model", key.run, "--strategy", key.strategy])
    return _offer(folder, key, Wish(), command) if study.advice and study.advice.confirmed else None


def _offer(folder: StudyFolder, key: CellKey, wish: Wish, command: str) -> Offer | None:
    with suppress(BenchError):  # the command says why there is none
        return Offer(command, list(_files(prompt_to_ship(folder, Names(*key), wish).served)))
    return None


def _files(served: Served) -> Iterator[PromptFile]:
    demos = served.recipe.demos
    does = "holds the rows and finds each question's demos" if demos.k else "builds the whole request"
    files = [
        ("prompt.py", "python", f"A Python file that {does}"),
        ("prompt.mjs", "javascript", f"A JavaScript module that {does}"),
    ]
    if not demos.k:
        files.insert(0, ("prompt.json", "json", "The prompt as JSON, with a placeholder for each input"))
    else:
        is_large = demos.selector == "embedding" or sum(len(row.question) for row in demos.pool) > _LONGEST_FILE / 3
        about = "The prompt for one sample query, as JSON. Other questions get other demos."
        files = [*([] if is_large else files), ("sample.json", "json", about)]
    for name, form, title in files:
        with suppress(BenchError):  # not every prompt can be exported
            if len(text := prompt_text(served, form)) <= _LONGEST_FILE or form == "json":
                yield PromptFile(name, title, text)
