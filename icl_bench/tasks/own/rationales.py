"""A rationale without its closing answer sentence, which the prompt adds."""

import re

from icl_bench.tasks.own.records import Record

_LINK = r"(?:and|so|thus|therefore|hence)"
_CLAUSE_START = rf"(?:^|(?<=[.!?,;\n。])|(?= (?:{_LINK}|(?-i:The))\b))"
_STATEMENT = r"(?:the (?:final |correct )?answer is\b:?|(?:final )?answer:)"
_CLOSING = re.compile(
    rf"(?:{_CLAUSE_START}\s{{0,2}}\**(?:{_LINK},? )*{_STATEMENT}|####)(?P<stated>[^\n]*)\Z", re.IGNORECASE
)
_TAIL_CHARACTERS = 200


def bare_rationale(record: Record) -> str:
    text = record.rationale
    answer = f"{record.answer} {(record.choices or {}).get(record.answer, '')}"
    start = max(0, len(text) - len(answer) - _TAIL_CHARACTERS)
    while closing := _CLOSING.search(text, start):
        # A unit may follow the answer; a longer sentence is reasoning, as in "The answer is found by ...".
        if len(closing["stated"].split()) <= len(answer.split()) + 1:
            text = re.sub(r"[,;]\Z", ".", text[: closing.start()].rstrip())
        else:
            start = closing.start("stated")
    return text
