"""What JavaScript must know of this Python's Unicode, since its own is of another version."""

import re
import sys
from collections.abc import Callable
from functools import cache
from itertools import groupby
from unicodedata import category

from icl_bench.runtime import GRAM_PATTERNS, words
from icl_bench.search.export.compiling import Data


@cache
def unicode_tables(retrieval: str | None) -> Data:
    # Halves of surrogate pairs count as unknown, since two of them in a pattern would be read as one character.
    tables: Data = {"known": _ranges(lambda character: category(character) not in ("Cn", "Cs")), "patterns": {}}
    if retrieval == "grams":
        tables["patterns"] = {
            name: re.sub(r"\\U000(\w{5})", r"\\u{\1}", pattern.pattern) for name, pattern in GRAM_PATTERNS.items()
        }
    if retrieval == "words":
        alone = _ranges(lambda character: len(words(character * 2)) == 2 and character == character.casefold())
        joining = _ranges(lambda character: words(character * 2) == [character * 2])
        tables["patterns"] = {"word": f"[{joining}]+|[{alone}]"}
        tables["folded"] = {one: one.casefold() for one in map(chr, range(sys.maxunicode + 1)) if one != one.casefold()}
    return tables


def _ranges(holds: Callable[[str], bool]) -> str:
    """The inside of a character class."""
    runs = (list(run) for held, run in groupby(range(sys.maxunicode + 1), lambda code: holds(chr(code))) if held)
    return "".join("-".join(f"\\u{{{code:x}}}" for code in sorted({run[0], run[-1]})) for run in runs)
