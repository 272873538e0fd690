"""The explorer: the whole report as one HTML file that holds its data, its figures, its style and its script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.analysis.summary import Summary
from icl_bench.reporting import tables
from icl_bench.reporting.explorer.search import search_views
from icl_bench.reporting.explorer.study import study_views
from icl_bench.reporting.explorer.views import View, templates
from icl_bench.reporting.search.decision import headline
from icl_bench.runner.cell import Cell
from icl_bench.store.results import CellKey, CellResult
from icl_bench.store.searches import SearchResult

# They become one module, in which each uses those before it.
_SCRIPTS = ("elements", "address", "sheet", "filters", "grid", "detail", "browser", "main")


def explorer_html(results: Sequence[tuple[CellResult | SearchResult, Cell]]) -> str:
    """The page opens on the first search's decision or, with no search, on the first study."""
    cells: dict[CellKey, list[View]] = {}
    searches, studies = [], []
    for result, cell in sorted(results, key=lambda each: isinstance(each[0], CellResult)):
        views = cells.setdefault(result.info.key, [])
        if isinstance(result, CellResult):
            studies.append(Summary(result))
            views += study_views(studies[-1], result, cell)
        else:
            searches.append(SearchSummary(result))
            views += search_views(searches[-1], cell)
    overview = templates.get_template("overview.html.jinja").render(
        searches=searches, studies=studies, headline=headline, tables=tables
    )
    return _page(cells, View("overview", "All results", page=overview))


def _page(cells: Mapping[CellKey, Sequence[View]], overview: View) -> str:
    views: dict[str, View] = {}  # by the id of the element that holds each
    index = []
    for number, (key, own_views) in enumerate(cells.items()):
        by_id = {f"{view.name}-{number}": view for view in own_views}
        if len(cells) > 1:
            by_id[overview.name] = overview
        views |= by_id
        tabs = [{"name": view.name, "title": view.title, "id": element} for element, view in by_id.items()]
        index.append({"model": key.run, "dataset": key.dataset, "strategy": key.strategy, "views": tabs})
    style, script = _source("style.css"), "\n".join(_source(f"scripts/{name}.js") for name in _SCRIPTS)
    return templates.get_template("page.html.jinja").render(
        views=views, index=index, style=style, style_hash=_hash(style), script=script, script_hash=_hash(script)
    )


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
