"""The candidates that a search tries: retrieval, sets drawn at random, and later sets of the demos that did well."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, cycle, islice, zip_longest
from random import Random
from typing import TypeVar

from icl_bench.search.path import Candidate, SearchPath
from icl_bench.search.problem import Problem

T = TypeVar("T")
RETRIEVED_COUNTS = (2, 4, 1, 8)  # in the order in which a small search keeps them
LONGEST_FROM_POOL = 16


def label_counts(problem: Problem, path: SearchPath) -> Counter[str]:
    """How often each label is the answer to a choosing query."""
    return Counter(problem.label_of(problem.by_id[query]) for query in path.choosing)


class _Deck:
    """Deals sets of rows, so that all rows are used about equally often."""

    def __init__(self, problem: Problem, rows: Sequence[str], random: Random) -> None:
        self._random, self._rows = random, random.sample(rows, len(rows))
        self._piles = dict(sorted(_by_label(problem, self._rows).items()))
        self._dealt: Counter[str] = Counter()
        self.labels = len(self._piles)

    def covering(self, k: int, weights: Counter[str]) -> Candidate:
        """A set with as many labels as it has room for. Common labels tend to come first."""
        labels = sorted(self._piles, key=lambda label: self._random.expovariate(weights[label] + 0.5))
        turns = _in_turns([label] * min(k, len(self._piles[label])) for label in labels)
        rows: list[str] = []
        for label in islice(turns, k):
            rows.append(self._next(label, rows))
        return Candidate.fixed(self._random.sample(rows, k))

    def any(self, k: int) -> Candidate:
        return Candidate.fixed(self._random.sample(self._rows, k))

    def _next(self, label: str, taken: list[str]) -> str:
        pile = self._piles[label]
        while True:
            if self._dealt[label] % len(pile) == 0:
                self._random.shuffle(pile)  # or the same rows would always go together
            self._dealt[label] += 1
            pile.rotate()
            if pile[0] not in taken:
                return pile[0]


def _by_label(problem: Problem, rows: Iterable[str], labels: Iterable[str] = ()) -> dict[str, deque[str]]:
    """The given labels come first."""
    piles = {label: deque[str]() for label in labels}
    for row in rows:
        piles.setdefault(problem.label_of(problem.rows[row]), deque()).append(row)
    return piles


def _in_turns(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each group, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*groups)) if item is not None)


def opening(problem: Problem, path: SearchPath) -> list[Candidate]:
    """The first round's candidates: no demos, retrieval, and random sets of many sizes."""
    room, today = path.schedule[0].candidates, problem.today
    retrieved = [
        Candidate(selector, k) for k in RETRIEVED_COUNTS for selector in problem.selectors if k <= len(problem.rows)
    ]
    streams = [_subsets_of_today(problem, path)]
    if problem.task.pool:
        streams.append(_sets_from_pool(problem, path))
    # Few rows make few distinct sets, so the draws are bounded.
    drawn = islice(_in_turns(streams), 4 * room)
    distinct = dict.fromkeys([Candidate.fixed(()), *retrieved[: room // 4], *drawn])
    return [candidate for candidate in distinct if candidate != today][:room]


def _subsets_of_today(problem: Problem, path: SearchPath) -> Iterator[Candidate]:
    n, weights = problem.today.k, label_counts(problem, path)
    deck = _Deck(problem, problem.today.rows, problem.random("today"))
    sizes = [k for k in dict.fromkeys([2, deck.labels, n // 2, 4, 8, 1, 3, n // 4, 2 * n // 3]) if 0 < k < n]
    # Half of today's demos is drawn twice as often, since such sets say most about each demo.
    for turn, k in enumerate(cycle([*sizes, n // 2] if sizes else [])):
        if k != deck.labels and turn // (len(sizes) + 1) % 3 == 2:
            yield deck.any(k)
        else:
            yield deck.covering(k, weights)


def _sets_from_pool(problem: Problem, path: SearchPath) -> Iterator[Candidate]:
    n, weights = problem.today.k, label_counts(problem, path)
    deck = _Deck(problem, sorted(list(problem.rows)[n:]), problem.random("pool"))
    longest = min(len(problem.task.pool), max(2 * n, LONGEST_FROM_POOL))
    sizes = [k for k in (4, max(2, deck.labels), 2, 8, 3, 2, 4, LONGEST_FROM_POOL, 1) if k <= longest]
    for k in cycle(sizes):
        yield deck.covering(k, weights)


def built(problem: Problem, rows: Iterable[str], k: int, merit: Callable[[str], float], labels: list[str]) -> Candidate:
    """The k rows of most merit, the best one last. Given `labels`, it takes from each in turn."""
    ranked = sorted(rows, key=lambda row: -merit(row))
    if labels:
        ranked = list(_in_turns(_by_label(problem, ranked, labels).values()))
    return Candidate.fixed(sorted(ranked[:k], key=merit))


def without(candidate: Candidate, row: str) -> Candidate:
    return Candidate.fixed([other for other in candidate.rows if other != row])
