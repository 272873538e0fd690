"""The ways to score a reply, by name."""

import re
import threading
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

from icl_bench.core import BenchError, Row, Task
from icl_bench.grading.caveats import Stance
from icl_bench.grading.cleaning import CUT, fenced, folded, standard_characters, usual_quotes
from icl_bench.grading.extraction import (
    extract_answer,
    extract_label,
    extract_number,
    extract_text,
    extract_yesno,
    is_right,
    text_readings,
)
from icl_bench.grading.json_values import canonical, leaves, values_in
from icl_bench.grading.names import Labels, comparable
from icl_bench.grading.numerals import with_decimal_points
from icl_bench.grading.ratings import is_on_another_scale, without_scale
from icl_bench.grading.reading import Cues
from icl_bench.grading.texts import normalised
from icl_bench.grading.wording import Wording
from icl_bench.grading.words import REMARK, is_comment, scripts_apart, tokens, whole_words
from icl_bench.tasks.fields import marked_fields, without_commentary


def _f1(given: Iterable[Hashable], expected: Iterable[Hashable]) -> float:
    given_counts, expected_counts = Counter(given), Counter(expected)
    shared = (given_counts & expected_counts).total()
    return 2 * shared / (given_counts.total() + expected_counts.total()) if shared else 0.0


