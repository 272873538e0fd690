"""Read a short free text."""

import re
import unicodedata

from icl_bench.grading.cleaning import CUT, fenced, folded
from icl_bench.grading.reading import Cues

_WRAPPERS = ("**", "__", "``", '""', "''", "$$", "«»", "「」")
_ARTICLES = re.compile(r"\A(?:(?:the|an?) (?=[^\W\d]{2}))+")
_ABBREVIATIONS = (r"\w", "st|mt|ft|dr|mr|ms|jr|sr|vs|no|co", "mrs|inc|ltd|gen|rev|etc|vol", "bros|prof")
_FULL_STOP = r"\.(?<=\S\.)" + "".join(rf"(?<!\b(?:{same_length})\.)" for same_length in _ABBREVIATIONS)
_NEXT_SENTENCE = rf"\S++ \S++ \S|[^{CUT}]{{0,80}}{CUT}|[^.]{{1,80}}[.!]\Z"
_REMARK = re.compile(
    rf"(?<=\S)(?:,? because|, since|, which|, as it) |{_FULL_STOP}[*\"']{{0,2}} (?={_NEXT_SENTENCE})", re.I
)
_BOLD_START = re.compile(r"\*\*([^*]++)\*\*(?=[,.;]| \(| - )")
_CLOSING_MARK = re.compile("FULL STOP|DANDA|COMMA$|SEMICOLON")  # in the Unicode names of every script's marks
_MOST_WORDS_ALONE = 6


class Texts:
    cues = Cues("answer")

    def stated(self, words: str) -> str | None:
        if words.lstrip(" :\n").startswith("```"):
            return normalised(fenced(words) or "") or None
        line = words.strip().partition("\n")[0]
        bold = _BOLD_START.match(line)
        answer = bold[1] if bold else _REMARK.split(line, maxsplit=1)[0]
        if answer.endswith(f".{CUT}"):
            answer = answer.removesuffix(CUT)
        return None if CUT in answer or answer.endswith(("answer is", "answer is:")) else normalised(answer) or None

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
            return normalised(block)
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
    text = text.rstrip(".!,; ") or text[:1]
    if not text[-1:].isascii() and _CLOSING_MARK.search(unicodedata.name(text[-1], "")):
        return text[:-1]
    if len(text) > 2 and text[0] + text[-1] in _WRAPPERS:
        return text[1:-1].strip()
    if text.startswith(("\\(", "\\[")) and text.endswith(("\\)", "\\]")):
        return text[2:-2].strip()
    if text.count("**") == 1:  # the other half is before the cue
        text = text.removeprefix("**").removesuffix("**")
    return _ARTICLES.sub("", text.removeprefix("- ").strip())
