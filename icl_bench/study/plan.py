"""What a recording has yet to ask, and what that may cost. Nothing is sent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from icl_bench.core.request import Request
from icl_bench.experiments import Matrix, Part, Trial
from icl_bench.study.cell import MATRIX, Cell

_BYTES_PER_TOKEN, _TOKENS_PER_MESSAGE = 4, 4


class Load(NamedTuple):
    calls: int
    prompt_tokens: float
    completion_tokens: float


@dataclass(frozen=True)
class Plan:
    recorded: int
    least: Load
    most: Load


class _Imagined(NamedTuple):
    trial: Trial
    right: bool
    answer: None = None


def trials_known_at_once(cell: Cell, parts: Sequence[Part]) -> list[Trial]:
    needed = [MATRIX] * any(part.follows_matrix for part in parts) + [p for p in parts if not p.follows_matrix]
    return [trial for part in needed for trial in part.trials(cell.matrix)]


def trials_following(matrix: Matrix, parts: Sequence[Part]) -> list[Trial]:
    return [trial for part in parts if part.follows_matrix for trial in part.trials(matrix)]


def _rough_tokens(request: Request) -> float:
    size, messages = request.prompt_size()
    return size / _BYTES_PER_TOKEN + messages * _TOKENS_PER_MESSAGE


def _sizes(cell: Cell, trials: Iterable[Trial]) -> dict[str, float]:
    """The rough prompt tokens of each distinct call."""
    return {request.digest(): _rough_tokens(request) for request in map(cell.request, set(trials))}


def _most_that_can_follow(cell: Cell, parts: Sequence[Part], known: Iterable[Trial]) -> list[float]:
    """The calls that follow if every query turns out easy, or every query hard."""
    singles, counted = MATRIX.trials(cell.matrix), set(known)

    def following(right: bool) -> list[float]:
        imagined = Matrix(cell.sample, lambda: [_Imagined(trial, right) for trial in singles])
        # Whichever demo a one-demo prompt gets, a matrix that is counted has it. Any other prompt may be new.
        new = [trial for trial in trials_following(imagined, parts) if len(trial.demos) > 1 or trial not in counted]
        return [_rough_tokens(cell.request(trial)) for trial in new]

    return max(following(True), following(False), key=len)


def plan(cell: Cell, parts: Sequence[Part]) -> Plan:
    trials, unknown = trials_known_at_once(cell, parts), []
    if cell.missing(MATRIX.trials(cell.matrix)):
        unknown = _most_that_can_follow(cell, parts, trials)
    else:
        trials += trials_following(cell.matrix, parts)
    sizes, replies = _sizes(cell, trials), cell.cassette.replies
    to_come = [size for digest, size in sizes.items() if digest not in replies]

    # Replies that are recorded calibrate the estimate; before that, a reply is as long as a demo's.
    counted = [(size, replies[d]) for d, size in sizes.items() if d in replies and replies[d].prompt_tokens]
    if counted:
        scale = fmean((reply.prompt_tokens or 0) / size for size, reply in counted)
        reply_tokens = fmean(reply.completion_tokens or 0 for _, reply in counted)
    else:
        cot = cell.spec.entry.strategy == "cot"
        lengths = (len(f"A: The answer is {d.answer}. {d.rationale * cot}") for d in cell.sample.task.demos)
        scale, reply_tokens = 1, fmean(lengths) / _BYTES_PER_TOKEN

    def load(calls: list[float]) -> Load:
        return Load(len(calls), scale * sum(calls), reply_tokens * len(calls))

    return Plan(len(sizes) - len(to_come), load(to_come), load(to_come + unknown))