class Scorer:
    """Unless a subclass knows better, an answer is read whole, however many lines and sentences it has."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.wording = Wording(task.prompt, has_lines=any("\n" in query.answer for query in task.queries))
        # The usual wording closes a demo with a full stop of its own, which is no part of the answer.
        self._adds_full_stop = task.prompt.template is None or "{answer}." in task.prompt.template.answer

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        """The answer that the reply gives; None if it gives none."""
        answer = self.wording.whole_answer(reply, cut_off)
        if answer and _is_one_code_block(answer) and "```" not in query.answer:
            return fenced(answer) or None
        return answer

    def compare(self, answer: str, gold: str) -> float:
        """From 0 to 1."""
        return float(self._normalised(answer) == self._normalised(gold))

    def _normalised(self, text: str) -> str:
        text = normalised(text, self._task.answers.details)
        return (text.rstrip(".") or text) if self._adds_full_stop else text


def _is_one_code_block(text: str) -> bool:
    return text.startswith("```") and text.rstrip(".").endswith("```") and text.count("```") == 2


class Contains(Scorer):
    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        text = self.wording.own_part(reply, cut_off)
        if CUT not in text:
            return text or None
        # Without the gold, nobody can tell whether the rest of the reply would have held it.
        finished = re.sub(r"(?<!\w)\w*+\0", "", text)
        is_found = any(self.compare(finished, gold) for gold in (query.answer, *query.accepted) if gold)
        return finished if is_found else None

    def compare(self, answer: str, gold: str) -> float:
        # Unlike `normalised`, this keeps a leading article: "The Who" does not stand in "who knows".
        wanted = _searchable(gold)
        wanted = wanted.rstrip(". ") or wanted
        return float(bool(wanted and re.search(whole_words(wanted), _searchable(answer))))


def _searchable(text: str) -> str:
    return " ".join(scripts_apart(folded(text)).split())


class TokenF1(Scorer):
    def compare(self, answer: str, gold: str) -> float:
        # Equal texts score 1 even where they are all punctuation.
        return super().compare(answer, gold) or _f1(tokens(self._normalised(answer)), tokens(self._normalised(gold)))


class Chrf(Scorer):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._metric = _library_for("chrf", "sacrebleu").CHRF()

    def compare(self, answer: str, gold: str) -> float:
        if self._adds_full_stop:
            answer, gold = answer.rstrip(".") or answer, gold.rstrip(".") or gold
        percent: float = self._metric.sentence_score(standard_characters(answer), [standard_characters(gold)]).score
        return percent / 100


_SEPARATOR = r"[,;\n、]|(?<= )(?:and|&) "
_WRAPPING = r"""[ *_"'`\[\]{}.。]"""
_BULLET = re.compile(r"^ *+(?:[-•]|\d{1,2}[.)]) ", re.M)
_HEADING = re.compile(r"\A[^:,\n]{1,60}:[\s*]++")
_END_OF_LIST = re.compile(r"\n\n|\.\s|。| because ")


class LabelSet(Scorer):
    """F1 over labels, in any order."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._spellings = {comparable(label).strip(): label for label in reversed(task.answers.labels)}
        known = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True))) or "(?!)"
        # A known label is tried first, since it may itself hold a separator or a full stop.
        self._known = re.compile(
            rf"{_WRAPPING}{{0,12}}?({known})(?={_WRAPPING}*?(?:{_SEPARATOR}|{_END_OF_LIST.pattern}|\Z))"
        )
        self._item_end = re.compile(rf"(?P<last>{_END_OF_LIST.pattern}|\Z)|{_SEPARATOR}")
        self._rejected = re.compile(
            rf"[,;]? \(?(?:but |and )?(?!{known})(?:not|rather than|instead of) {_WRAPPING}?(?:{known})(?!\w)"
            rf"(?:{_WRAPPING}?,? n?or {_WRAPPING}?(?:{known})(?!\w))*[\"']?\)?"
        )
        self._one_label = Labels(task.answers.labels)

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        answer = self.wording.whole_answer(reply, cut_off)
        if answer is None:
            return None
        text = fenced(answer) or answer
        values = {field.name: field.value for field in marked_fields(text) if field.value}
        if len(names := without_commentary(values)) == 1:
            text = values[names[0]]
        claims = comparable(_BULLET.sub("", self._one_label.claims(text)))
        return ", ".join(sorted(self.labels_in(self._rejected.sub("", claims)))) or None

    def compare(self, answer: str, gold: str) -> float:
        return _f1(self.labels_in(answer), self.labels_in(gold))

    def labels_in(self, text: str) -> set[str]:
        """The items of the list that opens the text. Those that the task knows are spelled as it spells them."""
        text = comparable(_BULLET.sub("", text))
        if not self._known.match(text):
            text = _HEADING.sub("", text)
        labels, position = set(), 0
        while True:
            known = self._known.match(text, position)
            end = self._item_end.search(text, known.end() if known else position)
            assert end  # the end of the text ends an item
            labels.add(self._spellings[known[1]] if known else text[position : end.start()].strip(" *_\"'`[]{}."))
            if end["last"] is not None:
                return labels - {""}
            position = end.end()


class JsonFields(Scorer):
    """F1 over the (path, value) leaves of a JSON value."""

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        # Pure JSON is not cleaned, as a string in it may look like thinking or like a next question.
        is_pure = canonical(reply.strip().removeprefix("```json").strip("`")) is not None
        text = reply if is_pure else self.wording.own_part(reply, cut_off)
        text = self.wording.after_lead(text) or text
        values = list(values_in(text))
        # A value of the gold's shape comes first: beside an object, "[1]" is a footnote.
        wanted = "[" if query.answer.startswith("[") else "{"
        values = [value for value in values if value.startswith(wanted)] or values
        if not values:
            return canonical((self.wording.whole_answer(reply, cut_off) or "").removesuffix("."))
        if self._task.prompt.strategy != "cot":
            return values[0]
        return None if text.endswith(CUT) and not text.rstrip(f"{CUT}.` \n").endswith(("}", "]")) else values[-1]

    def compare(self, answer: str, gold: str) -> float:
        try:
            expected = leaves(gold)
        except ValueError:
            raise BenchError(f"The gold {gold[:60]!r} is not JSON. Choose another --icl-scorer than json.") from None
        return _f1(leaves(answer), expected)


_GOLDS_LOOKED_AT = 200
_SHARE_OF_LONG_GOLDS = 0.2


@lru_cache(maxsize=4096)
def _is_long(gold: str) -> bool:
    """Whether the rules for short answers would read only a part of this text: a first line, sentence or clause."""
    return any(reading != normalised(gold) for reading in text_readings(gold))


def _as_json(gold: str) -> str | None:
    return canonical(gold) if gold.startswith(("{", "[")) else None


class Exact(Scorer):
    """1 if the answer is the gold answer, and otherwise 0."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._json = JsonFields(task)
        self._lists = LabelSet(task) if any("," in label for label in task.answers.labels) else None

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        answers = self._task.answers
        if answers.kind == "text":
            return self._read_text(query, reply, cut_off)
        text = self.wording.in_our_words(reply, cut_off)
        if answers.kind == "yesno":
            return extract_yesno(text, query.question, cut_off, answers.yes_no)
        if answers.kind == "choice":
            return extract_answer(text, answers.kind, query.choices, cut_off)
        if answers.kind == "number" and answers.decimal == ",":
            text = with_decimal_points(text)
        if answers.out_of:
            text = without_scale(text, answers.out_of)
        if answers.kind == "label":
            answer = self._with_extra_labels(query, reply, extract_label(text, answers.labels, cut_off))
        else:
            answer = extract_number(text, query.question, cut_off)
        return None if answer and answers.out_of and is_on_another_scale(answer, text) else answer

    def compare(self, answer: str, gold: str) -> float:
        if self._task.answers.kind != "text":
            return float(is_right(answer, gold, self._task.answers.kind))
        if value := _as_json(gold):
            return float(canonical(answer) == value)
        return super().compare(answer, gold)

    def _read_text(self, query: Row, reply: str, cut_off: bool) -> str | None:
        """The golds' form says how much of the reply is its answer. An unlabelled row goes by the task's."""
        golds = (query.answer, *query.accepted) if query.answer else self._some_golds[:1]
        if golds and all(map(_as_json, golds)):
            return self._json.read(query, reply, cut_off)
        if not self._has_long_answers and not any(map(_is_long, golds)):
            return extract_text(self.wording.in_our_words(reply, cut_off), self._task.answers.details, cut_off)
        answer = self.wording.whole_answer(reply, cut_off)
        if answer and "```" not in query.answer:
            answer = fenced(answer) or answer
        return answer and self._normalised(answer)

    @cached_property
    def _some_golds(self) -> tuple[str, ...]:
        """Taken by id, so that the order of the file's rows changes no score."""
        labelled = sorted((query for query in self._task.queries if query.answer), key=lambda query: query.id)
        step = len(labelled) // _GOLDS_LOOKED_AT + 1
        return tuple(query.answer for query in labelled[::step])

    @cached_property
    def _has_long_answers(self) -> bool:
        """Among long answers, a reply that goes on past a one-line gold is another answer, not a remark."""
        return sum(map(_is_long, self._some_golds)) > _SHARE_OF_LONG_GOLDS * len(self._some_golds)

    def _with_extra_labels(self, query: Row, reply: str, label: str | None) -> str | None:
        """Where a gold may be a list of labels, a reply that lists more than one class does not give that class."""
        if not self._lists or label is None:
            return label
        listed = self._lists.read(query, reply, cut_off=False)
        return listed if listed and self._lists.labels_in(listed) > {label} else label


_SECONDS_ALLOWED = 5
_CUES = Cues("answer")
_SENTENCE_END = re.compile(rf"\.(?:\s|{CUT}|\Z)|\n(?<=\S\n)|,? {REMARK}")
_DELIMITED = re.compile(r"(?<!\\)\$\$?([^$]++)\$\$?|\\[(\[](.{1,2000}?)\\[)\]]", re.S)
_WITH_UNIT = re.compile(r"(-?[\d.,/]+)(?: [a-z]{3,})+")


class Maths(Scorer):
    """1 if the answer and the gold are the same mathematics, as math-verify sees it."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._library = _library_for("math", "math_verify")
        self._parse = lru_cache(maxsize=4096)(self._parsed)

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        """The last stated answer, or else a reply that is a bare formula, or else what math-verify finds in it."""
        text = self.wording.own_part(self.wording.in_our_words(reply, cut_off), cut_off)
        statements = islice(_CUES.statements(usual_quotes(text)), 200)
        for statement in sorted(statements, key=lambda statement: statement.stance is not Stance.FIRM):
            if statement.stance is Stance.DENIED:
                return None
            if not is_comment(statement.words) and (answer := _formula(statement.words)):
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
    sentence = usual_quotes(sentence).strip(' *"')
    if number := _WITH_UNIT.fullmatch(sentence):
        return number[1]
    return None if CUT in sentence else sentence or None


def _time_limit() -> int | None:
    """math-verify keeps its limit with a signal, which only the main thread can receive."""
    return _SECONDS_ALLOWED if threading.current_thread() is threading.main_thread() else None


def _library_for(scorer: str, module: str) -> ModuleType:
    """A library that only one scorer needs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise BenchError(
            f"The {scorer} scorer needs an extra library. Run: pip install 'icl-bench[{scorer}]'"
        ) from error


SCORERS: dict[str, type[Scorer]] = {
    "exact": Exact,
    "contains": Contains,
    "f1": TokenF1,
    "set": LabelSet,
    "json": JsonFields,
    "chrf": Chrf,
    "math": Maths,
    "judge": Scorer,  # reads the answer that the judge is then shown
}
