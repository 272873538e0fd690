"""The user's own wording, from a TOML file."""

import tomllib
from collections.abc import Collection
from pathlib import Path

from icl_bench.core import BenchError, Template
from icl_bench.tasks.own.files import read_bytes
from icl_bench.tasks.own.records import TaskFile
from icl_bench.tasks.own.table import names_of
from icl_bench.tasks.own.wording import needs_choices, refuse_unfilled

_KEYS = ("query", "answer", "cot_answer", "instruction")


def read_template(path: Path) -> tuple[Template, str]:
    """The template and its instruction."""
    texts = _read_texts(path)
    answer = texts.get("answer", "{answer}")
    template = Template(texts.get("query", ""), answer, texts.get("cot_answer", "{rationale} " + answer))
    return template, texts.get("instruction", "")


def check_template(path: Path, template: Template, queries: TaskFile, demos: TaskFile, plain: Collection[str]) -> None:
    choices = ["choices"] if queries.roles["choices"] else []
    columns = [*demos.inputs, *demos.demo_only]
    parts = {
        "query": (template.query, [*queries.inputs, *choices], choices if needs_choices(queries) else []),
        "answer": (template.answer, ["answer", *columns], ["answer"]),
        "cot_answer": (template.cot_answer, ["rationale", "answer", *columns], ["rationale", "answer"]),
    }
    for key, (text, filled, needed) in parts.items():
        refuse_unfilled(path, key, text, filled, plain, queries if key == "query" else demos)
        for name in needed if queries.inputs else ["question"]:
            if f"{{{name}}}" not in text:
                raise BenchError(f"{path}: {key} lacks {{{name}}}. Add it where the {name} should stand.")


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
