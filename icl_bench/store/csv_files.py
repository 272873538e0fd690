"""CSV in which text stays text."""

import csv
from collections.abc import Iterable
from io import StringIO


def safe_field(text: str) -> str:
    """Text on one line, which no spreadsheet runs as a formula."""
    if text.isalnum():
        return text
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text)
    is_number = text.removeprefix("-").replace(".", "").isdigit()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) and not is_number else text


def plain_text(field: str) -> str:
    """The text that `safe_field` was given."""
    return field.removeprefix("'")


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """None becomes an empty field."""
    with StringIO() as text:
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()
