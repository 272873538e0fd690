"""The placeholders in a user's wording: {name}, and the Jinja of a message that holds a loop."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING

from icl_bench.core import BenchError
from icl_bench.runtime import PLACEHOLDER, fill

if TYPE_CHECKING:
    from jinja2 import Environment, Template

_JINJA_TAG_OR_PLACEHOLDER = re.compile(rf"\{{\{{.*?\}}\}}|\{{%.*?%\}}|{PLACEHOLDER.pattern}", re.DOTALL)

Values = Mapping[str, str]


def is_jinja(text: str) -> bool:
    return "{%" in text


def render(text: str, values: Values, demos: Sequence[Values] = ()) -> str:
    """A message of a prompt file, with its placeholders filled and its loop run."""
    if not is_jinja(text):
        return fill(text, values)
    rows = [SimpleNamespace(**demo) for demo in demos]
    try:
        return _compiled(text, tuple(values)).render({**values, "demos": rows, "_values": values})
    except Exception as error:  # the user's template can raise anything
        cause = str(error).replace("'types.SimpleNamespace object' has no attribute", "a demo has no column")
        raise BenchError(f"The Jinja in the prompt file fails: {cause}. Mend it.") from None


def jinja_names(text: str) -> tuple[list[str], list[str]]:
    """The variables that a Jinja text reads, and the fields that it reads of anything."""
    from jinja2 import meta, nodes

    tree = _environment().parse(text)
    undeclared = meta.find_undeclared_variables(tree)
    variables = [node.name for node in tree.find_all(nodes.Name) if node.name in undeclared]
    fields = [node.attr for node in tree.find_all(nodes.Getattr)]
    fields += [str(node.arg.value) for node in tree.find_all(nodes.Getitem) if isinstance(node.arg, nodes.Const)]
    return variables, fields


@cache
def _environment() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)


@cache
def _compiled(text: str, names: tuple[str, ...]) -> "Template":
    def as_jinja(match: re.Match[str]) -> str:
        return f"{{{{ _values[{match[1]!r}] }}}}" if match[1] in names else match[0]

    return _environment().from_string(_JINJA_TAG_OR_PLACEHOLDER.sub(as_jinja, text))
