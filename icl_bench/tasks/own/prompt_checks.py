"""Whether a prompt file fits the columns, so that no placeholder is sent unfilled."""

import re
from collections.abc import Collection

from icl_bench.core import BenchError
from icl_bench.runtime import fill
from icl_bench.tasks.messages import written_text
from icl_bench.tasks.own.cells import listed
from icl_bench.tasks.own.prompt_file import PromptFile, without_jinja
from icl_bench.tasks.own.syntaxes import Translator
from icl_bench.tasks.own.table import header_key
from icl_bench.tasks.own.task_file import TaskFile
from icl_bench.tasks.own.unfilled import needs_choices, nothing_fills, placeholders_in, refuse_unfilled

_FORMATTED = re.compile(r"\{([^\W\d][\w.]*)(?:![rsa]|:[<>^,.\d]+[dfs%]?)\}")  # as in Python's {price:.2f}
# As in {{ price | round }}, $price and %(price)s.
_OTHER_SYNTAX = re.compile(r"(?:\{\{-? *(?=\w+ *\|)|\$|%\()([^\W\d]\w*)(?: *\|[^{}]*\}\}|\)s)?")
_EXPRESSION = re.compile(r"(?<![\w}^{\\])\{([^\W\d]\w+)[\w.]*[\[(][^{}\n]*[\])]\}")  # as in an f-string's {row['text']}
_AMOUNT = re.compile(r"[\d.,]+")


def check_prompt_file(prompt: PromptFile, queries: TaskFile, plain: Collection[str]) -> list[str]:
    """Stops at placeholders that do not fit the columns. Returns notes."""
    filled = [*queries.inputs, *(["choices"] if queries.roles["choices"] else [])]
    golds = {"answer", queries.table.keys[queries.roles["answer"][0]]}
    translator, settled = prompt.translator, {}
    if translator:
        _refuse_unrendered(prompt, translator, queries, plain, golds)
        settled = dict.fromkeys([*translator.needed, *translator.literal], "0")
    for message in prompt.opening + prompt.closing + ([prompt.prefill] if prompt.prefill else []):
        text = fill(without_jinja(message), settled)
        refuse_unfilled(prompt.path, f"a {message['role']} message", text, filled, {*plain, *golds}, queries)
    _refuse_unfilled_columns(prompt, queries, {*plain, *golds})
    if not queries.inputs:
        raise BenchError(f"{prompt.path}: it has no placeholder. Write {{question}} where the question should stand.")
    if needs_choices(queries) and "choices" not in prompt.placeholders:
        raise BenchError(f"{prompt.path}: it lacks {{choices}}. Add it where the choices should stand.")
    notes = [
        f"{{{name}}} in the prompt file is sent as it stands, since filling it would give the answer away."
        for name in prompt.placeholders
        if header_key(name) in golds and name not in filled
    ]
    wording = "\n".join(map(without_jinja, prompt.opening + prompt.closing))
    leftovers = ['{{"', *(f"${{{name}}}" for name in queries.inputs)]  # the syntax of other template languages
    if not translator and (found := [mark for mark in leftovers if mark in wording]):
        notes.append(f"The prompt file holds {listed(found)}. Doubled braces and a $ are sent as they stand.")
    if prompt.unused_keys:
        notes.append(
            f"This run began when only a prompt file's messages were sent, so these are not: "
            f"{listed(prompt.unused_keys)}. To send the whole request, record it under a new name with --icl-run."
        )
    return [*prompt.notes, *notes]


def _refuse_unfilled_columns(prompt: PromptFile, queries: TaskFile, plain: Collection[str]) -> None:
    """Stops where a column is named in a place or a form that nothing fills."""
    columns = set(queries.table.keys).difference(plain)
    for number, (asked, *_) in enumerate(prompt.turns, 1):
        for name in placeholders_in([written_text(asked)]):
            if header_key(name) in columns:
                raise BenchError(
                    f"{prompt.path}: {{{name}}} stands in demo {number}, and demos are sent as they are. Move it to "
                    "the system message or the last one. If it is plain text, give the column another name."
                )
    for message in prompt.opening + prompt.closing:
        for found in _FORMATTED.finditer(without_jinja(message)):
            if header_key(found[1]) in columns:
                raise BenchError(
                    f"{prompt.path}: {found[0]} has a format, and none is applied. Write {{{found[1]}}}, and format "
                    f"the column in {queries.path.name}."
                )
        for found in _OTHER_SYNTAX.finditer(without_jinja(message)):
            if header_key(found[1]) in columns:
                raise BenchError(
                    f"{prompt.path}: {found[0]} would be sent as it stands. Write {{{found[1]}}} to fill in the "
                    f"column. If it is plain text, say --icl-column ignore={found[1]}."
                )


def _refuse_unrendered(
    prompt: PromptFile, translator: Translator, queries: TaskFile, plain: Collection[str], golds: Collection[str]
) -> None:
    for name, written in translator.needed.items():
        is_filled = name in queries.inputs or (name == "choices" and queries.roles["choices"])
        if is_filled or name not in prompt.placeholders:
            continue
        if header_key(name) not in golds:
            raise nothing_fills(prompt.path, written, name, queries)
        if translator.syntax != "format":
            raise BenchError(f"{prompt.path}: filling {written} would give the answer away. Remove it, or reword it.")
    if translator.stated or translator.syntax != "format":
        return
    wording = "\n".join(map(without_jinja, prompt.opening + prompt.closing))
    for found in _EXPRESSION.finditer(wording):
        if header_key(found[1]) not in {*plain, *golds}:
            raise nothing_fills(prompt.path, found[0], found[1], queries)
    for name, (column, *_) in queries.inputs.items():
        cells = (str(row.cells.get(column, 0)) for row in queries.table.rows)
        if f"${{{name}}}" in wording and name not in translator.needed and not all(map(_AMOUNT.fullmatch, cells)):
            raise BenchError(
                f"{prompt.path}: ${{{name}}} stands beside placeholders that have no $. Write {{{name}}}, or "
                f"${{{{{name}}}}} if the $ is to be sent."
            )
