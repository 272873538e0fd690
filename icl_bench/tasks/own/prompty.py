"""Text under YAML front matter: a .prompty file with its role sections, or one message in Markdown."""

import re
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.tasks.own.saved_prompt import (
    SavedPrompt,
    api_fields,
    document_at,
    document_in,
    mapping_at,
    user_message,
)
from icl_bench.tasks.own.syntaxes import Syntax

FRONT_MATTER = re.compile(r"\A(\s*---[ \t]*\n(?:[\w#].*?\n|\n.*?\n)??)---[ \t]*(?:\n|\Z)", re.DOTALL)
_ROLE_LINE = re.compile(
    r"^[ \t]*#?[ \t]*(system|developer|user|assistant|tool|function|\{\{.*role.*\}\})(?:\[(.*)\])?[ \t]*:[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_ATTRIBUTE = re.compile(r'(\w+) *= *"?([^",]*)"?')
_REFERENCE = re.compile(r"\$\{(env|file):(.*)\}", re.IGNORECASE)
_SETTINGS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "seed", "stop", "response_format")


def read_prompty(path: Path, text: str) -> SavedPrompt:
    front, body = _split(path, text)
    if "base" in front:
        raise BenchError(f"{path}: it takes settings from another file, by `base`. Copy them into its front matter.")
    if re.search(r"!\[[^\]]*\]\(", body):
        raise BenchError(f"{path}: Prompty sends its Markdown image as a content part. Save the messages as JSON.")
    lead, *sections = _ROLE_LINE.split(body)
    messages = [{"role": "system" if sections else "user", "content": lead.strip()}] if lead.strip() else []
    for role, attributes, content in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        if role.startswith("{{"):
            raise BenchError(f"{path}: {role} makes messages of a row's history. Remove that loop, or write them out.")
        messages.append(
            {"role": role.lower(), **dict(_ATTRIBUTE.findall(attributes or "")), "content": content.strip()}
        )
    syntax: Syntax = "mustache" if "mustache" in str(front.get("template")).lower() else "jinja"
    return SavedPrompt(_fields(path, front) | {"messages": messages}, syntax)


def read_with_front_matter(path: Path, text: str) -> SavedPrompt:
    front, body = _split(path, text)
    fields = _fields(path, front) | api_fields(mapping_at(path, front, "config"))
    settings = {name: value for name, value in api_fields(front).items() if name in _SETTINGS}
    return SavedPrompt(fields | settings | user_message(body.lstrip("\n")), notes=("The front matter is no message.",))


def _split(path: Path, text: str) -> tuple[dict[str, Any], str]:
    found = FRONT_MATTER.match(text)
    front = document_in(path, found[1], is_json=False) or {} if found else {}
    if not isinstance(front, dict) or (not found and text.lstrip().startswith("---")):
        raise BenchError(f"{path}: its front matter must be YAML keys between two lines of ---. Mend it.")
    return front, text[found.end() :] if found else text


def _fields(path: Path, front: dict[str, Any]) -> dict[str, Any]:
    """The first version of Prompty has `configuration` and `parameters`, and the second `id` and `options`."""
    model = {"id": front["model"]} if isinstance(front.get("model"), str) else mapping_at(path, front, "model")
    if front.get("tools") or ("id" in model and front.get("outputs")):
        raise BenchError(
            f"{path}: `tools` and `outputs` in front matter are not read. Give them as the chat API takes them, as "
            "`tools` or `response_format` under model.parameters."
        )
    configuration = mapping_at(path, model, "configuration")
    names = model.get("id"), *(configuration.get(key) for key in ("name", "model", "azure_deployment"))
    name = next((name for name in names if isinstance(name, str) and not _REFERENCE.fullmatch(name)), None)
    options = api_fields(mapping_at(path, model, "options"))
    options |= mapping_at(path, options, "additional_properties")
    options.pop("additional_properties", None)
    fields = mapping_at(path, model, "parameters") | options
    return ({"model": name} if name else {}) | {key: _resolved(path, key, value) for key, value in fields.items()}


def _resolved(path: Path, key: str, value: object) -> object:
    if not (isinstance(value, str) and (reference := _REFERENCE.fullmatch(value))):
        return value
    if reference[1].lower() == "env":
        raise BenchError(f"{path}: its {key} comes from the environment, which a replay lacks. Write out the value.")
    return document_at(path.parent / reference[2])
