"""The kind of a task's answers, and their canonical form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from icl_bench.core import KINDS, BenchError, Kind
from icl_bench.tasks.own.cells import fold, one_line, quoted
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.gold_letters import gold_letters
from icl_bench.tasks.own.golds import LABEL_JOIN, is_structured
from icl_bench.tasks.own.numerals import plain_numbers, readings
from icl_bench.tasks.own.records import Record

_MAX_INFERRED_CLASSES = 200
_MAX_INFERRED_LABEL_LENGTH = 80
_MAX_RATING_SCALE = 12  # 0 to 10, and one word such as NA
_MOSTLY = 0.75

YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_BITS = {"1": "yes", "0": "no"}
_CODE = re.compile(r"0\d+")  # 007 names something; it does not count it


def infer_kind(records: Sequence[Record]) -> Kind:
    if any(record.choices for record in records):
        return "choice"
    answers = {class_of(answer) for answer in {record.answer for record in records}}
    if answers <= YES_NO.keys():
        return "yesno"
    if answers == _BITS.keys():
        return "label"
    has_codes = any(map(_CODE.fullmatch, answers))
    number_share = 0 if has_codes else sum(bool(readings(answer)) for answer in answers) / len(answers)
    if number_share == 1:
        return "number"
    question_count = len({record.identity for record in records})
    if (
        len(answers) <= min(question_count / 2, _MAX_INFERRED_CLASSES)
        and max(map(len, answers)) <= _MAX_INFERRED_LABEL_LENGTH
        and (number_share < _MOSTLY or len(answers) <= _MAX_RATING_SCALE)
    ):
        return "label"
    # A slip among numbers gets a message, and does not quietly change how all answers are graded.
    return "number" if number_share >= _MOSTLY else "text"


def settle_kind(records: Sequence[Record], files: TaskFiles) -> Kind:
    """The kind that is set, or that the scorer implies, or that the answers have."""
    if kind := next((kind for kind in KINDS if kind == files.kind), None):
        return kind
    if files.scorer == "set":
        return "label"
    if not files.first_wording and not any(record.choices for record in records):
        answers = {record.answer for record in records}
        if files.scorer not in (None, "exact") or any("\n" in answer or is_structured(answer) for answer in answers):
            return "text"
    return infer_kind(_one_per_answer(records))


def canonicalised(kind: Kind, groups: Sequence[Sequence[Record]], files: TaskFiles) -> list[list[Record]]:
    """The records with every answer in its canonical form. Each group is the records of one file."""
    if files.scorer == "set":
        labels = [one_line(label) for record in chain(*groups) for label in labels_of(record.answer)]
        spellings = iter(_commonest_spellings(labels))
    else:
        spellings = iter(canonical_answers(kind, [_one_per_answer(group) for group in groups], files.decimal))

    def respelled(record: Record) -> Record:
        if files.scorer == "set":
            own_labels = dict.fromkeys(islice(spellings, len(labels_of(record.answer))))
            return replace(record, answer=LABEL_JOIN.join(own_labels))
        answer, *accepted = dict.fromkeys(islice(spellings, 1 + len(record.accepted)))
        return replace(record, answer=answer, accepted=tuple(accepted))

    return [list(map(respelled, group)) for group in groups]


def canonical_answers(kind: Kind, groups: Sequence[Sequence[Record]], decimal: str | None) -> list[str]:
    records = list(chain(*groups))
    match kind:
        case "number":
            return [number for group in groups for number in plain_numbers(group, decimal)]
        case "choice":
            return gold_letters(records)
        case "yesno":
            return [_yes_or_no(record) for record in records]
        case "label":
            return _commonest_spellings([one_line(record.answer) for record in records])
        case "text":
            return [str(record.answer) for record in records]


def own_yes_and_no(records: Sequence[Record]) -> tuple[str, str]:
    """The commonest spellings of the two answers. Call it before they are made canonical."""
    counts = Counter(record.answer.removesuffix(".") for record in records)
    ranked = sorted(counts, key=lambda word: (counts[word], word))
    words = {(YES_NO | _BITS).get(class_of(word)): str(word) for word in ranked}
    return words.get("yes", "yes"), words.get("no", "no")


def labels_of(answer: str) -> list[str]:
    return answer.split(LABEL_JOIN)


def _one_per_answer(records: Sequence[Record]) -> list[Record]:
    return [one for r in records for one in (r, *(replace(r, answer=answer) for answer in r.accepted))]


def _yes_or_no(record: Record) -> str:
    word = class_of(record.answer)
    if answer := YES_NO.get(word) or _BITS.get(word):
        return answer
    raise BenchError(
        f"{record.where}: the answer {quoted(record.answer)} is not yes or no. Mend it, or set --icl-kind label."
    )


def _commonest_spellings(labels: Sequence[str]) -> list[str]:
    counts = Counter(labels)
    # The last one stays: the commonest, and of equals the plainest, in any row order.
    ranked = sorted(counts, key=lambda label: (counts[label], label.isascii(), -len(label), label))
    by_class = {class_of(label): label for label in ranked}
    spellings = {label: by_class[class_of(label)] for label in counts}
    return [spellings[label] for label in labels]


def class_of(answer: str) -> str:
    """What spellings of one class share: no case, spacing, full-width letters or closing full stop."""
    return fold(unicodedata.normalize("NFKC", answer)).removesuffix(".") or answer
