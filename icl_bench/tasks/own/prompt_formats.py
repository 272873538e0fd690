"""A prompt file of any format -> the request that it stands for, as the chat API takes it."""

import json
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.tasks.own.files import read_text

EXAMPLE = '[{"role": "user", "content": "Ticket: {question}"}]'


def read_request(path: Path) -> dict[str, Any]:
    """Its fields in their order. Beside the API's own, it may have `system` and `answer`."""
    document = _document(path)
    return document if isinstance(document, dict) else {"messages": document}


def _document(path: Path) -> object:
    import yaml

    text = read_text(path, "utf-8")
    try:
        return json.loads(text) if path.suffix.lower() in (".json", ".jsonl") else yaml.safe_load(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise BenchError(f"{path}: this is not valid JSON or YAML ({cause}). Write messages as {EXAMPLE}.") from None
