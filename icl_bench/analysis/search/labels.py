"""Results by class label, and what needs no model at all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from icl_bench.core import Outcome
from icl_bench.experiments.search import Candidate, Facts, SearchPath
from icl_bench.stats.intervals import Estimate, mean, share


class Confusion(NamedTuple):
    label: str
    answer: str | None  # None where no answer could be read
    times: int
    queries: int  # with that label


def accuracy_by_label(outcomes: Iterable[Outcome], facts: Facts) -> dict[str, Estimate]:
    scores = defaultdict(list)
    for outcome in outcomes:
        if label := facts.labels.get(outcome.trial.query):
            scores[label].append(outcome.score.value)
    return {label: mean(values) for label, values in scores.items()}


def confusions(outcomes: Iterable[Outcome], facts: Facts) -> list[Confusion]:
    """The wrong answers to each label, the commonest first."""
    labelled = [(facts.labels[o.trial.query], o) for o in outcomes if o.trial.query in facts.labels]
    queries = Counter(label for label, _ in labelled)
    wrong = Counter((label, outcome.answer) for label, outcome in labelled if not outcome.right)
    found = [Confusion(label, answer, times, queries[label]) for (label, answer), times in wrong.items()]
    return sorted(found, key=lambda confusion: (-confusion.times, confusion.label, confusion.answer or ""))


def uncovered(candidate: Candidate, facts: Facts) -> Counter[str]:
    """The labels that no demo of a fixed set shows, with their numbers of queries."""
    shown = {facts.rows[row].label for row in candidate.rows}
    return Counter(label for label in facts.labels.values() if label not in shown)


def nearest_label_accuracy(selector: str, queries: Iterable[str], path: SearchPath, facts: Facts) -> Estimate:
    """What copying the label of the nearest row gets."""
    nearest = path.retrieved.get(selector, {})
    known = [query for query in queries if query in nearest and query in facts.labels]
    return share([facts.rows[nearest[query][0]].label == facts.labels[query] for query in known])
