"""Each entry's replies to the unseen rows -> its scores and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from benchmarks.unseen.entries import NO_MODEL, entries_of, nearest_labels
from icl_bench.core import BenchError, Outcome, Reply, Request
from icl_bench.llm.prices import steady_tokens
from icl_bench.llm.responses import REFUSED, is_blank
from icl_bench.search.bill import embeddings_of
from icl_bench.search.report.names import nearness
from icl_bench.stats import change, mean_score


@dataclass(frozen=True)
class Standing:
    name: str
    scores: Sequence[float]  # one for each unseen row
    model: str = ""
    wording: str = ""
    demos: str = ""
    calls: int | None = None
    shown: float | None = None
    prompt_tokens: float = 0
    uncached_tokens: float = 0
    usd_per_1000: float = nan
    requests: Sequence[Request] = ()

    @property
    def accuracy(self):
        return mean_score(self.scores)

    def lead_over(self, other):
        return change(np.subtract(self.scores, other.scores))


def standings_of(cell, search, replies_to):
    """`replies_to` gives each request's recorded reply, or None."""
    store = embeddings_of(cell)
    rows, embed = cell.task.unseen, store and store.vectors
    for entry in entries_of(cell, search, embed):
        replies = replies_to(entry.requests)
        if lacking := sum(reply is None or reply.finish == REFUSED or is_blank(reply) for reply in replies):
            raise BenchError(
                f"{cell.spec.id}: {lacking} unseen rows have no reply under {entry.name!r}. "
                "Record them with `python -m measurements.unseen check`."
            )
        scores = [entry.grader.score(row, reply) for row, reply in zip(rows, replies, strict=True)]
        outcomes = [Outcome(None, reply, score) for reply, score in zip(replies, scores, strict=True)]
        tokens = steady_tokens(replies)
        yield Standing(
            name=entry.name,
            scores=[score.value for score in scores],
            model=search.model_of(entry.candidate),
            wording=search.wording_of(entry.candidate) or "today's",
            demos=entry.demos,
            calls=entry.calls,
            shown=entry.shown,
            prompt_tokens=tokens.prompt,
            uncached_tokens=tokens.prompt - tokens.cached,
            usd_per_1000=search.usd_per_1000(entry.candidate, outcomes),
            requests=entry.requests,
        )
    selector = "embedding" if embed else "bm25"
    copies = zip(rows, nearest_labels(cell.task, selector, embed), strict=True)
    scores = [cell.grader.score(row, Reply(label, "stop")).value for row, label in copies]
    yield Standing(NO_MODEL, scores, demos=f"by {nearness(selector, 'grams')}")
