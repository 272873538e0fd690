"""What a search is given."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from icl_bench.core import Row, Selector, Task, content_id, stable_hash
from icl_bench.engine.cell import Cell
from icl_bench.search.path import Candidate


def text_of(row: Row) -> str:
    """What retrieval compares, and what tells two questions apart."""
    return " ".join([row.question, *(row.choices or {}).values()])


@dataclass(frozen=True)
class Problem:
    task: Task
    queries: Sequence[Row]  # in their seeded order
    margin: float = 0.05  # a fraction
    seed: int = 0
    max_calls: int | None = None  # for the whole search, calls that are already recorded included
    selectors: tuple[Selector, ...] = ("bm25",)  # the kinds of retrieval to try

    @cached_property
    def rows(self) -> dict[str, Row]:
        """Today's demos and then the pool, by id. A repeated id gets a count, as in `7#2`."""
        rows, seen = {}, Counter[str]()
        for row in self.task.demos + self.task.pool:
            seen[row.id] += 1
            rows[row.id if seen[row.id] == 1 else f"{row.id}#{seen[row.id]}"] = row
        return rows

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number by which a trial names each row."""
        return {row: number for number, row in enumerate(self.rows, 1)}

    @cached_property
    def today(self) -> Candidate:
        return Candidate.fixed(list(self.rows)[: len(self.task.demos)])

    @cached_property
    def by_id(self) -> dict[str, Row]:
        return {query.id: query for query in (*self.task.queries, *self.queries, *self.task.unlabelled)}

    @cached_property
    def labelled(self) -> list[str]:
        """The queries' ids. A question that stands twice is one piece of evidence, so only its first row counts."""
        return self._distinct(self.queries)

    @cached_property
    def unlabelled(self) -> list[str]:
        """The unlabelled rows' ids in a seeded order, less those that repeat a question."""
        if not self.task.unlabelled:
            return []
        shuffled = self.task.shuffled(self.task.unlabelled, self.seed)
        return self._distinct([*self.queries, *shuffled])[len(self.labelled) :]

    def unused(self, used: Sequence[str]) -> list[str]:
        """The queries and unlabelled rows whose questions are not those of the given ones."""
        distinct = self._distinct(self.by_id[query] for query in (*used, *self.labelled, *self.unlabelled))
        taken = set(used)
        return [query for query in distinct if query not in taken]

    @property
    def offered(self) -> int:
        return len(self.labelled) + len(self.unlabelled)

    @cached_property
    def inputs(self) -> str:
        return content_id(str(self.seed), *self.selectors, *self.today.rows, "", *sorted(self.rows))

    @property
    def has_classes(self) -> bool:
        """Whether each answer is one of a few. Under the `set` scorer it is any combination of them."""
        return self.task.answers.kind in ("label", "yesno") and self.task.answers.scorer != "set"

    def label_of(self, row: Row) -> str:
        """The class that a row belongs to. Where answers are not classes, all rows are of one."""
        return row.answer if self.has_classes else ""

    def random(self, purpose: str) -> Random:
        return Random(stable_hash(self.seed, self.task.name, "search", purpose))

    @staticmethod
    def _distinct(queries: Iterable[Row]) -> list[str]:
        first: dict[str, str] = {}
        for query in queries:
            text = " ".join([text_of(query), *(query.columns or {}).values()])
            first.setdefault(" ".join(text.casefold().split()), query.id)
        return list(first.values())


def problem_of(cell: Cell) -> Problem:
    selectors: tuple[Selector, ...] = ("bm25", "embedding") if cell.spec.entry.embedding_model else ("bm25",)
    return Problem(cell.task, cell.sampled, cell.spec.margin / 100, cell.seed, selectors=selectors)
