"""What a search says to ship, query by query, so that two runs can be compared on it."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from icl_bench.core import Outcome, Prices
from icl_bench.store.searches import SearchResult


class Cost(NamedTuple):
    prompt_tokens: float
    dollars: float | None  # per 1,000 queries, without a prompt cache


def shipped_prompts(result: SearchResult) -> Iterator[tuple[str, pd.Series, Cost | None]]:
    """Each pick's scores on its confirming queries. Today's prompt stands in for a pick that is not confirmed."""
    unlabelled = set(result.facts.unlabelled)
    for decision in result.decisions:
        outcomes = [pair.pick if decision.confirmed else pair.today for pair in decision.pairs]
        scores = {one.trial.query: one.score.value for one in outcomes if one.trial.query not in unlabelled}
        yield decision.pick, pd.Series(scores, dtype=float), _cost(outcomes, result.info.prices)


def _cost(outcomes: Sequence[Outcome], prices: Prices | None) -> Cost | None:
    if not (replies := [outcome.reply for outcome in outcomes if outcome.reply.prompt_tokens]):
        return None
    prompt = fmean(reply.prompt_tokens or 0 for reply in replies)
    completion = fmean(reply.completion_tokens or 0 for reply in replies)
    return Cost(prompt, 1000 * prices.cost(prompt, 0, completion) if prices else None)
