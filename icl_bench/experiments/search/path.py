"""The record of a search: all that it asked and why, with rows and queries as ids and no scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

Selector = Literal["fixed", "bm25", "embedding"]
Role = Literal["shortest", "best", "fallback"]  # the fallback is a longer set, tried if `shortest` fails
TODAY = 0  # today's prompt is the first of a path's candidates


class Candidate(NamedTuple):
    """A prompt: these rows in this order, or the k nearest rows to each query."""

    selector: Selector
    k: int
    rows: tuple[str, ...] = ()

    @classmethod
    def fixed(cls, rows: tuple[str, ...] | list[str]) -> Self:
        return cls("fixed", len(rows), tuple(rows))


class Stage(NamedTuple):
    """The size of one choosing round."""

    candidates: int
    queries: int  # for each candidate


class Heat(NamedTuple):
    """Some candidates, all asked on the same choosing queries."""

    candidates: tuple[int, ...]  # positions in the path's candidates
    start: int  # a position in the path's choosing queries; they are taken in a circle
    queries: int


class Look(NamedTuple):
    n: int  # how many confirming queries it takes, from the first on
    z: float  # how many standard errors its interval spans on each side


class Contender(NamedTuple):
    """A prompt that is being confirmed."""

    role: Role
    candidate: int
    alpha: float  # its share of the chance of a false verdict
    looks: tuple[Look, ...]
    asked: int = 0  # on how many confirming queries so far


@dataclass(frozen=True)
class SearchPath:
    margin: float
    inputs: str  # a digest of the demos, the pool, the selectors and the seed
    offered: int  # how many queries and unlabelled rows there were when the looks were planned
    schedule: tuple[Stage, ...]
    choosing: tuple[str, ...]
    confirming: tuple[str, ...]
    candidates: tuple[Candidate, ...]
    unlabelled: bool = False  # whether the confirming queries include rows that came with no answer
    rounds: tuple[tuple[Heat, ...], ...] = ()
    overflowed: tuple[int, ...] = ()  # candidates that were dropped because they did not fit the context
    contenders: tuple[Contender, ...] = ()  # empty until the choice is made
    retrieved: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)  # selector -> query -> rows
    extensions: int = 0  # how often confirming queries were added after the looks were planned
    finished: bool = False  # false after a kill, and where a cap stopped it
    notes: tuple[str, ...] = ()

    def contender(self, role: Role) -> Contender | None:
        return next((contender for contender in self.contenders if contender.role == role), None)

    def queries_of(self, heat: Heat) -> list[str]:
        return [self.choosing[(heat.start + step) % len(self.choosing)] for step in range(heat.queries)]

    def rows_for(self, candidate: int, query: str) -> tuple[str, ...]:
        """The demos of one prompt, in the order in which it shows them: the nearest retrieved row comes last."""
        selector, k, rows = self.candidates[candidate]
        return rows if selector == "fixed" else self.retrieved[selector][query][:k][::-1]

    def asked_in_choosing(self) -> Iterator[tuple[int, list[str]]]:
        """Each candidate of each heat, with its queries."""
        for heats in self.rounds:
            for heat in heats:
                queries = self.queries_of(heat)
                for candidate in heat.candidates:
                    yield candidate, queries

    def asked(self) -> Iterator[tuple[int, list[str]]]:
        """The same for the whole search."""
        yield from self.asked_in_choosing()
        for contender in self.contenders:
            for candidate in (TODAY, contender.candidate):
                yield candidate, list(self.confirming[: contender.asked])

    @property
    def calls(self) -> int:
        """How many distinct trials the path holds."""
        return len({(query, self.rows_for(candidate, query)) for candidate, asked in self.asked() for query in asked})

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`, which writes each named tuple as a list."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        parts = {
            "schedule": tuple(Stage(*stage) for stage in stored["schedule"]),
            "candidates": tuple(Candidate(selector, k, tuple(rows)) for selector, k, rows in stored["candidates"]),
            "rounds": tuple(
                tuple(Heat(tuple(candidates), start, queries) for candidates, start, queries in heats)
                for heats in stored["rounds"]
            ),
            "contenders": tuple(
                Contender(role, candidate, alpha, tuple(Look(*look) for look in looks), asked)
                for role, candidate, alpha, looks, asked in stored["contenders"]
            ),
            "retrieved": {
                selector: {query: tuple(rows) for query, rows in nearest.items()}
                for selector, nearest in stored["retrieved"].items()
            },
        }
        lists = {name: tuple(stored[name]) for name in ("choosing", "confirming", "overflowed", "notes")}
        return cls(**{**stored, **parts, **lists})
