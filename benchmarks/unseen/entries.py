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
TAUGHT, UNTAUGHT = "With the teacher's rows", "The same without them"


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
    if taught := _top_taught_recipe(search):
        yield served(TAUGHT, taught, None)
        yield served(UNTAUGHT, taught._replace(source=""), None)
    for name, rival in read_rivals(cell).items():
        yield Entry(name, rival.demo_count, rival.calls, rival.shown, rival.requests(cell), cell.grader, search.today)


def _top_taught_recipe(search):
    """Of those in which a further model retrieves from the teacher's rows, the one with the highest expected score."""
    ranked = (tried.candidate for tried in sorted(search.tried, key=lambda tried: -tried.gain))
    todays_model = search.model_of(search.today)
    return next((one for one in ranked if one.source == "taught" and search.model_of(one) != todays_model), None)


def nearest_labels(task, selector, embed):
    """What each unseen row gets with no model, from the rows that every prompt could show."""
    nearest = retriever(task.rows, selector, embed, "grams")(task.unseen, 1)
    return [task.rows[position].answer for (position,) in nearest]
