"""Refuses a compiled pick that would build another request than the product does."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from jinja2 import meta, nodes

from icl_bench.core import Prompt, Row
from icl_bench.engine.requests import Requests
from icl_bench.search.export.carried.filling import request_body
from icl_bench.search.export.carried.inputs import Query
from icl_bench.search.export.compiling import Data, not_exportable
from icl_bench.search.serving import Served
from icl_bench.tasks.messages import with_texts
from icl_bench.tasks.placeholders import environment, is_jinja, split_header

CHANGES_INPUTS = "does more with its inputs or retrieved demos than insert them"
_PROBES = ("Plain text", "", " \n", ' "It\'s" <b>&\\n {question} {{ x }} \u00c9\r\n\n\u4e2d\t ', "long " * 2000)


def check_jinja(prompt: Prompt) -> None:
    """No probe would find a condition such as `language == "fr"`, so the template itself is read."""

    def check(text: str) -> str:
        if is_jinja(text):
            language, source, typed = split_header(text)
            if language == "mustache" or typed:
                raise not_exportable(CHANGES_INPUTS)
            tree = environment().parse(source)
            inputs = meta.find_undeclared_variables(tree) & {*prompt.inputs, "question", "choices"}
            if any(name.name in inputs for name in _computed_with(tree)):
                raise not_exportable(CHANGES_INPUTS)
        return text

    prefill = [prompt.reply.prefill] if prompt.reply and prompt.reply.prefill else []
    for message in (*prompt.chat.opening, *prompt.chat.closing, *prefill) if prompt.chat else ():
        with_texts(message, check)


def _computed_with(node: nodes.Node) -> Iterator[nodes.Name]:
    """The variables that are not merely printed, trimmed and printed, or tested for being empty."""
    if isinstance(node, nodes.Expr | nodes.FilterBlock | nodes.AssignBlock | nodes.Macro | nodes.CallBlock):
        yield from [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)
        return
    for child in node.iter_child_nodes():
        is_printed = isinstance(node, nodes.Output) and _is_inserted(child)
        if not (is_printed or (isinstance(node, nodes.If) and _asks_if_empty(child))):
            yield from _computed_with(child)


def _is_inserted(node: nodes.Node | None) -> bool:
    match node:
        case nodes.Filter(name="trim", args=[], kwargs=[]):
            return isinstance(node.node, nodes.Name)
        case nodes.CondExpr():
            return _asks_if_empty(node.test) and _is_inserted(node.expr1) and _is_inserted(node.expr2)
        case nodes.Or():
            return _asks_if_empty(node)
    return isinstance(node, nodes.Name | nodes.Const | None)


def _asks_if_empty(node: nodes.Node) -> bool:
    if isinstance(node, nodes.And | nodes.Or | nodes.Not):
        return all(map(_asks_if_empty, node.iter_child_nodes()))
    return isinstance(node, nodes.Name | nodes.Const)


def check_requests(served: Served, form: Data, rows: Sequence[Data]) -> None:
    """Each awkward text goes into each input, and each row of the pool is shown once."""
    demos, requests, names = served.recipe.demos, Requests(served.recipe), list(served.recipe.prompt.inputs)
    count = max(int(variant.split()[0]) for variant in form["prompts"])
    plain = Query(dict.fromkeys(names, _PROBES[0]), form["choices"])
    queries = [Query(dict.fromkeys(names, text), {}) for text in _PROBES]
    queries += [plain._replace(columns=plain.columns | {name: text}) for name in names for text in _PROBES]
    queries += [plain] * (len(rows) // (count or 1))
    places = cycle(range(len(rows)))
    for query in queries:
        shown = list(islice(places, count))
        asked = Row("", query.text, "", choices=query.choices or None, columns=query.columns)
        measured = requests.request(asked, [*demos.fixed, *(demos.pool[place] for place in shown)]).body
        try:
            built = request_body(form, query, [rows[place] for place in shown])
        except (LookupError, ValueError):  # the wording has mangled a mark
            built = None
        if json.dumps(built) != json.dumps(measured):
            raise not_exportable(CHANGES_INPUTS)
