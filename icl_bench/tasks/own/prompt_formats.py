"""A prompt file of any format -> the request that it stands for, as the chat API takes it."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import listed
from icl_bench.tasks.own.conversations import in_api_form
from icl_bench.tasks.own.files import read_text
from icl_bench.tasks.own.langchain_prompts import is_langchain, read_langchain
from icl_bench.tasks.own.prompty import FRONT_MATTER, read_prompty, read_with_front_matter
from icl_bench.tasks.own.saved_prompt import SavedPrompt, api_fields, document_in, mapping_at, user_message
from icl_bench.tasks.own.syntaxes import Syntax

_SYNTAXES: dict[str, Syntax] = {
    **dict.fromkeys((".j2", ".jinja", ".jinja2", ".njk"), "jinja"),
    **dict.fromkeys((".hbs", ".handlebars", ".mustache"), "mustache"),
}
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".ipynb", ".toml", ".csv", ".tsv", ".xlsx")
_JSON_MESSAGES = re.compile(r'\s*[\[{].*"role"\s*:.*[\]}]\s*\Z', re.DOTALL)
# As `api_fields` spells them.
_OF_THE_CLIENT = "api_key base_url api_base api_version azure_endpoint organization project timeout request_timeout"
_OF_THE_CLIENT += " max_retries headers extra_headers default_headers extra_query default_query"
_OF_THE_FILE = "name title description version author authors tags labels test_data evaluators input_variables $schema"
_LIKE_A_SECRET = re.compile(
    r"(api_?(key|token|base)|access_(key|token)(_id)?|secret(_key)?|password|authorization)$", re.I
)
_NOT_SENT = frozenset(f"{_OF_THE_CLIENT} {_OF_THE_FILE}".split())


def read_request(path: Path) -> dict[str, Any]:
    """Its fields in their order. Beside the API's own, it may have `system` and `answer`."""
    return read_saved_prompt(path).request


def read_saved_prompt(path: Path) -> SavedPrompt:
    saved = _by_format(path)
    request, left_out = {}, []
    for name, value in saved.request.items():
        if name == "messages" and isinstance(value, list):
            request[name] = list(map(in_api_form, value))
        elif any(key in _NOT_SENT or _LIKE_A_SECRET.search(key) for key in api_fields({name: value})):
            left_out.append(name)
        elif name != "extra_body":
            request[name] = value
    request |= mapping_at(path, saved.request, "extra_body")  # as the SDK merges it
    notes = [f"These keys of the prompt file are no part of a request, and are not used: {listed(left_out)}."]
    return replace(saved, request=request, notes=(*saved.notes, *(notes if left_out else ())))


def _by_format(path: Path) -> SavedPrompt:
    suffix = path.suffix.lower()
    if suffix in _CODE:
        raise BenchError(f"{path}: this type of file is not read as a prompt. Save it as .json, .yaml or .txt.")
    text = read_text(path, "utf-8")
    if not text.strip():
        raise BenchError(f"{path}: it is empty. Write the prompt, with {{question}} where the question should stand.")
    if suffix == ".prompty":
        return read_prompty(path, text)
    if suffix in (".json", ".jsonl", ".yaml", ".yml"):
        return _of_document(path, document_in(path, text, is_json=suffix.startswith(".json")))
    with suppress(BenchError):  # messages, whatever the file is called
        match document := document_in(path, text, is_json=False):
            case [{"role": _}, *_] | {"messages": list()}:
                return _of_document(path, document)
    if _JSON_MESSAGES.match(text):
        return _of_document(path, document_in(path, text, is_json=True))
    has_front_matter = FRONT_MATTER.match(text) and re.match(r"\s*---\s+[a-z_]\w*:", text)
    saved = read_with_front_matter(path, text) if has_front_matter else _of_text(path, text)
    return replace(saved, syntax=_SYNTAXES.get(suffix))


def _of_text(path: Path, text: str) -> SavedPrompt:
    """In promptfoo's text files, --- parts whole prompts. It is a mere rule unless each part asks the question."""
    parts = [part.strip() for part in re.split(r"^[ \t]*---[ \t]*$", text, flags=re.MULTILINE) if part.strip()]
    names = [set(re.findall(r"\{\{ *(\w+)", part)) for part in parts]
    if path.suffix.lower() != ".txt" or len(parts) < 2 or not set.intersection(*names):
        return SavedPrompt(user_message(text))
    note = (
        f"{path.name} holds {len(parts)} prompts between lines of ---, and the first is used. To test another, give it "
        "a file of its own. If they are one prompt, name the file .md."
    )
    return SavedPrompt(user_message(parts[0]), notes=(note,))


def _of_document(path: Path, document: object) -> SavedPrompt:
    if not isinstance(document, dict):
        return SavedPrompt({"messages": document})
    if is_langchain(document):
        return read_langchain(path, document)
    if "prompts" in document and "messages" not in document:
        raise BenchError(f"{path}: this is a configuration that lists prompts. Give the file of one prompt.")
    request: dict[str, Any] = {}
    for name, value in document.items():  # GitHub's .prompt.yml has names of its own for some fields
        if name == "modelParameters":
            request |= api_fields(mapping_at(path, document, name))
        elif name == "responseFormat":
            request |= _response_format(path, value, document.get("jsonSchema"))
        elif name != "jsonSchema":
            request[name] = value
    return SavedPrompt(request)


def _response_format(path: Path, kind: object, schema: object) -> dict[str, Any]:
    if kind != "json_schema":
        return {} if kind == "text" else {"response_format": kind if isinstance(kind, dict) else {"type": kind}}
    with suppress(BenchError):
        schema = document_in(path, schema, is_json=True) if isinstance(schema, str) else schema
    if not isinstance(schema, dict):
        raise BenchError(f"{path}: its responseFormat needs a jsonSchema that is a JSON object. Mend it.")
    return {"response_format": {"type": kind, "json_schema": schema}}
