"""Where a reply states its answer, and the order in which it is searched: the same for every kind of answer."""

import re
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple, Protocol

from icl_bench.grading import languages
from icl_bench.grading.caveats import Stance, changes_mind, stance_of
from icl_bench.grading.cleaning import CUT, own_answer, usual_quotes
from icl_bench.tasks.fields import Field, headed_fields, marked_fields, without_commentary


class _Form(Enum):
    DIRECT = auto()  # "The answer is ...": the answer comes at once
    SECTION = auto()  # "Final answer: ...": the answer, or sentences that lead to it
    WEAK = auto()  # "#### ...", "... is correct": counts only if it is nothing but an answer


class Statement(NamedTuple):
    form: _Form
    words: str  # those that hold the answer
    start: int  # of its cue
    stance: Stance


_NOT_ASSERTED = "".join(
    rf"(?<!\b{words} )"
    for words in (
        *("if the", "whether the", "suppose the", "assume the"),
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
_CORRECTION = (
    r"\b(?:wait|actually|sorry|correction|on (?:second thoughts?|reflection))\W{1,3}(?:no\W{1,3})?"
    r"(?:it is|it's|it should be|i meant?|make that)\b"
    r"|\b(?:(?:wait|actually),? no|no,? wait|scratch that|correction)[,:.]"
    r"|\bbut it(?: is|'s) (?:actually|really|in fact)\b"
)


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
        self._noun = re.compile(rf"(?:final |predicted )?(?:{nouns})", re.I)

    def is_noun(self, name: str) -> bool:
        return self._noun.fullmatch(name) is not None

    def statements(self, reply: str) -> Iterator[Statement]:
        """The statements, last first. Each ends where the next begins, which keeps the work linear."""
        searched = end = len(reply)
        rival = ""
        while cue := self._last.match(reply, 0, searched):
            kind = cue.lastgroup or ""
            searched, after = cue.span(kind)
            stance = Stance.FIRM
            if kind == "box":
                content = _braced(reply, after, end).replace("- ", "-", 1) + rival  # no bullet in a box
                hedged = _OR_BOX.search(reply, max(searched - 16, 0), searched)
                rival = f" or {content[:200]}" if hedged else ""
                statement = None if hedged else (_Form.DIRECT, content)
                end = searched
            elif kind == "noun" and (link := self._link.match(reply, searched, end)):
                statement = _linked(link, reply[link.end() : end])
                stance = stance_of(reply[max(searched - 200, 0) : searched], link[0], reply[link.end() : end])
            elif kind in ("noun", "verdict"):
                statement = _subject(reply, searched)
            else:
                statement = _Form.WEAK, reply[after:end]
            if statement:
                yield Statement(*statement, searched, stance)
                end = searched


def _linked(link: re.Match[str], words: str) -> tuple[_Form, str] | None:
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


def _subject(reply: str, end: int) -> tuple[_Form, str] | None:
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
_OTHER_CUE = re.compile(languages.CUE, re.I)
_TAKEN_BACK = re.compile(
    r"(?:[^\n.]|\.\d){1,80}?, (?:which|but (?:that|this|it)) is "
    r"(?:not (?:the (?:right |correct )?answer|right|correct)|wrong|incorrect)\b"
)


class Reader(Hashable, Protocol):
    """Reads one kind of answer."""

    cues: Cues

    def claims(self, text: str) -> str:
        """The text without its caveats."""

    def stated(self, words: str) -> str | None:
        """The answer in the words that follow "the answer is"."""

    def opening(self, text: str) -> str | None:
        """The answer that the text opens with, where that is no mere start of a sentence."""

    def implied(self, text: str) -> str | None:
        """The answer that the text arrives at without stating it."""


def read(text: str, reader: Reader, truncated: bool) -> str | None:
    reply = own_answer(text, truncated)
    fields = marked_fields(reply) or ([] if reply.isascii() else marked_fields(usual_quotes(reply)))
    if len(fields) > 1 or (fields and fields[0].before):  # JSON with one field may itself be the answer
        return _answer_in_fields(fields, reader) or None
    if (fields := headed_fields(reply)) and not changes_mind(reply) and (answer := _bare_field(fields, reader)):
        return answer
    return _answer_in_prose(reply, reader) or None


def _possible_values(fields: list[Field], reader: Reader) -> list[str]:
    values = {field.name: field.value for field in fields if field.value}
    names = without_commentary(values)
    names = [name for name in names if reader.cues.is_noun(name)] or names
    return [values[name] for name in [name for name in names if name.startswith("final")] or names]


def _answer_in_fields(fields: list[Field], reader: Reader) -> str | None:
    """Of several fields that are no commentary, the only one that holds an answer."""
    values = _possible_values(fields, reader)
    if len(values) > 1:
        answers = set(filter(None, map(reader.opening, values)))
        return answers.pop() if len(answers) == 1 else None
    return next((_value_of_field(value, reader) for value in values), None)


def _value_of_field(value: str, reader: Reader) -> str | None:
    answer = None if any(reader.cues.statements(value)) or "\n" in value else reader.stated(value)
    return _answer_in_prose(value, reader) if answer is None else answer


def _bare_field(fields: list[Field], reader: Reader) -> str | None:
    """Headings may also part the steps of some working, so a field counts only where no other could."""
    values = _possible_values(fields, reader)
    if len(values) > 1 or not values or "\n" in values[0]:
        return None
    is_named = any(reader.cues.is_noun(field.name) for field in fields)
    is_stated_elsewhere = not is_named and any("final answer" in field.value.lower() for field in fields)
    return None if is_stated_elsewhere or not reader.opening(values[0]) else _value_of_field(values[0], reader)


def _answer_in_prose(reply: str, reader: Reader) -> str | None:
    reply = usual_quotes(reply)
    reply = (_OTHER_CUE.sub(" The answer is ", reply) if languages.may_hold_a_cue(reply) else reply).strip()
    if "```" in reply:
        reply = _FENCE_LANGUAGE.sub("\n", reply)
    return _last_answer(reply, reader)


def _last_answer(reply: str, reader: Reader) -> str | None:
    """The last firm statement counts. One that only weighs an answer gives way to what was said before it."""
    denied: set[str | None] = set()
    weighed: list[tuple[Statement, str]] = []
    for statement in islice(reader.cues.statements(reply), _MOST_STATEMENTS):
        answer, words = _answer_in(statement, reader), statement.words
        if statement.stance is Stance.DENIED or (answer and "," in words and _TAKEN_BACK.match(words)):
            denied.add(answer)
        elif answer is None:
            if words.startswith(" not "):
                denied.add(reader.stated(words.removeprefix(" not")))
        elif statement.stance is not Stance.FIRM:
            weighed.append((statement, answer))
        else:
            answer = _against_later(answer, statement.start, weighed, reply)
            break
    else:
        answer = _without_firm_statement(reply, weighed, reader)
    return None if answer in denied else answer


def _answer_in(statement: Statement, reader: Reader) -> str | None:
    if statement.form is _Form.DIRECT:
        return reader.stated(statement.words)
    if statement.form is _Form.SECTION:
        return _unstated(statement.words, reader)
    return reader.opening(statement.words) or None


def _against_later(answer: str, start: int, weighed: list[tuple[Statement, str]], reply: str) -> str:
    """An answer stands against those that are weighed after it, unless the reply changes its mind or may have."""
    for statement, other in weighed:
        if statement.stance is not Stance.CAVEAT and changes_mind(reply[start : statement.start]):
            return other
        if statement.stance is Stance.CONDITIONAL and other != answer:
            return UNCLEAR
    return answer


def _without_firm_statement(reply: str, weighed: list[tuple[Statement, str]], reader: Reader) -> str | None:
    supposed = [(statement, answer) for statement, answer in weighed if statement.stance is not Stance.CAVEAT]
    if not supposed:
        return _unstated(reply, reader)
    first, answer = supposed[-1]
    if opening := reader.opening(reply[: first.start]):
        return _against_later(opening, 0, supposed, reply)
    claims = reader.claims(reply)
    if first.words.strip()[:40] not in claims and (claimed := _unstated(claims, reader)):
        return claimed
    return _against_later(answer, first.start, supposed, reply)


def _unstated(text: str, reader: Reader) -> str | None:
    text = reader.claims(text)
    answer = reader.opening(text)
    return reader.implied(text) if answer is None and CUT not in text else answer
