"""Templates -> Markdown and HTML. Each job has a `templates` folder, and shares the parts in this package's."""

import json
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape

from icl_bench.llm.prices import describe_prices
from icl_bench.reporting import terms
from icl_bench.reporting.formats import markdown_code, markdown_table, markdown_text
from icl_bench.store.results import CellKey


def renderer(package: str, **helpers: object) -> Callable[..., str]:
    """A function from a template's name and its values to the text."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("icl_bench.reporting")]),
        autoescape=select_autoescape(["html.jinja"]),
        undefined=StrictUndefined,
        optimized=False,  # most templates are rendered once, so that would cost more than it saves
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals.update(helpers, terms=terms)
    templates.filters.update(
        address=address,
        code=markdown_code,
        described=describe_prices,
        image_source=_image_source,
        json=partial(json.dumps, sort_keys=True, ensure_ascii=False),
        table=markdown_table,
        text=markdown_text,
    )
    return lambda name, **values: templates.get_template(f"{name}.jinja").render(values)


def address(key: CellKey, view: str, **place: str) -> str:
    """In the explorer, in the form of its scripts/address.js."""
    return "#" + urlencode({"model": key.run, "dataset": key.dataset, "strategy": key.strategy, "view": view, **place})


def _image_source(svg: str) -> str:
    """As an image, an SVG can run no script and load nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
