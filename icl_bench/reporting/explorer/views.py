"""The two kinds of view, and what links to them."""

from base64 import b64encode
from typing import Any, NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from icl_bench.reporting import terms
from icl_bench.store.results import CellKey


class View(NamedTuple):
    """One tab of one cell: a page to read, or a sheet of queries to browse."""

    name: str  # in the address
    title: str
    page: str = ""  # HTML
    sheet: dict[str, Any] | None = None  # as scripts/sheet.js reads it


def _address(key: CellKey, view: str, **place: str) -> str:
    """In the form of scripts/address.js."""
    return "#" + urlencode({"model": key.run, "dataset": key.dataset, "strategy": key.strategy, "view": view, **place})


def _image_source(svg: str) -> str:
    """As an image, an SVG can run no script and load nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


templates = Environment(
    loader=PackageLoader("icl_bench.reporting.explorer"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
templates.globals.update(terms=terms)
templates.filters.update(address=_address, image_source=_image_source)
