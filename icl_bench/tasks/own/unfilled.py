"""The names in braces in a wording, and those of them that nothing would fill."""

import re
import shlex
from collections.abc import Collection, Iterable
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.runtime import PLACEHOLDER
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS
from icl_bench.tasks.own.table import header_key, names_of
from icl_bench.tasks.own.task_file import TaskFile

# Braces that are attached to something, as in \frac{a}{b}, are LaTeX and not a misspelt placeholder.
_LIKE_A_PLACEHOLDER = re.compile(r"(?<![\w}^{])\{+ *[^\W\d][\w.]* *\}")
_LATEX = re.compile(r"(?:\\[a-zA-Z]{2,}|\^)(?:\{(?!(?:question|choices|answer|rationale)\})[^{}]*\})+")


def placeholders_in(texts: Iterable[str]) -> list[str]:
    """The names in braces, in their order. Only those that are columns get filled."""
    return list(dict.fromkeys(name for text in texts for name in PLACEHOLDER.findall(_LATEX.sub("", text))))


def refuse_unfilled(
    path: Path, place: str, text: str, filled: Collection[str], plain: Collection[str], source: TaskFile
) -> None:
    """`plain` holds the keys of the names that are meant to stay as they are."""
    roles = [f"{{{name}}}" for name in ROLE_PLACEHOLDERS if f"{{{name}}}" in text]
    for found in _LIKE_A_PLACEHOLDER.findall(text) + roles:
        name = found.strip("{ }")
        if found[1:-1] not in filled and header_key(name) not in plain:
            raise nothing_fills(path, f"{found + '}' * (found.count('{') - 1)} in {place}", name, source)


def nothing_fills(path: Path, written: str, name: str, source: TaskFile) -> BenchError:
    return BenchError(
        f"{path}: nothing fills {written}. The columns of {source.path.name} are {names_of(source.table.headers)}. "
        f"If it is plain text, say --icl-column {shlex.quote(f'ignore={name}')}."
    )


def needs_choices(queries: TaskFile) -> bool:
    """Whether there are options that no placeholder of their own shows."""
    return bool(set(queries.roles["choices"]).difference(*queries.inputs.values()))
