"""A recipe as it ships. It builds what was measured, with the same code, and reads no task file."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from icl_bench.core import Recipe, Row
from icl_bench.engine.requests import Requests
from icl_bench.search.path import in_prompt_order
from icl_bench.search.retrieval import Embed, Retrieve, retriever
from icl_bench.tasks import Question, new_query


@dataclass(frozen=True)
class Served:
    recipe: Recipe
    letters: tuple[str, ...] = ()  # of a question's options
    embed: Embed | None = None
    sample: dict[str, Any] | None = None  # a request that was measured, where the demos depend on the question

    def request(self, question: Question | None = None) -> dict[str, Any]:
        """With no question, a fixed pick keeps its placeholders, and a retrieved one gives its sample."""
        if question is None and self.sample:
            return deepcopy(self.sample)
        return self.request_for(new_query(self.recipe.prompt, self.letters, question))

    def request_for(self, query: Row) -> dict[str, Any]:
        demos, nearest = self.recipe.demos, list[Row]()
        if demos.k:  # the fixed rows may be among the nearest
            nearest = [demos.pool[n] for n in self._retrieve([query], len(demos.fixed) + demos.k)[0]]
        return deepcopy(self._requests.request(query, in_prompt_order(demos.fixed, nearest, demos.k)).body)

    def prompt(self, question: Question | None = None) -> Any:
        """The messages, or under the `completion` layout the text."""
        body = self.request(question)
        return body.get("messages") or body["prompt"]

    @cached_property
    def _requests(self) -> Requests:
        return Requests(self.recipe)

    @cached_property
    def _retrieve(self) -> Retrieve:
        demos = self.recipe.demos
        return retriever(demos.pool, demos.selector, self.embed, demos.matching)
