"""Numbers, tables and foreign text, as the reports print them."""

import re
from collections.abc import Iterable, Sequence

import tabulate

from icl_bench.stats import Estimate

tabulate.WIDE_CHARS_MODE = False  # or padding would depend on whether wcwidth is installed

Table = tuple[Sequence[str], Sequence[Sequence[object]]]  # headers and rows, as plain text

_MARKUP = re.compile(r"[\\`*\[\]|#~$!]|(?<![^\W_])_|_(?![^\W_])")


def markdown_text(value: object) -> str:
    """Text from users or models, which stays text on one line."""
    line = " ".join("".join(char if char.isprintable() else " " for char in str(value)).split())
    return _MARKUP.sub(r"\\\g<0>", line).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_code(command: str) -> str:
    """A command that can be copied. One with a name that could end a code span is escaped as text."""
    is_plain = command.isprintable() and not set(command) & set("`<>")
    return f"`{command}`" if is_plain else markdown_text(command)


def terminal_text(text: str) -> str:
    """Text from users or models, without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() or char in "\n\t" else repr(char)[1:-1] for char in text)


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:z.1f}"


def points(fraction: float) -> str:
    return f"{100 * fraction:+z.1f}"


def with_interval(estimate: Estimate | None, *, signed: bool = False) -> str:
    if estimate is None:
        return "not run"
    if not estimate.n:
        return "no queries"
    value, low, high = map(points if signed else percent, estimate[:3])
    return f"{value} ({low} to {high})"


def dollars(amount: float) -> str:
    return f"${amount:,.{2 if amount >= 1 else 4}f}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(items: Sequence[object], most_named: int | None = None) -> str:
    if most_named and len(items) > most_named + 1:
        items = [*items[:most_named], f"{len(items) - most_named:,} more"]
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last


def markdown_table(table: Table, links: Sequence[str] = ()) -> str:
    """With `links`, each row ends in one to its detail."""
    headers, cells = table[0], [[markdown_text(cell) for cell in row] for row in table[1]]
    if links:
        headers, cells = [*headers, ""], [[*row, f"[detail]({link})"] for row, link in zip(cells, links, strict=True)]
    return tabulate.tabulate(cells, headers, "github", disable_numparse=True)


def terminal_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[terminal_text(str(cell)) for cell in row] for row in rows]
    return tabulate.tabulate(cells, headers, disable_numparse=True)
