"""What a search is given."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random
from weakref import WeakKeyDictionary

from icl_bench.core import Prices, Prompt, Row, Selector, Task, content_id, stable_hash
from icl_bench.engine.cell import Cell
from icl_bench.engine.spec import CellSpec
from icl_bench.grading.metrics import settled_name
from icl_bench.search.grid import Grid, grid_of
from icl_bench.search.path import Candidate, Lessons
from icl_bench.search.pool import Pool, question_key


@dataclass(frozen=True)
class Problem:
    pool: Pool
    queries: Sequence[Row]  # in their seeded order
    margin: float = 0.05  # a fraction
    max_calls: int | None = None  # for the whole search, calls that are already recorded included
    selectors: tuple[Selector, ...] = ("bm25",)  # the kinds of retrieval to try
    metric: str = ""
    prices: Prices | None = None
    earlier_tries: tuple[str, ...] = ()
    grid: Grid | None = None
    embedding_prices: Prices | None = None

    @property
    def task(self) -> Task:
        return self.pool.task

    @property
    def rows(self) -> dict[str, Row]:
        return self.pool.rows

    @cached_property
    def today(self) -> Candidate:
        return Candidate.fixed(self.pool.names()[: len(self.task.demos)])

    @cached_property
    def by_id(self) -> dict[str, Row]:
        return {query.id: query for query in (*self.task.askable, *self.queries)}

    @cached_property
    def distinct(self) -> list[str]:
        """The queries' ids. Only the first row of a question that stands twice is asked."""
        return _distinct(self.queries)

    @cached_property
    def labelled(self) -> list[str]:
        """The queries to test on: one of each group, then a second of each, and so on.

        The user's own demos stay in today's prompt, so a row that is a near-copy of one cannot be a test.
        """
        kept = set() if self.task.drawn.demos else set(self.today.rows)
        seen, turns = Counter[int](), {}
        for query in self.distinct:
            if kept.isdisjoint(self.pool.left_out(query)):
                seen[self.pool.group_of[query]] += 1
                turns[query] = seen[self.pool.group_of[query]]
        return sorted(turns, key=turns.__getitem__)

    @cached_property
    def groups(self) -> int:
        """How many pieces of evidence the labelled rows are."""
        return len({self.pool.group_of[query] for query in self.labelled})

    @property
    def has_named_groups(self) -> bool:
        return any(query.group for query in self.queries)

    def groups_among(self, queries: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
        """Each query's group, by the id of its first query. Those that are first, or alone, are not listed."""
        firsts: dict[int, str] = {}
        found = dict(earlier)
        for query in filter(self.pool.group_of.__contains__, queries):
            if (first := firsts.setdefault(self.pool.group_of[query], found.get(query, query))) != query:
                found.setdefault(query, first)
        return found

    @cached_property
    def unlabelled(self) -> list[str]:
        """Those that the picks are asked on. With a teacher they are for the pool instead."""
        return [] if self.has_teacher else [row.id for row in self.pool.fresh_unlabelled]

    @property
    def has_teacher(self) -> bool:
        return bool(self.grid and self.grid.has_teacher)

    def apart_from(self, choosing: Sequence[str]) -> list[str]:
        """The labelled queries that had no part in a choice on these, not even through their group."""
        taken = {self.pool.group_of.get(query) for query in choosing}
        return [query for query in self.labelled if self.pool.group_of[query] not in taken]

    def unused(self, queries: Sequence[str], used: Sequence[str]) -> list[str]:
        """Those of the queries that ask none of the used ones' questions."""
        taken = {question_key(self.by_id[query]) for query in used}
        return [query for query in queries if question_key(self.by_id[query]) not in taken]

    @cached_property
    def offered(self) -> int:
        """How many distinct questions there are. A search goes on when this grows."""
        return len(_distinct([*self.queries, *(() if self.has_teacher else self.task.unlabelled)]))

    @cached_property
    def inputs(self) -> str:
        given = sorted(self.pool.names(with_queries=False))
        return content_id(str(self.pool.seed), *self.selectors, *self.today.rows, "", *given)

    @property
    def has_classes(self) -> bool:
        """Whether each answer is one of a few. Under the `set` scorer it is any combination of them."""
        return self.task.answers.kind in ("label", "yesno") and self.task.answers.scorer != "set"

    def label_of(self, row: Row) -> str:
        """The class that a row belongs to. Where answers are not classes, all rows are of one."""
        return row.answer if self.has_classes else ""

    def random(self, purpose: str) -> Random:
        return Random(stable_hash(self.pool.seed, self.task.name, "search", purpose))


def _distinct(queries: Iterable[Row]) -> list[str]:
    first: dict[str, str] = {}
    for query in queries:
        first.setdefault(question_key(query), query.id)
    return list(first.values())


_PROBLEMS = WeakKeyDictionary[Cell, Problem]()


def problem_of(cell: Cell) -> Problem:
    """With what its teacher has written, once `pose` has been given that."""
    return _PROBLEMS.get(cell) or pose(cell, Lessons(), {}, {})


def pose(cell: Cell, lessons: Lessons, rows: Mapping[str, Row], wordings: Mapping[str, Prompt]) -> Problem:
    spec, entry = cell.spec, cell.spec.entry
    selectors: tuple[Selector, ...] = ("bm25", "embedding") if entry.embedding_model else ("bm25",)
    metric, pool = settled_name(entry.metric, cell.task.answers), _pool_of(spec)
    if rows:
        pool = pool.with_written(rows)
    cell.rows, grid = cell.task.rows + tuple(rows.values()), grid_of(cell, pool, lessons, wordings)
    _PROBLEMS[cell] = Problem(
        pool, cell.sampled, spec.margin / 100, None, selectors, metric, entry.prices, (), grid, entry.embedding_prices
    )
    return _PROBLEMS[cell]


@lru_cache(maxsize=1)  # finding near-copies is slow, and a plan and its recording both need them
def _pool_of(spec: CellSpec) -> Pool:
    return Pool(spec.source.task, spec.run.settings.seed, spec.entry.strategy)
