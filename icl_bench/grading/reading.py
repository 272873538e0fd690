"""Where a reply states its answer, and the order in which it is searched: the same for every kind of answer."""

import re
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import Protocol

from icl_bench.grading.cleaning import CUT, own_answer


class _Form(Enum):
    DIRECT = auto()  # "The answer is ...": the answer comes at once
    SECTION = auto()  # "Final answer: ...": the answer, or sentences that lead to it
    WEAK = auto()  # "#### ...", "... is correct": counts only if it is nothing but an answer


_Statement = tuple[_Form, str]

_NOT_ASSERTED = "".join(
    rf"(?<!\b{words} )"
    for words in (
        *("if the", "whether the", "suppose the", "assume the", "not think the", "don't think the"),
        *("this", "that", "wrong", "incorrect", "partial", "previous", "intermediate"),
    )
)
_ASIDE = (
    r"(?: ?\([^()\n]{0,60}\)"
    r"|,? (?:to|for|in|of|here|we|i|rounded|expressed|therefore|then|thus|now|however)\b"
    r"""(?:["“][^"”\n]{0,200}["”]|(?! depend| whether| if )(?:[^\n.:"“]|\.\d)){0,100}?)??"""
)
_VERB = (
    r"(?: is| are|['’]s| (?:would|will)(?: \w{2,9})? be| (?:seems|appears|turns out|comes out) to be"
    r"| becomes| remains| equals| comes to| ?=)(?![^\W_])(?: as follows)?"
    # "must be 12." states an answer; "must be a place where ..." only describes one.
    r"| (?:must|should|has to) be\b"
    r"(?! (?-i:an?|some\w*|the|in|at) )(?= ?\S{1,40}(?: \S{1,20})?(?:[.,\n]\B|\n|\Z| because))"
)
_COLON = r"(?:\*{0,2} ?[:：](?:\*\*(?!\w))?)"
_LINE_START = re.compile(r"(?:\A|\n|[.!?] )[ \t*#>-]*(?:(?:the |my )?(?:correct|short) )?\Z", re.I)
_FINAL = re.compile(r"final[ _]\Z", re.I)
_SUBJECT = re.compile(
    r"(?:\A|\n|[.,:;!?] |\b(?:so|thus|therefore|hence|means|think|believe) )"
    r"(?!\W*(?:this|that|which|it|here|what)\b)((?:(?![.,:;] |\b(?:so|means) )[^\n]){1,80}?)"
    r" (?:is|would be|must be) (?:(?:the|our|my) )?(?:(?:correct|right|final|best) )?\Z",
    re.I,
)
_JSON_VALUE = re.compile(r"""\s*+\[?(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|([^,}\n]*+))(?!, ?"[^"]*"\])""")
_BRACE = re.compile(r"[{}]")
_OR_BOX = re.compile(r"\}[\s$\\(),]*(?:or|and)[\s$\\(]*\Z")
_PARAGRAPH = re.compile(r"(?<=[^\s:*])[ *]{0,4}\n\n")
_HASH = r"(?<!#)####[ \t]*+(?!#|\d+[.)] )(?=[^\n]{1,80}\Z|[^\w\n]{0,4}\d\S{0,40}(?: [a-z]+)?\.? ?\n)"
_CORRECTION = r"\b(?:wait|actually|sorry|correction)\W{1,3}(?:no\W{1,3})?(?:it is|it's|it should be|i meant?)\b"


class Cues:
    """The cues around a noun such as "answer", and the markers that need no noun."""

    def __init__(self, nouns: str, verdicts: str = "(?!)") -> None:
        # The greedy start makes the search run backwards: the usual cue is near the end.
        self._last = re.compile(
            rf"(?s:.*)(?:(?<![a-z])(?P<noun>{nouns})(?![a-z])|(?P<box>\\boxed ?\{{)|(?P<hash>{_HASH})"
            rf"|(?P<verdict>{verdicts})|(?P<correction>{_CORRECTION}))",
            re.I,
        )
        self._link = re.compile(
            rf"{_NOT_ASSERTED}(?:{nouns})(?: choice| option)?(?:(?P<json>[\"'] ?:)|(?P<tag>>)"
            rf"|\*{{0,2}}{_ASIDE}(?:(?P<verb>{_VERB})(?P<that> that\b)?{_COLON}?|{_COLON}| - )"
            rf"|(?P<heading>\*{{0,2}} ?\n))",
            re.I,
        )

    def statements(self, reply: str) -> Iterator[_Statement]:
        """The statements, last first. Each ends where the next begins, which keeps the work linear."""
        searched = end = len(reply)
        rival = ""
        while cue := self._last.match(reply, 0, searched):
            kind = cue.lastgroup or ""
            searched, after = cue.span(kind)
            if kind == "box":
                content = _braced(reply, after, end).replace("- ", "-", 1) + rival  # no bullet in a box
                hedged = _OR_BOX.search(reply, max(searched - 16, 0), searched)
                rival = f" or {content[:200]}" if hedged else ""
                statement = None if hedged else (_Form.DIRECT, content)
                end = searched
            elif kind == "noun" and (link := self._link.match(reply, searched, end)):
                statement = _linked(link, reply[link.end() : end])
            elif kind in ("noun", "verdict"):
                statement = _subject(reply, searched)
            else:
                statement = _Form.WEAK, reply[after:end]
            if statement:
                yield statement
                end = searched


def _linked(link: re.Match[str], words: str) -> _Statement | None:
    if link["verb"]:
        return (_Form.SECTION, _first_paragraph(words)) if link["that"] else (_Form.DIRECT, words)
    reply, start = link.string, link.start()
    if link["json"]:
        value = _JSON_VALUE.match(words)
        return _Form.DIRECT, value[value.lastindex or 0] if value else words
    if link["tag"]:
        return (_Form.SECTION, words.partition("</")[0]) if reply.endswith("<", 0, start) else None
    if _FINAL.search(reply, max(start - 6, 0), start):
        return _Form.SECTION, _first_paragraph(words)
    if _LINE_START.search(reply, max(start - 24, 0), start):
        return _Form.SECTION, words
    return None if link["heading"] else (_Form.WEAK, words)


def _subject(reply: str, end: int) -> _Statement | None:
    """The 5 of "5 is the answer"."""
    before = reply[max(end - 120, 0) : end]
    if " is " not in before and " be " not in before:
        return None
    subject = _SUBJECT.search(before)
    return (_Form.WEAK, subject[1]) if subject else None


def _braced(reply: str, start: int, end: int) -> str:
    depth = 1
    for brace in _BRACE.finditer(reply, start, end):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return reply[start : brace.start()]
    return reply[start:end] + CUT


def _first_paragraph(words: str) -> str:
    return _PARAGRAPH.split(words, maxsplit=1)[0]


# The order of the search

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
        if form is _Form.DIRECT:
            answer = reader.stated(words)
            if answer is None and words.startswith(" not "):
                denied.add(reader.stated(words.removeprefix(" not")))
            elif answer and "," in words and _TAKEN_BACK.match(words):
                denied.add(answer)
                continue
        elif form is _Form.SECTION:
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
