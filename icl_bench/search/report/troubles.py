"""Replies that hold no answer to go by, counted by their cause."""

from collections import Counter
from collections.abc import Iterable

from icl_bench.core import Outcome
from icl_bench.llm.responses import EMPTY, REFUSED

_BY_FINISH = {
    "length": "cut off",
    "repetition": "cut off",
    "content_filter": "refused",
    REFUSED: "refused",
    "overflow": "too long",
    EMPTY: "empty",
}


def trouble_of(outcome: Outcome) -> str | None:
    """A stored outcome has no text, so this goes by how the reply ended."""
    _, reply, score = outcome
    if score.status in ("right", "wrong"):
        return None
    if reply.finish in _BY_FINISH:
        return _BY_FINISH[reply.finish]
    if score.status == "unscored":
        return "empty" if score.answer is None else "not judged"
    return "unreadable"


def troubles_text(outcomes: Iterable[Outcome]) -> str:
    """Such as "3 cut off, 1 empty"."""
    counts = Counter(filter(None, map(trouble_of, outcomes)))
    return ", ".join(f"{count:,} {trouble}" for trouble, count in counts.most_common())
