"""The unlabelled rows on which a label could set a pick apart from today's prompt."""

from collections.abc import Iterable

from icl_bench.core import Outcome
from icl_bench.experiments.search import Facts, SearchPath
from icl_bench.experiments.search.evidence import Evidence
from icl_bench.experiments.search.path import TODAY
from icl_bench.grading.grader import Grader


def differing_rows(path: SearchPath, facts: Facts, outcomes: Iterable[Outcome], grader: Grader) -> dict[str, list[str]]:
    """For each contender's role. The outcomes must be whole, as they come from the cassette."""
    if not facts.unlabelled:
        return {}
    evidence = Evidence(path, facts, {outcome.trial: outcome for outcome in outcomes})
    differing: dict[str, list[str]] = {}
    for contender in path.contenders:
        asked = max(other.asked for other in path.contenders if other.candidate == contender.candidate)
        pick, today = (evidence.outcomes(each, path.confirming[:asked]) for each in (contender.candidate, TODAY))
        both = (query for query in facts.unlabelled if query in pick and query in today)
        differing[contender.role] = [query for query in both if not grader.scores_alike(pick[query], today[query])]
    return differing
