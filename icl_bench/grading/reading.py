"""The order in which a reply is searched, which is the same for every kind of answer."""

import re
from collections.abc import Hashable
from itertools import islice
from typing import Protocol

from icl_bench.grading.cleaning import CUT, own_answer
from icl_bench.grading.statements import Cues, Form

# A reader returns None to say "look further", and this to say "an answer is given, but is of no use".
UNCLEAR = ""

_MOST_STATEMENTS = 200  # more than this without an answer is a model stuck in a loop
_FENCE_LANGUAGE = re.compile(r"(?<=```)(?:text|plaintext|txt|markdown|json)\n")
_TAKEN_BACK = re.compile(
    r"(?:[^\n.]|\.\d){1,80}?, (?:which|but (?:that|this|it)) is "
    r"(?:not (?:the (?:right |correct )?answer|right|correct)|wrong|incorrect)\b"
)


class Reader(Hashable, Protocol):
    """Reads one kind of answer."""

    cues: Cues

    def stated(self, words: str) -> str | None:
        """The answer in the words that follow "the answer is"."""

    def opening(self, text: str) -> str | None:
        """The answer that the text opens with, where that is no mere start of a sentence."""

    def implied(self, text: str) -> str | None:
        """The answer that the text arrives at without stating it."""


def read(text: str, reader: Reader, truncated: bool) -> str | None:
    reply = own_answer(text, truncated)
    if "```" in reply:
        reply = _FENCE_LANGUAGE.sub("\n", reply)
    denied = set()
    for form, words in islice(reader.cues.statements(reply), _MOST_STATEMENTS):
        if form is Form.DIRECT:
            answer = reader.stated(words)
            if answer is None and words.startswith(" not "):
                denied.add(reader.stated(words.removeprefix(" not")))
            elif answer and "," in words and _TAKEN_BACK.match(words):
                denied.add(answer)
                continue
        elif form is Form.SECTION:
            answer = _unstated(words, reader)
        else:
            answer = reader.opening(words) or None
        if answer is not None:
            break
    else:
        answer = _unstated(reply, reader)
    return answer if answer and answer not in denied else None


def _unstated(text: str, reader: Reader) -> str | None:
    answer = reader.opening(text)
    return reader.implied(text) if answer is None and CUT not in text else answer
