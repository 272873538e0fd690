"""The value of a cell as text, the same in every format."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from icl_bench.core import BenchError
from icl_bench.tasks.own.files import unix_lines

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Number(str):
    """A number that the file stores as one, so its point is surely a decimal point."""


@dataclass(frozen=True)
class Broken:
    """A cell with no usable value. It is a fault only in a column that the task reads."""

    cause_and_fix: str


def cell_text(cell: object, where: str, role: str) -> str:
    match cell:
        case Number():
            return cell
        case str():
            if _NOT_TEXT.search(cell):
                raise BenchError(f"{where}: the {role} holds a NUL or half of a surrogate pair. Remove it.")
            text = unicodedata.normalize("NFC", unix_lines(cell))
            return text.replace("\u00a0", " ").strip("\ufeff\u200b").strip()
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case int():
            return Number(cell)
        case float():
            # Spreadsheets show 15 digits; the rest is binary noise.
            return Number(f"{Decimal(f'{cell:.15g}'):f}")
        case Broken():
            raise BenchError(f"{where}: the {role} {cell.cause_and_fix}")
    raise BenchError(
        f"{where}: the {role} is a list or an object. Give one text or number, or name one field of it "
        "with --icl-column ROLE=HEADER.FIELD."
    )


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def one_line(text: str) -> str:
    return " ".join(text.split())


def fold(text: str) -> str:
    """What texts share if they differ only in case or spacing."""
    return one_line(text).casefold()


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
