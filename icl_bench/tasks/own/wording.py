"""The user's own wording, from a template or a prompt file. Its placeholders must fit the columns."""

import tomllib
from collections.abc import Collection
from itertools import product
from pathlib import Path

from icl_bench.core import BenchError, Template
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.files import TaskFiles, read_bytes
from icl_bench.tasks.own.prompt_checks import check_prompt_file
from icl_bench.tasks.own.prompt_file import PromptFile
from icl_bench.tasks.own.table import names_of
from icl_bench.tasks.own.task_file import TaskFile, read_sources, source_of_demos
from icl_bench.tasks.own.unfilled import needs_choices, placeholders_in, refuse_unfilled

# A template, in TOML

_KEYS = ("query", "answer", "cot_answer", "instruction")


def read_template(path: Path) -> tuple[Template, str]:
    """The template and its instruction."""
    texts = _read_texts(path)
    answer = texts.get("answer", "{answer}")
    template = Template(texts.get("query", ""), answer, texts.get("cot_answer", "{rationale} " + answer))
    return template, texts.get("instruction", "")


def _check_template(path: Path, template: Template, queries: TaskFile, demos: TaskFile, plain: Collection[str]) -> None:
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


# The task's files under either wording, or under none


def read_worded_sources(
    files: TaskFiles, template: Template | None, prompt: PromptFile | None
) -> tuple[dict[str, TaskFile], list[str]]:
    """The files with the columns that the wording asks for, and notes on the wording."""
    plain, notes = Columns(files.columns).ignored, []
    if prompt:
        if prompt.turns and files.demos:
            raise BenchError(f"{files.prompt} has demos of its own. Give {files.demos} as --icl-pool, or remove them.")
        sources = read_sources(files, prompt.placeholders, prompt.demo_placeholders, prompt.reply_fields)
        notes = check_prompt_file(prompt, sources["queries"], plain)
    elif template and files.template:
        in_answers = placeholders_in([template.answer, template.cot_answer])
        sources = read_sources(files, placeholders_in([template.query]), in_answers)
        _check_template(files.template, template, sources["queries"], source_of_demos(sources), plain)
    else:
        sources = read_sources(files, ["question"], [])
    queries, *others = sources.values()
    for source, name in product(others, queries.inputs):
        if name not in source.inputs:
            raise BenchError(
                f"{source.table.where}: no column fills {{{name}}}; there are {names_of(source.table.headers)}. "
                f"Add one, as in {queries.path.name}."
            )
    return sources, notes
