"""The prompt that a search picked, for any question."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import Row
from icl_bench.experiments.search import Candidate
from icl_bench.experiments.search.retrieval import Retriever
from icl_bench.llm.embeddings import Embeddings
from icl_bench.prompts import Prompt, Prompter
from icl_bench.runner.cell import Cell
from icl_bench.runner.options import Options
from icl_bench.runner.pricing import model_url
from icl_bench.runner.searching.answers import problem_of
from icl_bench.runner.searching.embedding import embedder, embeddings_of
from icl_bench.store.search_records import read_record
from icl_bench.tasks import Question, new_query


class PickedPrompt:
    """Without a candidate it is today's prompt."""

    def __init__(self, cell: Cell, options: Options, candidate: Candidate | None) -> None:
        self._options, self._problem = options, problem_of(cell)
        self.spec, self.task = cell.spec, cell.sample.task
        self.is_todays, self.candidate = candidate is None, candidate or self._problem.today
        settings = cell.spec.run.settings
        self._prompter = Prompter(self.task, cell.spec.entry.strategy, settings.layout, settings.system)

    def prompt(self, question: Question | None = None) -> Prompt:
        """With no question, a fixed pick keeps its placeholders, and a retrieved one shows a measured query."""
        if question is None and self.candidate.selector != "fixed":
            return self.prompt_for(self._problem.by_id[next(iter(self._measured))])
        return self.prompt_for(new_query(self.task, question))

    def prompt_for(self, query: Row) -> Prompt:
        selector, k, rows = self.candidate
        if selector == "fixed":
            return self._prompt(query, rows)
        nearest = self._measured.get(query.id) or self._retriever.nearest([query], k)[0]
        return self._prompt(query, nearest[:k][::-1])

    @cached_property
    def _measured(self) -> dict[str, tuple[str, ...]]:
        """The rows that the search retrieved, for the queries on which it asked with this many."""
        record = read_record(self.spec.run.cassette_path(*self.spec.entry.key))
        retrieved = record.path.retrieved[self.candidate.selector] if record else {}
        return {query: rows for query, rows in retrieved.items() if len(rows) >= self.candidate.k}

    def _prompt(self, query: Row, rows: Sequence[str]) -> Prompt:
        return self._prompter.prompt(query, [self._problem.numbers[row] for row in rows])

    @cached_property
    def _retriever(self) -> Retriever:
        return Retriever(self.task, self.candidate.selector, self._embed)

    def _embed(self, texts: Sequence[str]) -> NDArray[np.floating]:
        if not self._embeddings.missing(texts):
            return self._embeddings.vectors(texts)
        from icl_bench.llm.budget import Budget
        from icl_bench.llm.endpoint import Endpoint
        from icl_bench.llm.recorder import Recorder

        options = self._options
        url = options.embedding_url
        base_url = model_url(options) if url else options.base_url  # the model's key must not follow `url`
        endpoint = Endpoint(base_url, options.timeout, options.concurrency, embedding_url=url)
        with (
            self.spec.run.locked(),
            closing(Recorder(endpoint, Budget(), options.concurrency, options.retries)) as recorder,
        ):
            return embedder(self._embeddings, recorder)(texts)

    @cached_property
    def _embeddings(self) -> Embeddings:
        return embeddings_of(self.spec)
