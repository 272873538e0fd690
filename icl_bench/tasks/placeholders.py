"""The placeholders in a user's wording: {name}, and the Jinja or Mustache of a message that holds logic."""

import ast
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from icl_bench.core import BenchError
from icl_bench.runtime import PLACEHOLDER, fill
from icl_bench.tasks import mustache

if TYPE_CHECKING:
    from jinja2 import Environment, Template

_JINJA_TAG_OR_PLACEHOLDER = re.compile(rf"\{{\{{.*?\}}\}}|\{{%.*?%\}}|{PLACEHOLDER.pattern}", re.DOTALL)
# A message with logic starts with its language, and the columns that it reads as numbers, truth values or lists.
_HEADER = re.compile(r"\{% (jinja|mustache) (\[.*?\]) %\}")

Values = Mapping[str, str]


def is_jinja(text: str) -> bool:
    """Whether it takes more than `fill`. That holds for Mustache too, by its header."""
    return "{%" in text


def with_header(language: str, source: str, typed: Iterable[str] = ()) -> str:
    return f"{{% {language} {json.dumps(list(typed))} %}}{source}"


def split_header(text: str) -> tuple[str, str, list[str]]:
    """The language, the source and the typed columns. The language is empty if there is no header."""
    header = _HEADER.match(text)
    return (header[1], text[header.end() :], json.loads(header[2])) if header else ("", text, [])


def value_of(text: str) -> Any:
    """The truth value, number, list or object that a text spells; else the text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for parse in (json.loads, ast.literal_eval) if text.startswith(("[", "{")) else (json.loads,):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            if type(value := parse(text)) in (int, float, list, dict):
                # Printed whole, it reads as its cell does.
                return value if str(value) == text else _printing(type(value), text)(value)
    return text


def _printing(kind: type, text: str) -> type:
    return type(kind.__name__, (kind,), {"__str__": lambda _: text})


def render(text: str, values: Values, demos: Sequence[Values] = ()) -> str:
    """A message of a prompt file, with its placeholders filled and its loop run."""
    if not is_jinja(text):
        return fill(text, values)
    rows = [SimpleNamespace(**demo) for demo in demos]
    language, source, typed = split_header(text)
    known = {name: value_of(value) if name in typed else value for name, value in values.items()}
    try:
        if language == "mustache":
            tagged = _JINJA_TAG_OR_PLACEHOLDER.sub(lambda m: f"{{{m[0]}}}" if m[1] in values else m[0], source)
            return mustache.compiled(tagged)(known)
        return _compiled(source, tuple(values)).render({**known, "demos": rows, "_values": values})
    except Exception as error:  # the user's template can raise anything
        cause = str(error).replace("'types.SimpleNamespace object' has no attribute", "a demo has no column")
        raise BenchError(f"The template in the prompt file fails: {cause}. Mend it.") from None


def jinja_names(text: str) -> tuple[list[str], list[str]]:
    """The variables that a Jinja text reads, and the fields that it reads of anything."""
    from jinja2 import meta, nodes

    language, source, _ = split_header(text)
    if language == "mustache":
        return list(mustache.names_in(source)), []
    tree = environment().parse(source)
    undeclared = meta.find_undeclared_variables(tree)
    variables = [node.name for node in tree.find_all(nodes.Name) if node.name in undeclared]
    fields = [node.attr for node in tree.find_all(nodes.Getattr)]
    fields += [str(node.arg.value) for node in tree.find_all(nodes.Getitem) if isinstance(node.arg, nodes.Const)]
    return variables, fields


@cache
def environment() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
    # Nunjucks' name for JSON.stringify.
    jinja.filters["dump"] = lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return jinja


@cache
def _compiled(text: str, names: tuple[str, ...]) -> "Template":
    def as_jinja(match: re.Match[str]) -> str:
        return f"{{{{ _values[{match[1]!r}] }}}}" if match[1] in names else match[0]

    return environment().from_string(_JINJA_TAG_OR_PLACEHOLDER.sub(as_jinja, text))
