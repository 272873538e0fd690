"""What an experiment asks, and what it gets back."""

from typing import Literal, NamedTuple

from icl_bench.core.request import Reply

Status = Literal["right", "wrong", "unreadable", "truncated", "overflow"]


class Trial(NamedTuple):
    """One query, asked after some demos."""

    query: str  # its id
    demos: tuple[int, ...]  # numbered from 1, in the order in which the prompt shows them
    retest: bool = False  # under the second wording
    draw: int = 0  # 0 is the greedy reply; 1, 2, ... are sampled replies


class Score(NamedTuple):
    """How good one reply is."""

    value: float  # from 0 to 1
    answer: str | None  # what was read from the reply
    status: Status


class Outcome(NamedTuple):
    trial: Trial
    reply: Reply
    score: Score

    @property
    def right(self) -> bool:
        return self.score.status == "right"

    @property
    def answer(self) -> str | None:
        return self.score.answer
