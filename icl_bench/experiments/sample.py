"""The seeded choices of a cell: its queries, and each query's ranking of the demos."""

from collections.abc import Iterable

from icl_bench.core.seeding import stable_hash
from icl_bench.core.task import Query, Task
from icl_bench.core.trial import Trial

FOLDS = 10


def trial_of(query: str, demos: Iterable[int], *, retest: bool = False) -> Trial:
    """Equal sets of demos make equal trials, whatever order they were chosen in."""
    return Trial(query, tuple(sorted(demos)), retest)


class Sample:
    """The first `limit` queries of one seeded shuffle, so that a larger sample contains a smaller one."""

    def __init__(self, task: Task, seed: int, limit: int | None = None) -> None:
        self.task, self.seed = task, seed
        self.demos = tuple(range(1, len(task.demos) + 1))
        shuffled = sorted(task.queries, key=lambda query: stable_hash(seed, task.name, query.id))
        self.queries: dict[str, Query] = {query.id: query for query in shuffled[:limit]}
        self.rankings = {query: self._rank_demos(query) for query in self.queries}

    def _rank_demos(self, query: str) -> list[int]:
        return sorted(self.demos, key=lambda demo: stable_hash(self.seed, self.task.name, query, demo))

    def folds(self) -> dict[str, int]:
        """Each query's fold. Repeated questions share one, or a selector would see its own test."""
        fold_of_question: dict[str, int] = {}
        return {
            query.id: fold_of_question.setdefault(
                " ".join(query.question.casefold().split()), len(fold_of_question) % FOLDS
            )
            for query in self.queries.values()
        }
