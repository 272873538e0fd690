"""Embeds the questions of a pick that is served."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import Model
from icl_bench.engine.options import Options
from icl_bench.engine.precedence import model_url
from icl_bench.llm.embeddings import Embeddings
from icl_bench.store.runs import Run


@dataclass
class Embedder:
    """A text that the run has no vector for is sent to the endpoint, and stored."""

    run: Run
    model: str
    options: Options

    @cached_property
    def _store(self) -> Embeddings:
        return Embeddings(self.run.embeddings_path, self.model)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.floating]:
        if not self._store.missing(texts):
            return self._store.vectors(texts)
        from icl_bench.engine.recording import Recording

        options = replace(self.options, max_calls=None, budget=None)
        table = options.models.get(name := self.run.settings.model, {})
        model = Model(name, url=table.get("base_url"), key_variable=table.get("key_variable"))
        if options.embedding_url:  # then the model's own endpoint need not be set up
            options, model = replace(options, base_url=model_url(options)), Model(name)
        with self.run.locked(), closing(Recording(options, [model])) as recording:
            recording.progress.is_hidden = True  # this runs in the user's program, for each question
            return recording.embed(None, self._store, texts)
