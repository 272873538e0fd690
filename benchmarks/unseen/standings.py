"""Each entry's replies to the unseen rows -> its scores and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from benchmarks.unseen.entries import NO_MODEL, entries_of, nearest_labels
from icl_bench.core import BenchError, Outcome, Reply
from icl_bench.llm.prices import mean_tokens
from icl_bench.search.bill import embeddings_of
from icl_bench.stats import change, mean_score


@dataclass(frozen=True)
class Standing:
    name: str
    scores: Sequence[float]  # one for each unseen row
    model: str = ""
    demos: str = ""
    calls: int | None = None
    shown: float | None = None
    prompt_tokens: float = 0
    usd_per_1000: float = nan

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
        if None in (replies := replies_to(entry.requests)):
            raise BenchError(
                f"{cell.spec.id}: {replies.count(None)} unseen rows have no reply under {entry.name!r}. "
                "Record them with `python -m measurements.unseen check`."
            )
        scores = [entry.grader.score(row, reply) for row, reply in zip(rows, replies, strict=True)]
        outcomes = [Outcome(None, reply, score) for reply, score in zip(replies, scores, strict=True)]
        yield Standing(
            entry.name,
            [score.value for score in scores],
            entry.requests[0].model,
            entry.demos,
            entry.calls,
            entry.shown,
            mean_tokens(replies).prompt,
            search.usd_per_1000(entry.candidate, outcomes),
        )
    copies = zip(rows, nearest_labels(cell.task, embed), strict=True)
    yield Standing(NO_MODEL, [cell.grader.score(row, Reply(label, "stop")).value for row, label in copies])
