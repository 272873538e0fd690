"""Read a short free text."""

import re
import unicodedata

from icl_bench.core import Detail
from icl_bench.grading.cleaning import CUT, fenced, without_typesetting
from icl_bench.grading.reading import Cues

_WRAPPERS = ("**", "__", "``", '""', "''", "$$")
_ARTICLES = re.compile(r"\A(?:(?:the|an?) (?=[^\W\d]{2}))+", re.I)
_ABBREVIATIONS = (r"\w", "st|mt|ft|dr|mr|ms|jr|sr|vs|no|co", "mrs|inc|ltd|gen|rev|etc|vol", "bros|prof")
_FULL_STOP = r"\.(?<=\S\.)" + "".join(rf"(?<!\b(?:{same_length})\.)" for same_length in _ABBREVIATIONS)
_NEXT_SENTENCE = rf"\S++ \S++ \S|[^{CUT}]{{0,80}}{CUT}|[^.]{{1,80}}[.!]\Z"
_REMARK = re.compile(
    r"(?<=\S)(?:,? because|, since|, which|, as it|(?:, | \()(?:(?:al|even )?though|not)|,? rather than"
    r"|, but(?= [^,.]{1,60} (?:possible|plausible|tempting))) "
    rf"|{_FULL_STOP}[*\"']{{0,2}} (?={_NEXT_SENTENCE})",
    re.I,
)
_BOLD_START = re.compile(r"\*\*([^*]++)\*\*(?=[,.;]| \(| - )")
_CLOSING_MARK = re.compile("FULL STOP|DANDA|COMMA$|SEMICOLON")  # in the Unicode names of every script's marks
_MOST_WORDS_ALONE = 6


class Texts:
    cues = Cues("answer")

    def __init__(self, details: tuple[Detail, ...] = ()) -> None:
        self._details = details

    def claims(self, text: str) -> str:
        return text  # any words may be the answer

    def stated(self, words: str) -> str | None:
        if words.lstrip(" :\n").startswith("```"):
            return normalised(fenced(words) or "", self._details) or None
        line = words.strip().partition("\n")[0]
        bold = _BOLD_START.match(line)
        answer = bold[1] if bold else _before_remark(line)
        if answer.endswith(f".{CUT}"):
            answer = answer.removesuffix(CUT)
        if CUT in answer or answer.endswith(("answer is", "answer is:")):
            return None
        return normalised(answer, self._details) or None

    def opening(self, text: str) -> str | None:
        if text.lstrip().startswith("```"):
            return self.stated(text)
        line, *later = text.strip().split("\n")
        length = len(line.split())
        is_shortest = not later or length < len(later[-1].split())
        is_answer = length <= _MOST_WORDS_ALONE and is_shortest and not line.rstrip("* ").endswith(":")
        return self.stated(line) if is_answer and CUT not in line else None

    def implied(self, text: str) -> str | None:
        if block := fenced(text):
            return normalised(block, self._details)
        return self.stated(text.strip().rpartition("\n")[2])


def _before_remark(line: str) -> str:
    """A sentence keeps its full stop, which may be a detail that counts."""
    if not (remark := _REMARK.search(line)):
        return line
    return line[: remark.end()].rstrip() if remark[0].startswith(".") else line[: remark.start()]


def normalised(text: str, details: tuple[Detail, ...] = ()) -> str:
    """Without extra spaces, wrapping, and every detail but those given; never emptied."""
    text = " ".join(without_typesetting(text).split())
    text = text if "case" in details else text.casefold()
    for _ in range(8):  # layers, as in **"Paris".**
        peeled = _peeled(text, details)
        if peeled in ("", text):
            break
        text = peeled
    return text


def _peeled(text: str, details: tuple[Detail, ...]) -> str:
    if "closing punctuation" not in details or (text[:1] + text[-2:-1] in _WRAPPERS and text.endswith(".")):
        text = text.rstrip(".!,; ") or text[:1]
        if not text[-1:].isascii() and _CLOSING_MARK.search(unicodedata.name(text[-1], "")):
            return text[:-1]
    if len(text) > 2 and text[0] + text[-1] in _WRAPPERS:
        return text[1:-1].strip()
    if text.startswith(("\\(", "\\[")) and text.endswith(("\\)", "\\]")):
        return text[2:-2].strip()
    if text.count("**") == 1:  # the other half is before the cue
        text = text.removeprefix("**").removesuffix("**")
    text = text.removeprefix("- ").strip()
    return text if "leading article" in details else _ARTICLES.sub("", text)
