"""1 if the answer and the gold are the same mathematics, as math-verify sees it."""

import re
import threading
from functools import lru_cache
from itertools import islice
from typing import Any

from icl_bench.core import Row, Task
from icl_bench.grading.cleaning import CUT
from icl_bench.grading.phrases import REMARK, is_comment
from icl_bench.grading.scorers.extras import library_for
from icl_bench.grading.statements import Cues
from icl_bench.grading.wording import Wording

_SECONDS_ALLOWED = 5
_CUES = Cues("answer")
_SENTENCE_END = re.compile(rf"\.(?:\s|{CUT}|\Z)|\n(?<=\S\n)|,? {REMARK}")
_DELIMITED = re.compile(r"(?<!\\)\$\$?([^$]++)\$\$?|\\[(\[](.{1,2000}?)\\[)\]]", re.S)
_WITH_UNIT = re.compile(r"(-?[\d.,/]+)(?: [a-z]{3,})+")


class Maths:
    def __init__(self, task: Task) -> None:
        self._wording = Wording(task.prompt)
        self._library = library_for("math", "math_verify")
        self._parse = lru_cache(maxsize=4096)(self._parsed)

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        """The last stated answer, or else a reply that is a bare formula, or else what math-verify finds in it."""
        text = self._wording.own_part(self._wording.in_our_words(reply), cut_off)
        for _, words in islice(_CUES.statements(text), 200):
            if not is_comment(words) and (answer := _formula(words)):
                return answer
        if CUT in text:
            return None
        if not re.search(r"(?<![\\{a-z])[a-z]{2,} [a-z]{2}|\n", text, re.I):
            return _formula(text)
        found = self._library.parse(text, parsing_timeout=_time_limit())
        return str(found[-1]) if found else None

    def compare(self, answer: str, gold: str) -> float:
        gold = _formula(gold) or gold
        if answer == gold:
            return 1.0
        return float(self._library.verify(self._parse(gold), self._parse(answer), timeout_seconds=_time_limit()))

    def _parsed(self, formula: str) -> Any:
        return self._library.parse(rf"\boxed{{{formula}}}", parsing_timeout=_time_limit())


def _formula(words: str) -> str | None:
    """The formula that the words open with, without the marks around it. Several make a list."""
    words = words.lstrip(" :*\n")
    opening = _DELIMITED.match(words)  # it may span lines
    end = _SENTENCE_END.search(words, opening.end() if opening else 0)
    sentence = words[: end.start()] if end else words
    if formulas := [(dollars or brackets).strip(" .,\n") for dollars, brackets in _DELIMITED.findall(sentence)]:
        sentence = ", ".join(formulas)
    sentence = sentence.strip(" *")
    if number := _WITH_UNIT.fullmatch(sentence):
        return number[1]
    return None if CUT in sentence else sentence or None


def _time_limit() -> int | None:
    """math-verify keeps its limit with a signal, which only the main thread can receive."""
    return _SECONDS_ALLOWED if threading.current_thread() is threading.main_thread() else None
