"""JSON Schemas: where an answer can stand in one, and a value that meets it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from math import ceil, floor, inf
from typing import Any

from icl_bench.core import BenchError, Schema

_DEEPEST = 8  # a schema may refer to itself
_TRUTHS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}

Path = tuple[str, ...]


def schema_of_replies(request: Mapping[str, Any]) -> Schema | None:
    """In OpenAI's place for it, or in those of llama.cpp and vLLM."""
    match request:
        case (
            {"response_format": {"json_schema": {"schema": dict(schema)}} | {"schema": dict(schema)}}
            | {"json_schema": dict(schema)}
            | {"guided_json": dict(schema)}
            | {"structured_outputs": {"json": dict(schema)}}
        ):
            return schema
    return None


def _resolved(rule: Any, root: Schema) -> Schema:
    """The rule that a reference names, or the first of several that is not null."""
    for _ in range(_DEEPEST):
        if not isinstance(rule, Mapping):
            return {}
        if str(rule.get("$ref", "")).startswith("#"):
            steps, rule = rule["$ref"].split("/")[1:], root
            for step in steps:
                rule = dict(zip(map(str, count()), rule, strict=False) if isinstance(rule, list) else rule).get(
                    step, {}
                )
        elif options := rule.get("anyOf") or rule.get("oneOf") or rule.get("allOf"):
            rule = next((option for option in options if option != {"type": "null"}), {})
        else:
            return rule
    return {}


def _types(rule: Schema) -> list[str]:
    kind = rule.get("type", "object" if "properties" in rule else "string")
    return [kind] if isinstance(kind, str) else list(kind)


def fields_of(root: Schema, rule: Any = None, path: Path = ()) -> Iterator[tuple[Path, Schema]]:
    """Each property that holds no others, with its rule."""
    rule = _resolved(root if rule is None else rule, root)
    if "properties" not in rule and path:
        yield path, rule
    for name, member in rule.get("properties", {}).items() if len(path) < _DEEPEST else ():
        yield from fields_of(root, member, (*path, name))


def options_of(rule: Schema, root: Schema) -> list[str]:
    """The values that a field, or each item of it, is held to."""
    return list(map(str, rule.get("enum") or _resolved(rule.get("items"), root).get("enum") or ()))


def completed(value: Any, root: Schema, columns: Mapping[str, str], rule: Any = None, depth: int = 0) -> Any:
    """The value in the schema's types and order. A missing field comes from the column of its name, or is blank."""
    rule = _resolved(root if rule is None else rule, root)
    if isinstance(value, str):
        value = _typed(value, rule, root)
    if not isinstance(value, dict) or depth > _DEEPEST:
        return value
    whole = {}
    for name, member in rule.get("properties", {}).items():
        is_required = name in rule.get("required", ())
        if name in value or (is_required and columns.get(name)):
            whole[name] = completed(value.get(name, columns.get(name)), root, columns, member, depth + 1)
        elif is_required:
            whole[name] = _blank(member, root, columns, depth + 1)
    return whole | {name: member for name, member in value.items() if name not in whole}


def _typed(text: str, rule: Schema, root: Schema) -> Any:
    options = rule.get("enum", ())
    if text in options:
        return text
    if same := [option for option in options if str(option).casefold() == text.casefold()]:
        return same[0]
    if "string" in (types := _types(rule)):
        return text
    if "boolean" in types:
        return _TRUTHS.get(text.casefold(), text)
    with suppress(ValueError):
        if isinstance(value := json.loads(text), list) or "array" not in types:
            return value
    return (
        [_typed(item, _resolved(rule.get("items"), root), root) for item in text.split(", ")]
        if "array" in types
        else text
    )


def _blank(stated: Any, root: Schema, columns: Mapping[str, str], depth: int) -> Any:
    """The value that says least."""
    rule = _resolved(stated, root)
    types, options = _types(rule), stated.get("anyOf", ()) if isinstance(stated, Mapping) else ()
    if depth > _DEEPEST or {"type": "null"} in options or ("null" in types and None in rule.get("enum", [None])):
        return None
    if "const" in rule or rule.get("enum"):
        return rule["const"] if "const" in rule else rule["enum"][0]
    match types[0]:
        case "object":
            return completed({}, root, columns, rule, depth)
        case "array":
            return [_blank(rule.get("items"), root, columns, depth + 1)] * rule.get("minItems", 0)
        case "number" | "integer":
            least = max(0, ceil(rule.get("minimum", 0)), floor(rule.get("exclusiveMinimum", -1)) + 1)
            most, low = rule.get("exclusiveMaximum", rule.get("maximum", inf)), rule.get("exclusiveMinimum", least)
            return least if least < most else (rule.get("minimum", low) + most) / 2
        case "boolean":
            return False
    return "-" * rule.get("minLength", 0)


def fault_in(value: Any, schema: Schema) -> str | None:
    """Why the value does not meet the schema, if it does not."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    try:  # with an empty registry, no reference is looked up on the web
        fault = best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value))
    except Exception as error:  # a broken schema fails in many ways
        raise BenchError(f"The prompt file's schema cannot be used ({error!s:.100}). Mend it.") from None
    return fault and f"{'.'.join(map(str, fault.absolute_path)) or 'the whole'}: {fault.message:.150}"
