"""The prompts that meet on a search's unseen rows: its recommendation, today's prompt and their rivals."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.unseen.recorded import read_rivals
from icl_bench.core import Request
from icl_bench.grading.grader import Grader
from icl_bench.search.path import Candidate
from icl_bench.search.picks import recipe_of
from icl_bench.search.report.names import demo_count
from icl_bench.search.retrieval import retriever
from icl_bench.search.serving import Served

OURS, TODAY, NO_MODEL = "icl-bench", "Today's prompt", "The nearest row's label"


class Entry(NamedTuple):
    name: str
    demos: str  # in words
    calls: int | None  # that it took to choose
    shown: float | None  # the accuracy that was reported then
    requests: Sequence[Request]  # one for each unseen row
    grader: Grader
    candidate: Candidate  # the search's, whose prices apply


def entries_of(cell, search, embed):
    """The recommendation comes first. The cell must have followed the search's path."""
    todays_accuracy = search.today_shown_accuracy.value

    def served(name, candidate, shown, calls=None):
        recipe = recipe_of(cell, search.path, candidate)
        requests = [Request(body) for body in map(Served(recipe, embed=embed).request_for, cell.task.unseen)]
        return Entry(name, demo_count(candidate), calls, shown, requests, cell.grader_of(candidate.variant), candidate)

    pick = search.recommended
    ours, accuracy = (pick.candidate, pick.accuracy) if pick else (search.today, todays_accuracy)
    yield served(OURS, ours, accuracy, sum(spent.calls for spent in search.facts.bill.values()))
    yield served(TODAY, search.today, todays_accuracy)
    for name, tried in _with_and_without_the_teacher(search).items():
        yield served(name, tried.candidate, todays_accuracy + tried.gain)
    for name, rival in read_rivals(cell).items():
        yield Entry(name, rival.demo_count, rival.calls, rival.shown, rival.requests(cell), cell.grader, search.today)


def _with_and_without_the_teacher(search):
    """Of the further models' recipes, the top one that has something of the teacher's, and the top one that has not."""
    top = {}
    for tried in search.tried:  # the highest expected score comes first
        candidate = tried.candidate
        if search.path.lessons.log and search.model_of(candidate) != search.model_of(search.today):
            is_taught = candidate.source or search.path.variant_of(candidate).is_written
            top.setdefault(f"Smaller model, {'with' if is_taught else 'without'} the teacher", tried)
    return top


def nearest_labels(task, embed):
    """What each unseen row gets with no model, from the rows that every prompt could show."""
    nearest = retriever(task.rows, "embedding" if embed else "bm25", embed, "grams")(task.unseen, 1)
    return [task.rows[position].answer for (position,) in nearest]
