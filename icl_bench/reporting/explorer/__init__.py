"""The explorer: the whole report as one HTML file that holds its data, its figures, its style and its script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from icl_bench.reporting.pages import renderer
from icl_bench.store.results import CellKey

# They become one module, in which each uses those before it.
_SCRIPTS = ("elements", "address", "cells", "notice", "saving", "sheet", "filters", "grid", "detail", "browser", "main")


class View(NamedTuple):
    """One tab of one cell: a page to read, or a sheet of queries to browse."""

    name: str  # in the address
    title: str
    page: str = ""  # HTML
    sheet: dict[str, Any] | None = None  # as scripts/sheet.js reads it
    aliases: Sequence[str] = ()  # other names that lead to it
    shared: dict[str, Any] | None = None  # the texts that its sheet has in common with others of the cell
    has_tab: bool = True  # or else only while it is open


class PromptFile(NamedTuple):
    name: str
    title: str
    text: str


class Offer(NamedTuple):
    """The prompt to ship, to copy or download, and the command that prints it."""

    command: str
    files: Sequence[PromptFile]


def explorer_html(cells: Mapping[CellKey, Sequence[View]], **of_overview: object) -> str:
    """The page opens on the first view of the first cell."""
    render = renderer("icl_bench.reporting")
    overview = View("overview", "All results", page=render("overview.html", **of_overview))
    views: dict[str, View] = {}  # by the id of the element that holds each
    index, shared = [], dict[str, object]()
    for number, (key, own_views) in enumerate(cells.items()):
        by_id = {f"{view.name}-{number}": view for view in own_views}
        if len(cells) > 1:
            by_id[overview.name] = overview
        views |= by_id
        shared |= {f"shared-{number}": view.shared for view in own_views if view.shared}
        tabs = [
            {"name": view.name, "names": [view.name, *view.aliases], "title": view.title, "id": element}
            | ({"shared": f"shared-{number}"} if view.shared else {})
            | ({} if view.has_tab else {"isHidden": True})
            for element, view in by_id.items()
        ]
        index.append({"model": key.run, "dataset": key.dataset, "strategy": key.strategy, "views": tabs})
    style, script = _source("style.css"), "\n".join(_source(f"scripts/{name}.js") for name in _SCRIPTS)
    return render("explorer.html", views=views, shared=shared, index=index, style=style, script=script, hash=_hash)


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
