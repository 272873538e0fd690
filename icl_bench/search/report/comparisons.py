"""Which of a search's outcomes may stand side by side: those on the same queries."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from icl_bench.core import Outcome
from icl_bench.search.decision import Decision
from icl_bench.search.evidence import Pair
from icl_bench.search.result import SearchResult

YOURS = "yours"
_MOST_CONFUSIONS = 5  # of each prompt


class Comparison(NamedTuple):
    """One picked prompt against today's, on the confirming queries that have a gold answer."""

    title: str  # "shortest", "best" or "shortest and best"
    decision: Decision
    pairs: list[Pair]

    def changed(self, group: str) -> list[Pair]:
        """The largest changes first."""
        return sorted((pair for pair in self.pairs if group_of(pair) == group), key=lambda pair: -abs(gain_of(pair)))


class Column(NamedTuple):
    """One prompt in a table whose columns all have the same queries."""

    name: str  # "yours", or the pick's
    title: str
    outcomes: Sequence[Outcome]


class Confusion(NamedTuple):
    column: Column
    label: str
    answer: str  # or the kind of reply that gave none
    queries: list[str]
    non_labels: Counter[str]  # what those replies said
    of_label: int  # how many queries have the label

    @property
    def name(self) -> str:
        return f"{self.column.name}: {self.label} → {self.answer}"


def gain_of(pair: Pair) -> float:
    return pair.pick.score.value - pair.today.score.value


def group_of(pair: Pair) -> str:
    gain = gain_of(pair)
    return "gained" if gain > 0 else "lost" if gain < 0 else "same"


def comparisons(search: SearchResult) -> list[Comparison]:
    """The recommended pick first. Whoever labels the waiting rows must not know who said what, so they are left out."""
    picks: dict[str, Decision] = {}
    for decision in search.decisions:
        alike = [other for other in search.decisions if other.pairs == decision.pairs]
        picks[" and ".join(one.pick for one in alike)] = next(
            (one for one in alike if one is search.recommended), alike[0]
        )
    waiting, found = set(search.facts.awaiting_label), []
    for title, pick in picks.items():
        pairs = [pair for pair in pick.pairs if pair.pick.trial.query not in waiting]
        if pairs and pick.candidate != search.today:
            found.append(Comparison(title, pick, pairs))
    return sorted(found, key=lambda comparison: comparison.decision is not search.recommended)


def lineups(search: SearchResult) -> list[list[Column]]:
    """The columns of each table, today's first. Picks that were asked different queries get a table each.

    Rows that came unlabelled are left out, since only those where the prompts differ have been labelled.
    """
    unlabelled, by_queries = set(search.facts.unlabelled), dict[frozenset[str], list[Column]]()
    for title, decision, pairs in comparisons(search):
        if pairs := [pair for pair in pairs if pair.pick.trial.query not in unlabelled]:
            own, today = zip(*pairs, strict=True)
            columns = by_queries.setdefault(frozenset(one.trial.query for one in own), [Column(YOURS, YOURS, today)])
            columns.append(Column(decision.pick, title, own))
    if not by_queries and search.today_labelled:
        return [[Column(YOURS, YOURS, search.today_labelled)]]
    return list(by_queries.values())


def answer_text(search: SearchResult, prompt: str, outcome: Outcome) -> str:
    """What was answered, also where that is no valid answer."""
    return " ".join(_answer_and_non_label(search, prompt, outcome)).strip()


def _answer_and_non_label(search: SearchResult, prompt: str, outcome: Outcome) -> tuple[str, str]:
    if outcome.answer:
        return outcome.answer, ""
    if outcome.score.status == "truncated":
        return "(cut off)", ""
    if (said := search.non_labels.get(prompt, {}).get(outcome.trial.query)) is None:
        return "(unreadable)", ""
    return "(not a label)" if said else "(empty)", said


def confusions(search: SearchResult, columns: Sequence[Column]) -> list[Confusion]:
    """The commonest of each prompt. Made-up labels seldom repeat, so those for one gold label count together."""
    return [one for column in columns if search.facts.labels for one in _confusions(search, column)[:_MOST_CONFUSIONS]]


def _confusions(search: SearchResult, column: Column) -> list[Confusion]:
    gold, found = search.facts.labels, dict[tuple[str, str], Confusion]()
    of_label = Counter(gold[outcome.trial.query] for outcome in column.outcomes)
    for outcome in column.outcomes:
        label, (answer, said) = gold[outcome.trial.query], _answer_and_non_label(search, column.name, outcome)
        if outcome.score.value < 1 and answer != label:
            one = found.setdefault((label, answer), Confusion(column, label, answer, [], Counter(), of_label[label]))
            one.queries.append(outcome.trial.query)
            one.non_labels.update([said] if said else [])
    return sorted(found.values(), key=lambda one: (-len(one.queries), one.label, one.answer))


def view_of(column: Column, columns: Sequence[Column]) -> str:
    """The explorer's view that lists the column's replies. Today's are in that of a pick, if there is one."""
    return columns[1].name if column.name == YOURS and columns[1:] else column.name
