"""A pool's index as plain data. It is built here, so that an export loads fast and computes no logarithm."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from icl_bench.llm.embeddings import LONGEST_TEXT_BYTES
from icl_bench.runtime import Bm25, Grams, words
from icl_bench.search.export.compiling import Data, fixed_in_pool
from icl_bench.search.groups import text_of
from icl_bench.search.retrieval import Columns, lengths_of, needed
from icl_bench.search.serving import Served


def index_of(served: Served) -> Data:
    demos = served.recipe.demos
    pool, size = demos.pool, len(demos.pool)
    index: Data = {"k": demos.k, "depth": len(demos.fixed) + demos.k, "fixed": fixed_in_pool(served.recipe)}
    if demos.selector != "bm25":
        vectors = np.asarray(needed(served.embed)(list(map(text_of, pool))), dtype="<f2")
        stored = {"width": vectors.shape[1], "vectors": b64encode(vectors.tobytes()).decode()}
        stored |= {"model": getattr(served.embed, "model", ""), "longestText": LONGEST_TEXT_BYTES}
        return index | {"by": "cosine", "lengths": lengths_of(vectors).tolist(), **stored}
    if demos.matching == "words":
        found = Bm25(words(text_of(row)) or [""] for row in pool).weights
        holders = _holders({word: own[0] for word, own in found.items()}, size)
        return index | {"by": "words", **holders, "weights": _packed("d", (found[key][1] for key in holders["keys"]))}
    cutter = Columns(pool)
    columns = [
        {"rows": column.rows, "weights": column.weights, "scales": column.scales, **_holders(column.holders, size)}
        for column in Grams(list(map(cutter.texts, pool))).columns
    ]
    return index | {"by": "grams", "names": cutter.names, "longest": cutter.longest, "columns": columns}


def _holders(holders: Mapping[str, Sequence[int]], size: int) -> Data:
    keys = sorted(holders)  # the same file each time, whatever the order of a set
    lists = [holders[key] for key in keys]
    return {"keys": keys, "counts": list(map(len, lists)), "holders": _packed("H" if size <= 1 << 16 else "I", lists)}


def _packed(kind: str, lists: Iterable[Sequence[float]]) -> list[str]:
    """`kind` is a type code of the `array` module."""
    return [kind, b64encode(np.fromiter(chain.from_iterable(lists), f"<{kind}").tobytes()).decode()]
