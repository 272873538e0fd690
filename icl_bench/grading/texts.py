"""Read a short free text."""

import re

from icl_bench.grading.cleaning import CUT
from icl_bench.grading.markup import folded
from icl_bench.grading.statements import Cues

_WRAPPERS = ("**", "__", "``", '""', "''", "$$", "«»", "「」")
_ARTICLES = re.compile(r"\A(?:(?:the|an?) (?=[^\W\d]{2}))+")
_ABBREVIATIONS = ["st", "mt", "ft", "dr", "mr", "mrs", "ms", "jr", "sr", "vs", "no", "co", "inc", "ltd", "bros", "prof", "gen", "rev", "etc", "vol"]
_REMARK = re.compile(
    r",? because |, (?:since|which|as it) |(?<!\b\w)"
    + "".join(rf"(?<!\b{abbreviation})" for abbreviation in _ABBREVIATIONS)
    + rf"\.[*\"']{{0,2}} (?=\S++ \S++ \S|[^{CUT}]{{0,80}}{CUT}|[^.]{{1,80}}[.!]\Z)",
    re.I,
)
_BOLD_START = re.compile(r"\*\*([^*]++)\*\*(?=[,.;]| \(| - )")
_DISPLAY_MATH = re.compile(r"\A\\[(\[](.*)\\[)\]]\Z")
_MOST_WORDS_ALONE = 6


class Texts:
    cues = Cues("answer")

    def stated(self, words: str) -> str | None:
        line = words.strip().partition("\n")[0]
        bold = _BOLD_START.match(line)
        answer = bold[1] if bold else _REMARK.split(line, maxsplit=1)[0]
        if answer.endswith(f".{CUT}"):
            answer = answer.removesuffix(CUT)
        return None if CUT in answer else normalised(answer) or None

    def opening(self, text: str) -> str | None:
        line, *later = text.strip().split("\n")
        length = len(line.split())
        is_shortest = not later or length < len(later[-1].split())
        is_answer = length <= _MOST_WORDS_ALONE and is_shortest and not line.rstrip("* ").endswith(":")
        return self.stated(line) if is_answer and CUT not in line else None

    def implied(self, text: str) -> str | None:
        return self.stated(text.strip().rpartition("\n")[2])


def normalised(text: str) -> str:
    """Without case, extra spaces, wrapping, closing punctuation and a leading article; never emptied."""
    text = " ".join(folded(text).split())
    for _ in range(8):  # layers, as in **"Paris".**
        peeled = _peeled(text)
        if peeled in ("", text):
            break
        text = peeled
    return text


def _peeled(text: str) -> str:
    text = text.rstrip(".!,;。 ") or text[:1]
    for left, right in _WRAPPERS:
        if len(text) > 2 and text[0] == left and text[-1] == right:
            return text[1:-1].strip()
    if text.count("**") == 1:  # the other half is before the cue
        text = text.removeprefix("**").removesuffix("**")
    return _ARTICLES.sub("", _DISPLAY_MATH.sub(r"\1", text).removeprefix("- ").strip())
