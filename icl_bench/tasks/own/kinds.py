"""The kind of a task's answers, and their canonical form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from icl_bench.core.errors import BenchError
from icl_bench.core.task import Kind
from icl_bench.tasks.own.cells import fold, one_line, quoted
from icl_bench.tasks.own.gold_letters import gold_letters
from icl_bench.tasks.own.numerals import plain_numbers, readings
from icl_bench.tasks.own.records import Record

_MAX_INFERRED_CLASSES = 200
_MAX_INFERRED_LABEL_LENGTH = 80
_MAX_RATING_SCALE = 12  # 0 to 10, and one word such as NA
_MOSTLY = 0.75

_YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_BITS = {"1": "yes", "0": "no"}
_CODE = re.compile(r"0\d+")  # 007 names something; it does not count it


def infer_kind(records: Sequence[Record]) -> Kind:
    if any(record.choices for record in records):
        return "choice"
    answers = {_class_of(record.answer) for record in records}
    if answers <= _YES_NO.keys():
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


def canonical_answers(kind: Kind, queries: Sequence[Record], demos: Sequence[Record], decimal: str | None) -> list[str]:
    """The answers of the queries, then those of the demos."""
    records = [*queries, *demos]
    match kind:
        case "number":
            return plain_numbers(queries, decimal) + plain_numbers(demos, decimal)
        case "choice":
            return gold_letters(records)
        case "yesno":
            return [_yes_or_no(record) for record in records]
        case "label":
            return _commonest_spellings([one_line(record.answer) for record in records])
        case "text":
            return [str(record.answer) for record in records]


def _yes_or_no(record: Record) -> str:
    word = _class_of(record.answer)
    if answer := _YES_NO.get(word) or _BITS.get(word):
        return answer
    raise BenchError(
        f"{record.where}: the answer {quoted(record.answer)} is not yes or no. Mend it, or set --icl-kind label."
    )


def _commonest_spellings(labels: Sequence[str]) -> list[str]:
    counts = Counter(labels)
    # The last one stays: the commonest, and of equals the plainest, in any row order.
    ranked = sorted(counts, key=lambda label: (counts[label], label.isascii(), -len(label), label))
    spellings = {_class_of(label): label for label in ranked}
    return [spellings[_class_of(label)] for label in labels]


def _class_of(answer: str) -> str:
    """What spellings of one class share: no case, spacing, full-width letters or closing full stop."""
    return fold(unicodedata.normalize("NFKC", answer)).removesuffix(".") or answer
