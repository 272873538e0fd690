"""A prompt's conditions and loops meet the rows: which columns they read as values, and whether each row renders."""

import re
from collections.abc import Sequence
from dataclasses import replace

from icl_bench.core import BenchError, Message
from icl_bench.tasks.messages import with_texts
from icl_bench.tasks.own.prompt_file import PromptFile
from icl_bench.tasks.own.records import Record
from icl_bench.tasks.placeholders import jinja_names, render, split_header, value_of, with_header

_INSERTED = re.compile(r"(?<!\{)\{\{ *(?!else\b)\w+ *\}\}(?!\})")  # a column that is only inserted stays a text


def fitted_to_rows(prompt: PromptFile, rows: Sequence[Record]) -> PromptFile:
    def fitted(message: Message) -> Message:
        return with_texts(message, lambda text: _fitted(text, rows))

    return replace(
        prompt,
        opening=list(map(fitted, prompt.opening)),
        closing=list(map(fitted, prompt.closing)),
        prefill=prompt.prefill and fitted(prompt.prefill),
    )


def _fitted(text: str, rows: Sequence[Record]) -> str:
    language, source, _ = split_header(text)
    if not language:
        return text
    values = [{"question": row.question, "choices": "", **(row.columns or {})} for row in rows]
    typed = [
        name
        for name in dict.fromkeys(jinja_names(with_header(language, _INSERTED.sub("", source)))[0])
        if _are_values([row[name] for row in values if row.get(name)]) and not _is_compared_with_text(name, source)
    ]
    text = with_header(language, source, typed)
    for row, own in zip(rows, values, strict=True):
        try:
            render(text, own)
        except BenchError as error:
            raise BenchError(f"{row.where}: {error}") from None
    return text


def _are_values(cells: Sequence[str]) -> bool:
    """The whole column decides, so that a question which happens to be 42 stays a text."""
    return bool(cells) and not any(isinstance(value_of(cell), str) for cell in cells)


def _is_compared_with_text(name: str, source: str) -> bool:
    return bool(re.search(rf"""\b{re.escape(name)} *(?:[!=]=|(?:not )?in *[\[(]) *["']""", source))
