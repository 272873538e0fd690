"""What an experiment is."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.experiments.sample import Sample

T = TypeVar("T")

# Yields the trials of a round, is sent their outcomes in the same order, and at last returns its result.
Rounds: TypeAlias = Generator[Sequence[Trial], list[Outcome], T]

# "study" always runs; "advice" for users' tasks and with the controls; "controls" on request.
Group = Literal["study", "advice", "controls"]


class Arm(NamedTuple):
    """An experiment at one demo count: what one test asks, and what a partial run replaces."""

    experiment: str
    k: int | None = None

    def __str__(self) -> str:
        return self.experiment if self.k is None else f"{self.experiment} at {self.k}"

    @classmethod
    def parse(cls, text: str) -> "Arm":
        experiment, _, k = text.partition(" at ")
        return cls(experiment, int(k) if k else None)


SEARCH = Arm("search")  # the one arm of a search, whose rounds are in experiments/search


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

    def start(self, sample: Sample, k: int | None) -> Rounds[list[Outcome]]:
        return self.ask(sample) if k is None else self.ask(sample, k)

    def most_calls(self, sample: Sample, k: int | None) -> list[float]:
        """The bound on each round."""
        bounds = self.calls_per_query
        per_query = bounds(len(sample.demos), k) if callable(bounds) else bounds
        return [calls * len(sample.queries) for calls in per_query]
