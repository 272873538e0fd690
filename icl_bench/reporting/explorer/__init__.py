"""The explorer: one HTML file that holds its data, its style and its script."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from icl_bench.reporting.explorer.data import cell_data
from icl_bench.runner.cell import Cell
from icl_bench.store.results import CellResult

_SCRIPTS = ("cell.js", "elements.js", "detail.js", "grid.js", "main.js")  # one module: each uses those before it


def explorer_html(cells: Sequence[tuple[CellResult, Cell]]) -> str:
    """Each result must hold its matrix."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["csp_hash"] = _csp_hash
    return environment.from_string(_source("page.html.jinja")).render(
        style=_source("style.css"),
        script="\n".join(map(_source, _SCRIPTS)),
        keys=[result.info.key for result, _ in cells],
        cells=(cell_data(result, cell) for result, cell in cells),
    )


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _csp_hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
