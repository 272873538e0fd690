"""The ways to score a reply."""

from typing import Protocol

from icl_bench.core.request import Reply
from icl_bench.core.task import Query
from icl_bench.core.trial import Score


class Scorer(Protocol):
    name: str

    def score(self, query: Query, reply: Reply) -> Score: ...
