"""Planning and recording the study. It goes in blocks of whole queries, so that one that stops can report on fewer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from icl_bench.core import BenchError
from icl_bench.engine.health import TOLERATED_AT_FIRST
from icl_bench.engine.loop import asked
from icl_bench.engine.plan import Estimator, Plan
from icl_bench.engine.spec import CellSpec
from icl_bench.store.outcomes import Arm
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.cell import StudyCell

if TYPE_CHECKING:
    from icl_bench.engine.recording import Recording

# Blocks grow, since each one goes over the earlier ones again.
_SMALLEST_BLOCK, _GROWTH = 8, 1.25
# What these ask of a query does not depend on the other queries. That is not known of a user's experiments.
_BY_QUERY = {name for name, experiment in BUILT_IN_EXPERIMENTS.items() if experiment.group != "advice"}


def plan_study(study: StudyCell, arms: Sequence[Arm]) -> Plan:
    cell, players = study.cell, study.play(arms)
    waiting = cell.unanswered(asked(players))
    estimator = Estimator(cell)
    least = most = estimator.of_requests(map(cell.lacking_request, waiting))
    later: dict[Arm, float] = {}
    for player in players:  # experiments that divide the queries between them count as one
        arm = Arm(player.experiment.shares_queries_as or player.arm.experiment, player.arm.k)
        later[arm] = max(later.get(arm, 0), player.most_later_calls)
    for (_, k), calls in later.items():
        if calls:
            most += estimator.of_unknown_calls(ceil(calls), len(cell.demos) if k is None else k)
    if cell.spec.judge:
        # Equal answers to a query are judged once, so there may be as few as one for each query.
        judged = {outcome.trial.query for outcome in cell.outcomes_so_far()} | {t.query for t in cell.judging.awaited}
        known_answers = len({request.digest() for request in cell.judging.awaited.values()})
        least += estimator.of_judging(len({trial.query for trial in waiting} - judged))
        most += estimator.of_judging(most.calls - known_answers)
    return Plan(len(cell.used_digests()), least, most)


def record_study(study: StudyCell, arms: Sequence[Arm], recording: "Recording") -> None:
    ask, queries, end = partial(recording.ask, study.cell), len(study.sample.queries), 0
    while end < queries:
        end = min(queries, max(end + _SMALLEST_BLOCK, end + recording.concurrency, ceil(end * _GROWTH)))
        block = study.first(end)
        block.play(_by_query(arms), ask)
        # The whole cell must agree, or replay would not know why the recording stopped.
        if block.diagnose(TOLERATED_AT_FIRST) and study.diagnose():
            return
        recording.check_outlook(lambda: plan_study(study, arms).least.cost)
    study.play(arms, lambda trials: not study.diagnose() and ask(trials))
    if not study.diagnose() and not study.waiting(study.spec.arms):
        study.spec.run.remember(study.spec.entry)


def _by_query(arms: Iterable[Arm]) -> tuple[Arm, ...]:
    return tuple(arm for arm in arms if arm.experiment in _BY_QUERY)


class Stopped(NamedTuple):
    """A recording that was begun and not finished."""

    replayable: CellSpec | None  # None where it has no more to report than a finished recording
    note: str  # what it holds, and what remains


def take_stock(spec: CellSpec, open_study: Callable[[CellSpec], StudyCell], limit: int | None) -> Stopped:
    """`limit` is the number of queries that the user asked to replay."""
    label = ", ".join(spec.key)
    try:
        study = open_study(spec)
        if fault := study.diagnose():
            return Stopped(None, f"{label}: the recording is not scored: {fault}")
        complete, remaining = _complete_queries(study), plan_study(study, spec.arms)
        if not remaining.most.calls and not limit:  # parts that were recorded apart can add up to the whole
            return Stopped(spec, "")
        count = min(complete, limit or complete)
        is_fit = count > 0 and not study.first(count).diagnose()
    except BenchError as fault:
        return Stopped(None, f"{label}: the recording is unfinished. {fault}")

    finished = spec.run.largest_cells().get(spec.entry.key)
    adds_queries = not finished or (finished.limit is not None and count > finished.limit and not limit)
    is_reported = is_fit and adds_queries and count >= (limit or 1)
    least, most = remaining.least.calls, remaining.most.calls
    sentences = [
        f"{label}: the recording is unfinished.",
        f"It has {remaining.recorded:,} replies, which complete {complete:,} of {len(study.queries):,} queries.",
        f"The figures are for the first {count:,}." if is_reported else _finished_experiments(study),
        f"Calls that remain: {least:,}." if least == most else f"Calls that remain: {least:,} to {most:,}.",
        f"To make them:\n  {spec.record_command}",
    ]
    # The other experiments wait for the whole sample.
    on_fewer = replace(spec, entry=replace(spec.entry, limit=count), arms=_by_query(spec.arms))
    return Stopped(on_fewer if is_reported else None, " ".join(filter(None, sentences)))


def _complete_queries(study: StudyCell) -> int:
    """How many queries, from the first on, have all their replies."""
    while True:
        lacking = {trial.query for trial in study.cell.unanswered(asked(study.waiting(_by_query(study.spec.arms))))}
        count = next((place for place, query in enumerate(study.queries) if query in lacking), len(study.queries))
        if count in (0, len(study.queries)):
            return count
        study = study.first(count)  # their later rounds may lack replies too


def _finished_experiments(study: StudyCell) -> str:
    waiting = {player.arm.experiment for player in study.waiting(study.spec.arms)}
    finished = [name for name in study.spec.entry.experiments if name not in waiting]
    return f"These experiments are recorded in full: {', '.join(finished)}." if finished else ""
