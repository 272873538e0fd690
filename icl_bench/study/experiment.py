"""What an experiment is, and what it sees: the seeded sample, and the query x demo matrix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import Literal

from icl_bench.core import BenchError, Outcome, Task, Trial, stable_hash
from icl_bench.engine.loop import Rounds
from icl_bench.store.outcomes import Arm

FOLDS = 10

# "study" always runs; "advice" for users' tasks and with the controls; "controls" on request.
Group = Literal["study", "advice", "controls"]


def trial_of(query: str, demos: Iterable[int], *, retest: bool = False) -> Trial:
    """Equal sets of demos make equal trials, whatever order they were chosen in."""
    return Trial(query, tuple(sorted(demos)), retest)


class Sample:
    """The first `limit` queries in their seeded order, and each one's ranking of the demos."""

    def __init__(self, task: Task, seed: int, limit: int | None = None) -> None:
        self.task, self.seed = task, seed
        self.demos = tuple(range(1, len(task.demos) + 1))
        self.queries = {query.id: query for query in task.shuffled(task.queries, seed)[:limit]}
        self.matrix: Matrix | None = None  # once an experiment has asked it

    @cached_property
    def rankings(self) -> dict[str, list[int]]:
        """Each query's own seeded order of the demos."""
        return {
            query: sorted(self.demos, key=partial(stable_hash, self.seed, self.task.name, query))
            for query in self.queries
        }

    @cached_property
    def single_demo_trials(self) -> list[Trial]:
        singles = [(demo,) for demo in self.demos]
        return [Trial(query, single) for query in self.queries for single in singles]

    @cached_property
    def folds(self) -> dict[str, int]:
        """Each query's fold. Repeated questions share one, or a selector would see its own test."""
        fold_of_question: dict[str, int] = {}
        return {
            query.id: fold_of_question.setdefault(
                " ".join(query.question.casefold().split()), len(fold_of_question) % FOLDS
            )
            for query in self.queries.values()
        }


def easy_from(demo_count: int) -> int:
    """A query is easy with at least this many positive demos."""
    return ceil(3 * demo_count / 4)


def hard_up_to(demo_count: int) -> int:
    """A query is hard with at most this many positive demos."""
    return ceil(demo_count / 8)


class Matrix:
    """Every query asked with each single demo. A query's positive and negative demos are in its ranking's order."""

    def __init__(self, sample: Sample, outcomes: Iterable[Outcome]) -> None:
        self.rows: dict[str, dict[int, Outcome]] = {query: {} for query in sample.queries}
        for outcome in outcomes:
            self.rows[outcome.trial.query][outcome.trial.demos[0]] = outcome
        rankings, n = sample.rankings, len(sample.demos)
        self.positive = {query: [d for d in rankings[query] if row[d].right] for query, row in self.rows.items()}
        self.negative = {query: [d for d in rankings[query] if not row[d].right] for query, row in self.rows.items()}
        self.easy = [query for query, demos in self.positive.items() if len(demos) >= easy_from(n)]
        self.hard = [query for query, demos in self.positive.items() if len(demos) <= hard_up_to(n)]


def single_demos(sample: Sample) -> Rounds[Matrix]:
    """One round that asks the matrix. Most experiments start with it, so they share one object."""
    outcomes = yield sample.single_demo_trials
    sample.matrix = sample.matrix or Matrix(sample, outcomes)
    return sample.matrix


@dataclass(frozen=True)
class Experiment:
    """A way of asking the model. `ask` takes the sample, and also k if there are `counts`."""

    name: str
    ask: Callable[..., Rounds[list[Outcome]]]
    # For each round, the most new calls that it makes for a query. A function is given the number of demos and k.
    calls_per_query: Sequence[float] | Callable[..., Sequence[float]] = (1,)
    counts: Callable[[int], Sequence[int]] | None = None  # the values of k, given the number of demos
    metrics: tuple[str, ...] = ()  # its rows in summary.csv, where they are more than its mean score
    group: Group = "study"
    shares_queries_as: str = ""  # experiments with the same word here divide the queries between them

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isascii() and self.name.isidentifier()):
            raise BenchError(f"An experiment cannot be called {self.name!r}. Use letters, digits and underscores.")

    def arms(self, demo_count: int) -> list[Arm]:
        return [Arm(self.name, k) for k in self.counts(demo_count)] if self.counts else [Arm(self.name)]


Catalog = Mapping[str, Experiment]  # all that a study folder knows, by name
