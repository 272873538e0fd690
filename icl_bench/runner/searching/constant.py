"""What a model scores if it gives one answer to every query."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from icl_bench.core import Outcome
from icl_bench.runner.cell import Cell

_WITH_PARTIAL_CREDIT = ("contains", "f1", "set", "json", "chrf")
_ANSWERS_TO_TRY = 2


def constant_score(cell: Cell, outcomes: Sequence[Outcome]) -> float:
    """With partial credit, an answer such as an empty form can score well and be no query's gold answer.

    It is 0 under the other gradings, where the share of the commonest gold answer says all that can be said.
    """
    if cell.grader.name not in _WITH_PARTIAL_CREDIT:
        return 0.0
    asked = {outcome.trial.query for outcome in outcomes}
    queries = [query for query in cell.sample.task.queries if query.id in asked]
    golds, given = Counter(query.answer for query in queries), Counter(one.answer for one in outcomes if one.answer)
    answers = {answer for counts in (golds, given) for answer, _ in counts.most_common(_ANSWERS_TO_TRY)}
    return max(fmean(cell.grader.compare(query, answer) for query in queries) for answer in answers)
