"""Recordings that were begun and not finished: what they hold, and what remains."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from icl_bench.core import BenchError
from icl_bench.llm.cassette import Cassette
from icl_bench.runner import health
from icl_bench.runner.blocks import complete_queries, on_first
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play
from icl_bench.runner.plan import plan
from icl_bench.runner.selection import CellSpec
from icl_bench.store.runs import Run


class Stopped(NamedTuple):
    replayable: CellSpec | None  # None where it has no more to report than a finished recording
    note: str


def take_stock(spec: CellSpec, open_cell: Callable[[CellSpec], Cell], limit: int | None) -> Stopped:
    """`limit` is the number of queries that the user asked to replay."""
    label = ", ".join(spec.key)
    try:
        cell = open_cell(spec)
        if fault := health.diagnose(cell):
            return Stopped(None, f"{label}: the recording is not scored: {fault}")
        complete, remaining = complete_queries(cell), plan(cell, spec.arms)
        if not remaining.most.calls and not limit:  # parts that were recorded apart can add up to the whole
            return Stopped(spec, "")
        count = min(complete, limit or complete)
        is_fit = count > 0 and not health.diagnose(cell.first(count))
    except BenchError as fault:
        return Stopped(None, f"{label}: the recording is unfinished. {fault}")

    finished = spec.run.largest_cells().get(spec.entry.key)
    adds_queries = not finished or (finished.limit is not None and count > finished.limit and not limit)
    is_reported = is_fit and adds_queries and count >= (limit or 1)
    least, most = remaining.least.calls, remaining.most.calls
    sentences = [
        f"{label}: the recording is unfinished.",
        f"It has {remaining.recorded:,} replies, which complete {complete:,} of {len(cell.sample.queries):,} queries.",
        f"The figures are for the first {count:,}." if is_reported else _finished_experiments(cell),
        f"Calls that remain: {least:,}." if least == most else f"Calls that remain: {least:,} to {most:,}.",
        f"To make them:\n  {spec.record_command}",
    ]
    return Stopped(on_first(spec, count) if is_reported else None, " ".join(filter(None, sentences)))


def notes_on_unlisted(run: Run) -> Iterator[str]:
    """Format 1 kept no note of a recording that stopped, so only its replies can be counted."""
    for key in run.unlisted_cassettes():
        replies = len(Cassette(run.cassette_path(*key)).replies)
        yield (
            f"{', '.join([run.settings.name, *key])}: the recording is unfinished. It has {replies:,} replies. "
            "The command that began it goes on from there."
        )


def _finished_experiments(cell: Cell) -> str:
    waiting = {player.arm.experiment for player in play(cell, cell.spec.arms) if player.result is None}
    finished = [name for name in cell.spec.experiments if name not in waiting]
    return f"These experiments are recorded in full: {', '.join(finished)}." if finished else ""
