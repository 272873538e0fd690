"""What a template and a prompt file have in common: placeholders, which must fit the columns."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS
from icl_bench.tasks.own.records import TaskFile
from icl_bench.tasks.own.table import header_key, names_of
from icl_bench.tasks.placeholders import PLACEHOLDER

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
            raise BenchError(
                f"{path}: nothing fills {found + '}' * (found.count('{') - 1)} in {place}. The columns of "
                f"{source.path.name} are {names_of(source.table.headers)}. If it is plain text, say "
                f"--icl-column ignore={name}."
            )


def refuse_missing_inputs(sources: Collection[TaskFile]) -> None:
    """Each file must fill what the queries fill."""
    queries, *others = sources
    for source in others:
        for name in queries.inputs:
            if name not in source.inputs:
                raise BenchError(
                    f"{source.table.where}: no column fills {{{name}}}; there are {names_of(source.table.headers)}. "
                    f"Add one, as in {queries.path.name}."
                )


def needs_choices(queries: TaskFile) -> bool:
    """Whether there are options that no placeholder of their own shows."""
    return bool(set(queries.roles["choices"]).difference(*queries.inputs.values()))
