"""The user's own wording, from a TOML file."""

import re
import tomllib
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.core.task import Kind, Template
from icl_bench.tasks.own.files import read_bytes
from icl_bench.tasks.own.table import names_of

_KEYS = ("query", "answer", "cot_answer", "instruction")
_PLACEHOLDERS = ("{question}", "{choices}", "{answer}", "{rationale}")
# Braces that are attached to something, as in \frac{a}{b}, are LaTeX and not a misspelt placeholder.
_LIKE_A_PLACEHOLDER = re.compile(r"(?<![\w}^{])\{+ *[^\W\d]\w* *\}")


def read_template(path: Path, kind: Kind) -> tuple[Template, str]:
    """The template and its instruction."""
    texts = _read_texts(path)
    answer = texts.get("answer", "{answer}")
    template = Template(texts.get("query", ""), answer, texts.get("cot_answer", "{rationale} " + answer))
    _check(path, "query", template.query, ["{question}", "{choices}"] if kind == "choice" else ["{question}"])
    _check(path, "answer", template.answer, ["{answer}"])
    _check(path, "cot_answer", template.cot_answer, ["{rationale}", "{answer}"])
    return template, texts.get("instruction", "")


def _read_texts(path: Path) -> dict[str, str]:
    try:
        texts = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BenchError(
            f'{path}: this is not TOML in UTF-8 ({error}). Write keys such as: query = "Text: {{question}}"'
        ) from None
    for key, text in texts.items():
        if key not in _KEYS:
            raise BenchError(f"{path}: the key {key!r} is unknown. Choose from: {names_of(_KEYS)}.")
        if not isinstance(text, str):
            raise BenchError(f"{path}: {key} is not a text. Put it in quotes.")
    return texts


def _check(path: Path, key: str, text: str, needed: list[str]) -> None:
    used = _LIKE_A_PLACEHOLDER.findall(text) + [name for name in _PLACEHOLDERS if name in text]
    for name in used:
        if name not in needed:
            shown = name + "}" * (name.count("{") - 1)
            raise BenchError(f"{path}: nothing fills {shown} in {key}. It takes {' and '.join(needed)}.")
    for name in needed:
        if name not in used:
            raise BenchError(f"{path}: {key} lacks {name}. Add it where the {name[1:-1]} should stand.")
