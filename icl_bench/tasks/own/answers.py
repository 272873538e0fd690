"""The kind of a task's answers, and their canonical form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice

from icl_bench.core import KINDS, Answers, BenchError, Kind, Row
from icl_bench.tasks.own.cells import LABEL_JOIN, Number, fold, is_structured, labels_of, one_line, quoted
from icl_bench.tasks.own.choices import gold_letters
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.records import Record

_MAX_INFERRED_CLASSES = 200
_MAX_INFERRED_LABEL_LENGTH = 80
_MAX_RATING_SCALE = 12  # 0 to 10, and one word such as NA
_MOSTLY = 0.75

YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_BITS = {"1": "yes", "0": "no"}
_CODE = re.compile(r"0\d+")  # 007 names something; it does not count it


def settle_answers(groups: Sequence[Sequence[Record]], files: TaskFiles) -> tuple[Answers, list[list[Record]]]:
    """What the answers are like, and the records with theirs in that form. Each group is the records of one file."""
    written = list(chain(*groups))
    kind = _settle_kind(written, files)
    settled = _canonicalised(kind, groups, files)
    golds = {gold for record in chain(*settled) for gold in (record.answer, *record.accepted) if kind == "label"}
    labels = set(chain(*map(labels_of, golds))) if files.scorer == "set" else golds
    answers = Answers(kind, tuple(sorted(labels)), files.scorer or "exact")
    if files.rules.keeps_own_spelling:
        yes_no = _own_yes_and_no(written) if kind == "yesno" else answers.yes_no
        answers = replace(answers, decimal=files.decimal, yes_no=yes_no)
    return answers, settled


def _infer_kind(records: Sequence[Record]) -> Kind:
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


def _settle_kind(records: Sequence[Record], files: TaskFiles) -> Kind:
    """The kind that is set, or that the scorer implies, or that the answers have."""
    if kind := next((kind for kind in KINDS if kind == files.kind), None):
        return kind
    if files.scorer == "set":
        return "label"
    if files.rules.infers_free_text and not any(record.choices for record in records):
        answers = {record.answer for record in records}
        if files.scorer not in (None, "exact") or any("\n" in answer or is_structured(answer) for answer in answers):
            return "text"
    return _infer_kind(_one_per_answer(records))


def _canonicalised(kind: Kind, groups: Sequence[Sequence[Record]], files: TaskFiles) -> list[list[Record]]:
    if files.scorer == "set":
        labels = [one_line(label) for record in chain(*groups) for label in labels_of(record.answer)]
        spellings = iter(_commonest_spellings(labels))
    else:
        spellings = iter(canonical_answers(kind, [_one_per_answer(group) for group in groups], files.decimal))

    def respelled(record: Record) -> Record:
        if files.scorer == "set":
            own_labels = dict.fromkeys(islice(spellings, len(labels_of(record.answer))))
            answer, accepted = LABEL_JOIN.join(own_labels), list[str]()
        else:
            answer, *accepted = dict.fromkeys(islice(spellings, 1 + len(record.accepted)))
        rationale = record.rationale and bare_rationale(record, answer)
        return replace(record, answer=answer, accepted=tuple(accepted), rationale=rationale)

    return [list(map(respelled, group)) for group in groups]


def canonical_answers(kind: Kind, groups: Sequence[Sequence[Record]], decimal: str | None) -> list[str]:
    records = list(chain(*groups))
    match kind:
        case "number":
            return [number for group in groups for number in _plain_numbers(group, decimal)]
        case "choice":
            return gold_letters(records)
        case "yesno":
            return [_yes_or_no(record) for record in records]
        case "label":
            return _commonest_spellings([one_line(record.answer) for record in records])
        case "text":
            return [str(record.answer) for record in records]


def _own_yes_and_no(records: Sequence[Record]) -> tuple[str, str]:
    """The commonest spellings of the two answers."""
    counts = Counter(record.answer.removesuffix(".") for record in records)
    ranked = sorted(counts, key=lambda word: (counts[word], word))
    words = {(YES_NO | _BITS).get(class_of(word)): str(word) for word in ranked}
    return words.get("yes", "yes"), words.get("no", "no")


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


# Numbers as people write them, turned into plain decimals

_LOOK_ALIKES = str.maketrans("−–’\u202f\u2009", "--'  ")
_UNIT = re.compile(r"^([-+]?)[$€£¥₹] ?| ?[$€£¥₹%]$")


def _pattern(point: str, comma: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{comma} ']\d{{3}})+|(?:[{comma}]\d\d)+[{comma}]\d{{3}})"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{point}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{point}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d\d?)?"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def readings(text: str) -> dict[str, str]:
    """Decimal mark -> the number that the text is with that mark. Empty if it is no number."""
    bare = _UNIT.sub(r"\1", text.translate(_LOOK_ALIKES))
    marks = "." if isinstance(text, Number) else ".,"
    return {mark: _plain(found) for mark in marks if (found := _PATTERNS[mark].fullmatch(bare))}


def _plain_numbers(records: Sequence[Record], decimal: str | None) -> list[str]:
    """The answers of one file. Those that fit one decimal mark alone settle the ones that fit both."""
    all_readings = [readings(record.answer) for record in records]
    proven = {
        mark
        for record, by_mark in zip(records, all_readings, strict=True)
        if len(by_mark) == 1 and not isinstance(record.answer, Number)
        for mark in by_mark
    }
    mark = decimal or (proven.pop() if len(proven) == 1 else None)
    return [_settle(record, by_mark, mark) for record, by_mark in zip(records, all_readings, strict=True)]


def _settle(record: Record, by_mark: dict[str, str], mark: str | None) -> str:
    numbers = set(by_mark.values())
    if len(numbers) == 1:
        return numbers.pop()
    if numbers and mark:
        return by_mark[mark]
    answer = f"{record.where}: the answer {quoted(record.answer)}"
    if not numbers:
        raise BenchError(f"{answer} is not a number. Mend it, or set --icl-kind text or label.")
    raise BenchError(
        f"{answer} is {by_mark['.']} with a decimal point and {by_mark[',']} with a decimal comma. "
        "Choose with --icl-decimal . or --icl-decimal ,"
    )


def _plain(found: re.Match[str]) -> str:
    whole = re.sub(r"\D", "", found["whole"])
    number = Decimal(f"{found['sign']}0{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


# A rationale loses its closing answer sentence, which the prompt adds

_LINK = r"(?:and|so|thus|therefore|hence)"
_CLAUSE_START = rf"(?:^|(?<=[.!?,;\n。])|(?= (?:{_LINK}|(?-i:The))\b))"
_STATEMENT = r"(?:the (?:final |correct )?answer is\b:?|(?:final )?answer:)"
_CLOSING = re.compile(
    rf"(?:{_CLAUSE_START}\s{{0,2}}\**(?:{_LINK},? )*{_STATEMENT}|####)(?P<stated>[^\n]*)\Z", re.IGNORECASE
)
_TAIL_CHARACTERS = 200


def bare_rationale(record: Row, gold: str) -> str:
    text = record.rationale
    answer = f"{gold} {(record.choices or {}).get(gold, '')}"
    start = max(0, len(text) - len(answer) - _TAIL_CHARACTERS)
    while closing := _CLOSING.search(text, start):
        # A unit may follow the answer; a longer sentence is reasoning, as in "The answer is found by ...".
        if len(closing["stated"].split()) <= len(answer.split()) + 1:
            text = re.sub(r"[,;]\Z", ".", text[: closing.start()].rstrip())
        else:
            start = closing.start("stated")
    return text
