"""Texts -> vectors, recorded like any other reply."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError
from icl_bench.experiments.search import Embed
from icl_bench.llm.embeddings import Embeddings
from icl_bench.runner.selection import CellSpec

if TYPE_CHECKING:
    from icl_bench.llm.recorder import Recorder


def embeddings_of(spec: CellSpec) -> Embeddings:
    return Embeddings(spec.run.embeddings_path, spec.entry.embedding_model or "")


def embedder(store: Embeddings, recorder: "Recorder") -> Embed:
    def embed(texts: Sequence[str]) -> NDArray[np.float32]:
        if failures := recorder.record(store, store.requests(texts), lambda: None):
            raise BenchError(f"{len(failures)} calls for embeddings got no reply: {next(iter(failures.values()))}.")
        return store.vectors(texts)

    return embed
