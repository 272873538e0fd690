"""The prompt that a search picked, for any question."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from icl_bench.core.task import Query
from icl_bench.experiments.search import Candidate, SearchPath
from icl_bench.experiments.search.retrieval import Retriever
from icl_bench.llm.embeddings import Embeddings
from icl_bench.prompts import Prompt, Prompter
from icl_bench.runner.cell import Cell
from icl_bench.runner.options import Options
from icl_bench.runner.searching.answers import problem_of
from icl_bench.runner.searching.embedding import embedder, embeddings_of
from icl_bench.tasks.questions import Question, new_query


class PickedPrompt:
    """Without a candidate it is today's prompt."""

    def __init__(self, cell: Cell, options: Options, path: SearchPath, candidate: Candidate | None) -> None:
        self._cell, self._options, self._path, self._problem = cell, options, path, problem_of(cell)
        self.task, self.candidate = cell.sample.task, candidate or self._problem.today
        settings = cell.spec.run.settings
        self._prompter = Prompter(self.task, cell.spec.entry.strategy, settings.layout, settings.system)

    def prompt(self, question: Question | None = None) -> Prompt:
        """With no question, a fixed pick keeps its placeholders, and a retrieved one shows a measured query."""
        selector, k, rows = self.candidate
        if selector == "fixed":
            return self._prompt(new_query(self.task, question), rows)
        if question is None:
            query, nearest = next((q, rows) for q, rows in self._path.retrieved[selector].items() if len(rows) >= k)
            return self._prompt(self._problem.by_id[query], nearest[:k][::-1])
        asked = new_query(self.task, question)
        return self._prompt(asked, self._retriever.nearest([asked], k)[0][::-1])

    def _prompt(self, query: Query, rows: Sequence[str]) -> Prompt:
        return self._prompter.prompt(query, [self._problem.numbers[row] for row in rows])

    @cached_property
    def _retriever(self) -> Retriever:
        return Retriever(self.task, self.candidate.selector, self._embed)

    def _embed(self, texts: Sequence[str]) -> NDArray[np.floating]:
        # A recorder runs an event loop of its own, which a notebook's thread cannot start.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._record_embeddings, texts).result()

    def _record_embeddings(self, texts: Sequence[str]) -> NDArray[np.floating]:
        if not self._embeddings.missing(texts):
            return self._embeddings.vectors(texts)
        from icl_bench.llm.budget import Budget
        from icl_bench.llm.endpoint import Endpoint
        from icl_bench.llm.recorder import Recorder

        options = self._options
        url = options.embedding_url
        endpoint = Endpoint(options.base_url or url, options.timeout, options.concurrency, embedding_url=url)
        with (
            self._cell.spec.run.locked(),
            closing(Recorder(endpoint, Budget(), options.concurrency, options.retries)) as recorder,
        ):
            return embedder(self._embeddings, recorder)(texts)

    @cached_property
    def _embeddings(self) -> Embeddings:
        return embeddings_of(self._cell.spec)
