"""What a search is given, and what it is told about its trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from icl_bench.core import Outcome, Reply, Score, Trial
from icl_bench.experiments.search import Problem, Rounds, misfit
from icl_bench.experiments.search.path import TODAY
from icl_bench.runner.cell import Cell
from icl_bench.store.search_records import SearchRecord

_NO_SCORE = Score(0.0, None, "overflow")


def problem_of(cell: Cell, max_calls: int | None = None) -> Problem:
    return Problem(
        task=cell.sample.task,
        queries=list(cell.sample.queries.values()),
        margin=cell.spec.margin / 100,
        seed=cell.sample.seed,
        max_calls=max_calls,
        selectors=("bm25", "embedding") if cell.spec.entry.embedding_model else ("bm25",),
    )


def reason_to_start_anew(cell: Cell, record: SearchRecord) -> str | None:
    """None if a recording would go on along the stored path."""
    path = record.path
    if reason := misfit(problem_of(cell), path):
        return reason
    # Every round but the last was answered in full, so what they lack now is worded otherwise than it was.
    earlier = replace(path, rounds=path.rounds[:-1]).asked_in_choosing()
    trials = [Trial(query, cell.sample.demos) for index, queries in earlier if index == TODAY for query in queries]
    digests = {cell.request(trial).digest() for trial in trials}
    lacking = digests - cell.cassette.replies.keys() - record.unanswerable.keys()
    return "the wording of today's prompt has changed" if len(lacking) > len(digests) / 2 else None


def recorded_outcomes(cell: Cell, trials: Sequence[Trial], unanswerable: Mapping[str, str]) -> list[Outcome]:
    """Those that have a reply, and those whose request, by its digest, is known to get none."""
    causes = {trial: unanswerable.get(cell.request(trial).digest()) for trial in cell.unanswered(trials)}
    return cell.outcomes(trials) + [Outcome(trial, Reply("", why), _NO_SCORE) for trial, why in causes.items() if why]


def run_rounds(rounds: Rounds, answer: Callable[[list[Trial]], list[Outcome]]) -> list[Outcome]:
    """Unlike an experiment of the study, a search takes a round that is answered in part, and ends on it."""
    try:
        trials = next(rounds)
        while True:
            trials = rounds.send(answer(trials))
    except StopIteration as end:
        outcomes: list[Outcome] = end.value
        return outcomes
