"""What comes before a search with a teacher: asking it, and taking what it wrote into the problem."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace

from icl_bench.core import BenchError, Outcome, Request, Trial
from icl_bench.engine.cell import Cell
from icl_bench.llm.faults import AboveAgreedError, CapReachedError, StopError
from icl_bench.reporting.formats import counted
from icl_bench.search import teacher
from icl_bench.search.path import Lessons, SearchPath, read_path
from icl_bench.search.pool import OF_A_QUERY, OF_THE_TEACHER
from icl_bench.search.problem import pose, problem_of
from icl_bench.search.rewriting import wordings_in, writing_request

Ask = Callable[[Sequence[Trial]], list[Outcome]]


def stored_path(cell: Cell) -> SearchPath | None:
    """The cell's path, with the cell made ready to follow it."""
    if path := read_path(cell.cassette.path):
        cell.unanswerable = dict(path.unanswerable)
        take_in(cell, path.lessons)
    return path


def take_in(cell: Cell, lessons: Lessons) -> None:
    """From the recorded replies alone."""
    if not cell.spec.entry.teacher:
        return
    rows = teacher.written_rows(cell, cell.outcomes(teacher.trials_of(cell, lessons)))
    cell.outcomes(todays_trials(cell, lessons))  # so that they count as paid for and used
    written = cell.reply_at(lessons.writing, "teacher")
    pose(cell, lessons, rows, wordings_in(written.text, cell.task.prompt) if written else {})


def todays_trials(cell: Cell, lessons: Lessons) -> list[Trial]:
    """Those whose mistakes the writer sees."""
    pool, todays = problem_of(cell).pool, problem_of(cell).today.rows
    return [
        Trial(one, cell.demos) for one in lessons.seen if one in cell.queries and pool.left_out(one).isdisjoint(todays)
    ]


def teach(cell: Cell, lessons: Lessons, ask: Ask, send: Callable[[Request], None]) -> None:
    """Have the teacher answer what is not recorded."""
    if not (described := cell.spec.entry.teacher):
        return
    if not ((trials := teacher.trials_of(cell, lessons)) or lessons.seen):
        raise BenchError("The teacher has nothing to write. Give it --icl-unlabelled inputs, or --icl-rewrite.")
    try:
        rows = teacher.written_rows(cell, ask(trials))
        if lessons.seen:
            golds = {one: rows.get(OF_THE_TEACHER + one, cell.queries[one]).answer for one in lessons.seen}
            request = writing_request(
                cell, ask(todays_trials(cell, lessons)), {one: gold for one, gold in golds.items() if gold}
            )
            lessons = replace(lessons, writing=request.digest())
            if lessons.writing not in cell.cassette.replies:
                send(request)
    except (CapReachedError, AboveAgreedError):
        raise
    except StopError as fault:
        raise StopError(
            f"The teacher {described.name} failed after {len(cell.outcomes(trials)):,} of {len(trials):,} rows, and "
            f"its replies are kept. {fault}"
        ) from None
    take_in(cell, lessons)


def notes_on_teaching(cell: Cell, path: SearchPath) -> Iterator[str]:
    if not cell.spec.entry.teacher:
        return
    name, rows, (log, explained, seen, _) = cell.spec.entry.teacher.name, problem_of(cell).rows, astuple(path.lessons)
    if log:
        kept = sum(OF_THE_TEACHER + one in rows for one in log)
        yield f"{name} answered {len(log):,} unlabelled rows. {kept:,} serve as model-labelled demos, and test nothing."
    if explained:
        kept = sum(OF_THE_TEACHER + OF_A_QUERY + one in rows for one in explained)
        what = "the other fields" if cell.task.prompt.chat else "rationales"
        yield f"{name} wrote {what} for {kept:,} of {len(explained):,} labelled rows: those that it got right."
    if seen:
        written = counted(len({one.wording for one in path.variants.values() if one.is_written}), "usable wording")
        whose = "the log's rows" if seen[0] in log else "your rows, which never test such a wording"
        yield f"{name} wrote {written}, from the mistakes on {len(seen):,} of {whose}."
