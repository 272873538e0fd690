"""Numbers as people write them, turned into plain decimals."""

import re
from collections.abc import Sequence
from decimal import Decimal

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import Number, quoted
from icl_bench.tasks.own.records import Record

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


def plain_numbers(records: Sequence[Record], decimal: str | None) -> list[str]:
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
