"""The prompts that LangChain saves: by `save`, with a `_type`, or by `dumps`, as its hub has them."""

from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.tasks.own.files import read_text
from icl_bench.tasks.own.saved_prompt import SavedPrompt, document_at, mapping_at
from icl_bench.tasks.own.syntaxes import Syntax
from icl_bench.tasks.placeholders import environment

_SYNTAXES: dict[str, Syntax] = {"f-string": "format", "jinja2": "jinja", "mustache": "mustache"}
_ROLES = {"System": "system", "Human": "user", "AI": "assistant"}


def is_langchain(document: dict[str, Any]) -> bool:
    return "_type" in document or "lc" in document or {"template", "input_variables"} <= document.keys()


def read_langchain(path: Path, document: dict[str, Any]) -> SavedPrompt:
    prompt = _opened(path, document)
    if isinstance(prompt.get("messages"), list):
        parts = [_message(path, item) for item in prompt["messages"]]
    else:
        parts = [("user", prompt)]
    formats = {str(part.get("template_format", "f-string")) for _, part in parts}
    if len(formats) != 1 or not formats <= _SYNTAXES.keys():
        raise BenchError(f"{path}: its templates need one template_format of {', '.join(_SYNTAXES)}. Mend it.")
    syntax = _SYNTAXES[formats.pop()]
    messages = [{"role": role, "content": _template(path, part, syntax)} for role, part in parts]
    constants = {
        name: str(value)
        for part in (prompt, *(part for _, part in parts))
        for name, value in mapping_at(path, part, "partial_variables").items()
    }
    return SavedPrompt({"messages": messages}, syntax, constants)


def _opened(path: Path, item: object) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise _not_read(path)
    return mapping_at(path, item, "kwargs") if "lc" in item else item


def _not_read(path: Path) -> BenchError:
    return BenchError(
        f"{path}: of LangChain's prompts, only text templates, fixed examples and system, human or AI message "
        "templates are read. Save the messages that it makes as a JSON list, with {name} for each input."
    )


def _message(path: Path, item: Any) -> tuple[str, dict[str, Any]]:
    match item:
        case {"id": [*_, str(kind)], "kwargs": {"prompt": prompt}}:
            if role := _ROLES.get(kind.removesuffix("MessagePromptTemplate")):
                return role, _opened(path, prompt)
    raise _not_read(path)


def _template(path: Path, prompt: dict[str, Any], syntax: Syntax) -> str:
    text = _few_shot(path, prompt) if "examples" in prompt else _text(path, prompt, "template")
    if not text:
        raise _not_read(path)
    return text.removesuffix("\n") if syntax == "jinja" else text  # as Jinja does by default


def _text(path: Path, prompt: dict[str, Any], key: str) -> str:
    if name := prompt.get(f"{key}_path"):
        return read_text(path.parent / str(name), "utf-8")
    if not isinstance(text := prompt.get(key) or "", str):
        raise BenchError(f"{path}: its {key} is not a text. Put it in quotes.")
    return text


def _few_shot(path: Path, prompt: dict[str, Any]) -> str:
    """The one template that LangChain makes of the parts, with the examples written out."""
    examples, form_path = prompt["examples"], prompt.get("example_prompt_path")
    examples = document_at(path.parent / examples) if isinstance(examples, str) else examples
    form = _opened(path, document_at(path.parent / str(form_path)) if form_path else prompt.get("example_prompt"))
    template, is_jinja = _text(path, form, "template"), form.get("template_format") == "jinja2"
    if not isinstance(examples, list) or not template or form.get("template_format") == "mustache":
        raise _not_read(path)
    written = []
    for number, example in enumerate(examples, 1):
        try:
            if is_jinja:
                written.append(environment().from_string(template.removesuffix("\n")).render(example))
            else:
                written.append(template.format_map(example))
        except Exception as error:  # the user's template can raise anything
            raise BenchError(f"{path}: example {number} does not fit example_prompt ({error!r}). Mend it.") from None
    pieces = _text(path, prompt, "prefix"), *written, _text(path, prompt, "suffix")
    return str(prompt.get("example_separator", "\n\n")).join(filter(None, pieces))
