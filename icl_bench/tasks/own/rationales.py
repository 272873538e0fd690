"""A rationale without its closing answer sentence, which the prompt adds."""

import re

from icl_bench.tasks.own.records import Record

_CLOSING = re.compile(
    r"(?:(?:^|(?<=[.!?,;\n。])) ?\s?\**(?:(?:so|thus|therefore|hence|and),? )?"
    r"(?:the (?:final |correct )?answer is\b:?|(?:final )?answer:)|####)(?P<stated>[^\n]*)\Z",
    re.IGNORECASE,
)
_TAIL_CHARACTERS = 200


def bare_rationale(record: Record) -> str:
    text = record.rationale
    answer = f"{record.answer} {record.choices.get(record.answer, '')}"
    start = max(0, len(text) - len(answer) - _TAIL_CHARACTERS)
    while closing := _CLOSING.search(text, start):
        # A unit may follow the answer; a longer sentence is reasoning, as in "The answer is found by ...".
        if len(closing["stated"].split()) <= len(answer.split()) + 1:
            text = re.sub(r"[,;]\Z", ".", text[: closing.start()].rstrip())
        else:
            start = closing.start("stated")
    return text
