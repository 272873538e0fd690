"""What a search is given, and what it is told about its trials."""

from collections.abc import Callable, Container, Sequence

from icl_bench.core.request import Reply
from icl_bench.core.trial import Outcome, Score, Trial
from icl_bench.experiments.search import Problem, Rounds
from icl_bench.runner.cell import Cell

_NO_REPLY, _OVERFLOW = Reply("", "overflow"), Score(0.0, None, "overflow")


def problem_of(cell: Cell, max_calls: int | None = None) -> Problem:
    return Problem(
        task=cell.sample.task,
        queries=list(cell.sample.queries.values()),
        margin=cell.spec.margin / 100,
        seed=cell.sample.seed,
        max_calls=max_calls,
        selectors=("bm25", "embedding") if cell.spec.entry.embedding_model else ("bm25",),
    )


def recorded_outcomes(cell: Cell, trials: Sequence[Trial], overflowed: Container[str]) -> list[Outcome]:
    """Those that have a reply, and those whose request, by its digest, is known not to fit the context."""
    too_long = [trial for trial in cell.unanswered(trials) if cell.request(trial).digest() in overflowed]
    return cell.outcomes(trials) + [Outcome(trial, _NO_REPLY, _OVERFLOW) for trial in too_long]


def run_rounds(rounds: Rounds, answer: Callable[[list[Trial]], list[Outcome]]) -> list[Outcome]:
    """Unlike an experiment of the study, a search takes a round that is answered in part, and ends on it."""
    try:
        trials = next(rounds)
        while True:
            trials = rounds.send(answer(trials))
    except StopIteration as end:
        outcomes: list[Outcome] = end.value
        return outcomes
