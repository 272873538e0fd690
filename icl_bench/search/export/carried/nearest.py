"""Finds a question's demos in a stored index, as `nearest.mjs` does. `export/indexing.py` writes the index."""

import math
import struct
import sys
from array import array
from base64 import b64decode
from collections.abc import Callable, Sequence
from heapq import nlargest
from itertools import accumulate
from operator import mul
from typing import Any

from icl_bench.runtime import Bm25, Column, Grams, column_texts
from icl_bench.search.export.carried.inputs import Query

_dot = getattr(math, "sumprod", lambda one, other: sum(map(mul, one, other)))


class Pool:
    def __init__(self, stored: dict[str, Any]) -> None:
        self._stored, self._fixed = stored, set(stored["fixed"])
        self._nearest = {"grams": _by_grams, "words": _by_words, "cosine": _by_cosine}[stored["by"]](stored)

    def demos(self, query: Query, embed: Any = None) -> list[dict[str, Any]]:
        """The nearest rows that are not fixed demos. The nearest comes last."""
        rows = [row for row in self._nearest(query, embed) if row not in self._fixed][: self._stored["k"]]
        return [self._stored["rows"][row] for row in reversed(rows)]


Nearest = Callable[[Query, Any], list[int]]


def _by_grams(stored: dict[str, Any]) -> Nearest:
    index = Grams([])
    index.size = len(stored["rows"])
    index.columns = [
        Column(column["rows"], _by_key(column, "holders"), column["weights"], column["scales"])
        for column in stored["columns"]
    ]
    return lambda query, _: index.nearest(
        column_texts(stored["names"], stored["longest"], query.text, query.columns, query.choices), stored["depth"]
    )


def _by_words(stored: dict[str, Any]) -> Nearest:
    index, holders, weights = Bm25([]), _by_key(stored, "holders"), _by_key(stored, "weights")
    index.size, index.weights = len(stored["rows"]), {word: (holders[word], weights[word]) for word in holders}
    return lambda query, _: index.nearest(_whole_text(query), stored["depth"])


def _by_cosine(stored: dict[str, Any]) -> Nearest:
    halves, lengths = struct.Struct(f"<{stored['width']}e"), stored["lengths"]
    rows = [array("f", row) for row in halves.iter_unpack(b64decode(stored["vectors"]))]

    def nearest(query: Query, embed: Any) -> list[int]:
        # The text is cut, and its vector scaled and rounded, as the measured ones were.
        text = _whole_text(query).encode(errors="replace")[: stored["longestText"]].decode(errors="ignore")
        given: Sequence[float] = () if not embed else embed(text) if text.strip() else [0] * stored["width"]
        if len(given) != stored["width"]:
            raise ValueError(f"Give `embed`, a function from a text to its {stored['width']} numbers. See the top.")
        scale = math.hypot(*given) or 1
        vector = halves.unpack(halves.pack(*(float(number) / scale for number in given)))
        length = max(math.sqrt(_dot(vector, vector)), 1e-12)
        scores = [math.floor(_dot(vector, row) / lengths[n] / length * 1e5 + 0.5) for n, row in enumerate(rows)]
        return nlargest(stored["depth"], range(len(rows)), key=scores.__getitem__)

    return nearest


def _whole_text(query: Query) -> str:
    return " ".join([query.text, *query.choices.values()])


def _by_key(stored: dict[str, Any], name: str) -> dict[str, Any]:
    kind, packed = stored[name]
    numbers = array(kind, b64decode(packed))
    if sys.byteorder == "big":
        numbers.byteswap()
    ends = list(accumulate(stored["counts"], initial=0))
    return {key: numbers[ends[n] : ends[n + 1]] for n, key in enumerate(stored["keys"])}
