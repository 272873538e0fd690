"""Mustache and Handlebars, which share their tags. Neither escapes HTML here, as the text is for a model."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

_COMMENT = re.compile(r"\{\{~?!--.*?--~?\}\}|\{\{~?!.*?\}\}|\\\{\{.*?\}\}", re.DOTALL)
_TAG = re.compile(r"\{\{[~{]*\s*([#^/&]?)(.*?)[~}]*\}\}", re.DOTALL)
_HANDLEBARS_ONLY = re.compile(r"\{\{(?:~|!--|[#/]?(?:if|unless|each|with|else|this|lookup)\b|@)|~\}\}|\\\{\{")
_NO_NAME = re.compile(r"\bas \|.*?\||\"[^\"]*\"|'[^']*'|[\w-]+=|@\w+")
_NAME = re.compile(r"\[([^\]]+)\]\S*|([^\W\d][\w-]*)[^\s)]*")
_KEYWORDS = ("if", "unless", "each", "with", "else", "this", "lookup", "true", "false", "null")


def names_in(text: str) -> dict[str, bool]:
    """Each name that it reads, and whether only a column can be meant. Inside a loop, it may be an item's field."""
    names: dict[str, bool] = {}
    scopes: list[bool] = []
    for mark, body in _TAG.findall(_COMMENT.sub("", text)):
        if mark == "/":
            del scopes[-1:]
            continue
        words = [quoted or bare for quoted, bare in _NAME.findall(_NO_NAME.sub(" ", body))]
        for name in words:
            if name not in _KEYWORDS:
                names[name] = names.get(name, False) or not any(scopes)
        if mark in ("#", "^") and body.strip():
            scopes.append(mark == "#" and words[:1] not in (["if"], ["unless"]))
    return names


@cache
def compiled(text: str) -> Callable[[Mapping[str, Any]], str]:
    """Raises `ValueError` or `SyntaxError` for a broken template."""
    if re.search(r"\{\{[~#]*\s*>", text):
        raise ValueError("a partial, {{> name}}, is kept in another file")
    if _HANDLEBARS_ONLY.search(text):
        from dotpromptz_handlebars import Handlebars

        return Handlebars(escape_html=False, strict=True).compile(text)
    # A Mustache section also sees the names around it, which one of Handlebars does not.
    from chevron import render
    from chevron.tokenizer import tokenize

    tokens = [("no escape" if kind == "variable" else kind, key) for kind, key in tokenize(text)]
    return lambda values: str(render(tokens, values))
