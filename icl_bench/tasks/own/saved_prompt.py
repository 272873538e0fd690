"""What every format of a prompt file is read into, and the documents that they are made of."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.tasks.own.files import read_text
from icl_bench.tasks.own.syntaxes import Syntax

EXAMPLE = '[{"role": "user", "content": "Ticket: {question}"}]'
_TEMPLATE_TAG = re.compile(r"\{%|\{\{[#^]|[:\[,-]\s*\{\{[^\"'{]")
# Where a template writes a whole JSON string, as in "content": {{ text | dump }}.
_WHOLE_STRING = re.compile(r'(?<=":)\s*\{\{ *([\w.]+) *\| *(?:dump|tojson) *(?:\| *safe *)?\}\}')


@dataclass(frozen=True)
class SavedPrompt:
    request: dict[str, Any]  # beside the API's own fields, it may have `system` and `answer`
    syntax: Syntax | None = None  # of its templates, if the format states it
    constants: Mapping[str, str] = field(default_factory=dict)  # values that the file itself gives to placeholders
    notes: tuple[str, ...] = ()


def user_message(text: str) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": text}]}


def document_in(path: Path, text: str, is_json: bool) -> Any:
    import yaml

    try:
        return json.loads(_WHOLE_STRING.sub(r'"{{\1}}"', text)) if is_json else yaml.safe_load(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause, line = str(error), getattr(error, "lineno", 0)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:  # its own text quotes lines, keys and all
            line = error.problem_mark.line + 1
            cause = f"line {line}: {error.problem}"
        if line and _TEMPLATE_TAG.search("\n".join(text.split("\n")[max(line - 2, 0) : line])):
            raise BenchError(
                f"{path}, line {line}: template syntax stands outside a quoted text, so the file is JSON or YAML only "
                "once it is rendered. Put each tag inside the quotes of a message's content."
            ) from None
        cause = " ".join(cause.split())
        raise BenchError(f"{path}: this is not valid JSON or YAML ({cause}). Write messages as {EXAMPLE}.") from None


def document_at(path: Path) -> Any:
    return document_in(path, read_text(path, "utf-8"), path.suffix.lower() in (".json", ".jsonl"))


def mapping_at(path: Path, holder: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = holder.get(key) or {}
    if not isinstance(value, dict):
        raise BenchError(f"{path}: `{key}` must hold names and their values. Mend it.")
    return value


def api_fields(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A tool's model parameters, under the names that the chat API has for them."""
    renamed = {"max_output_tokens": "max_tokens", "stop_sequences": "stop"}
    snake = {re.sub("(?<=[a-z])(?=[A-Z])", "_", str(name)).lower(): value for name, value in parameters.items()}
    return {renamed.get(name, name): value for name, value in snake.items()}
