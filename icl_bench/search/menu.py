"""The candidates that a search tries: the menu and, with many rows, random sets and sets of the demos that did well."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, cycle, islice, zip_longest
from random import Random
from typing import TypeVar

from icl_bench.search.grid import Grid, Wording
from icl_bench.search.path import Candidate, SearchPath, Source
from icl_bench.search.problem import Problem

T = TypeVar("T")
RETRIEVED_COUNTS = (4, 8, 2)  # in the order in which a small search keeps them
NEAREST_AFTER_FIXED = 4
MANY_ROWS = 32
LONGEST_FROM_POOL = 16
FEW_DEMOS = 8  # fewer have too few subsets to choose among
ROWS_TO_LEARN_FROM = 300


def whole_menu(problem: Problem) -> list[Candidate]:
    """The recipes that need no reply to be named, for each model and wording."""
    if not (grid := problem.grid):
        menu = _for_a_wording(problem, _todays_wording(problem))
    else:
        by_wording = {
            one: [Candidate.fixed(one.demos)] if grid.only else _for_a_wording(problem, one) for one in grid.wordings
        }
        menu = [one._replace(variant=name) for name, _, wording in grid.pairs() for one in by_wording[wording]]
    return [candidate for candidate in menu if candidate != problem.today]


def _todays_wording(problem: Problem) -> Wording:
    return Wording("", problem.today.rows)


def _for_a_wording(problem: Problem, wording: Wording) -> list[Candidate]:
    if wording.source == "explained":
        return _nearest(problem, "explained")
    has_taught = problem.pool.names_in("taught") != problem.pool.names_in("plain")
    taught = [one for one in _nearest(problem, "taught") if one.k >= NEAREST_AFTER_FIXED] if has_taught else []
    sets = [Candidate.fixed(()), *_covering_sets(problem, wording)]
    return list(dict.fromkeys([*sets, *_retrieving(problem, wording), Candidate.fixed(wording.demos), *taught]))


def _covering_sets(problem: Problem, wording: Wording) -> list[Candidate]:
    """Two sets with as many labels as they have room for. They are shorter than its own, unless that has hardly any."""
    rows, own = problem.pool.names_in(wording.source), len(wording.demos)
    least = max(2, len({problem.label_of(problem.rows[row]) for row in rows}))
    if own < 2:
        sizes = [min(k, LONGEST_FROM_POOL, len(rows) // 2) for k in (least, max(2 * least, 8))]
    elif least < own:
        sizes = [least, own // 2 if least < own // 2 else (least + own) // 2]
    else:
        sizes = [own // 4, own // 2]
    return [Candidate.fixed(_covering(problem, k, wording.source, wording.demos)) for k in sizes if k]


def _covering(problem: Problem, k: int, source: Source, preferred: Sequence[str] = ()) -> list[str]:
    """k rows from each label in turn. The preferred rows are taken first, and keep their order.

    It must not favour the labels that are commonest among the queries, or its test on those queries would flatter it.
    """
    usable = set(problem.pool.names_in(source))
    order = list(dict.fromkeys([*preferred, *filter(usable.__contains__, problem.pool.in_seeded_order("menu"))]))
    commonest = Counter(problem.label_of(problem.rows[row]) for row in preferred).most_common()
    taken = set(islice(_in_turns(_by_label(problem, order, dict(commonest)).values()), k))
    return [row for row in order if row in taken]


def _nearest(problem: Problem, source: Source) -> list[Candidate]:
    counts = [k for k in RETRIEVED_COUNTS if k < len(problem.pool.names_in(source))]
    return [Candidate(selector, k, source=source) for k in counts for selector in problem.selectors]


def _retrieving(problem: Problem, wording: Wording) -> Iterator[Candidate]:
    source, size = wording.source, len(problem.pool.names_in(wording.source))
    yield from _nearest(problem, source)
    many = min(MANY_ROWS, size // 2)
    is_longer = many > 1.5 * max(len(wording.demos), FEW_DEMOS)
    for rows in filter(None, [wording.demos, tuple(_covering(problem, many, source)) if is_longer else ()]):
        if len(rows) + NEAREST_AFTER_FIXED < size:
            yield Candidate(problem.selectors[-1], len(rows) + NEAREST_AFTER_FIXED, rows, source=source)


def openers(problem: Problem, path: SearchPath, grid: Grid) -> tuple[int, ...]:
    """They show what each model, wording and kind of demos is worth. The others enter once they are promising."""
    if grid.only:
        return tuple(range(1, len(path.candidates)))
    todays_model, chosen = path.variants[""].model, set[Candidate]()
    for name, model, wording in grid.pairs():
        is_todays_wording = wording == grid.wordings[0]
        if model == todays_model or is_todays_wording:
            chosen.add(Candidate.fixed(wording.demos)._replace(variant=name))
        sources = {wording.source, "taught"} if is_todays_wording else {wording.source}
        chosen |= {Candidate(problem.selectors[-1], RETRIEVED_COUNTS[0], (), name, source) for source in sources}
    chosen |= set(_covering_sets(problem, grid.wordings[0])[:1]) | {Candidate.fixed(())}
    return tuple(index for index, candidate in enumerate(path.candidates) if index and candidate in chosen)


def rows_to_learn_from(problem: Problem) -> list[str]:
    """Those that random sets are drawn from, beside today's demos."""
    given = problem.pool.names(with_queries=False)
    if problem.task.pool or (problem.today.k >= FEW_DEMOS and not problem.task.drawn.demos):
        return sorted(given[problem.today.k :])
    return [row for row in problem.pool.in_seeded_order("sets") if row not in given][:ROWS_TO_LEARN_FROM]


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
    """The first choosing round's candidates: the menu, and random sets of many sizes."""
    room, today = path.schedule[0].candidates, problem.today
    streams = [_subsets_of_today(problem, path)]
    if rows := rows_to_learn_from(problem):
        streams.append(_sets_from_pool(problem, path, rows))
    # Few rows make few distinct sets, so the draws are bounded.
    drawn = islice(_in_turns(streams), 4 * room)
    wording = _todays_wording(problem)
    retrieving = islice(_retrieving(problem, wording), room // 4)
    distinct = dict.fromkeys([Candidate.fixed(()), *retrieving, *_covering_sets(problem, wording), *drawn])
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


def _sets_from_pool(problem: Problem, path: SearchPath, rows: Sequence[str]) -> Iterator[Candidate]:
    n, weights = problem.today.k, label_counts(problem, path)
    deck = _Deck(problem, rows, problem.random("pool"))
    longest = min(len(rows), max(2 * n, LONGEST_FROM_POOL))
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
