"""The record of a search, beside its cassette: all that it asked and why, with rows as ids and no scores."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeVar

import msgspec

from icl_bench.core import BenchError, Matching, Selector
from icl_bench.llm.cassette import replace_records
from icl_bench.llm.responses import MALFORMED
from icl_bench.store import FORMAT, upgrade

T = TypeVar("T")
# What a contender runs for. The fallback is a longer set, tried if `shortest` fails. One of the menu can be either.
Part = Literal["shortest", "best", "cheapest", "fallback", "menu"]
# The rows that a recipe retrieves among: by default all of the user's. "plain" lacks the demos of today's prompt file,
# "taught" adds to those what a teacher has written, and "explained" has only the rows with the teacher's rationales.
Source = Literal["", "plain", "taught", "explained"]
TODAY = 0  # today's prompt is the first of a path's candidates


class Candidate(NamedTuple):
    """A recipe by name: these rows in this order, then the nearest other rows to each query, up to k in all."""

    selector: Selector
    k: int
    rows: tuple[str, ...] = ()
    variant: str = ""  # as in a trial
    source: Source = ""

    @classmethod
    def fixed(cls, rows: tuple[str, ...] | list[str]) -> Self:
        return cls("fixed", len(rows), tuple(rows))

    @property
    def nearest(self) -> int:
        return self.k - len(self.rows)

    @property
    def retrieval(self) -> str:
        """The name under which a path holds its nearest rows."""
        return f"{self.selector} {self.source}".strip()

    @property
    def is_plain_set(self) -> bool:
        """It differs from today's prompt in nothing but its fixed demos."""
        return not self.nearest and not self.variant


class Variant(NamedTuple):
    model: str
    wording: str  # its name; today's is empty if it is no prompt file
    is_written: bool = False  # by the teacher


@dataclass(frozen=True)
class Lessons:
    """What a teacher was asked before the search."""

    log: tuple[str, ...] = ()  # the unlabelled rows that it answered
    explained: tuple[str, ...] = ()  # the labelled rows that it answered, for its reasoning or a schema's other fields
    seen: tuple[str, ...] = ()  # the rows from whose mistakes it wrote wordings, and which therefore never test these
    writing: str = ""  # the digest of that request


def in_prompt_order(fixed: tuple[T, ...], by_nearness: Iterable[T], k: int) -> tuple[T, ...]:
    """The fixed rows, and then the k nearest that are not among them. The nearest comes last."""
    return (*fixed, *reversed(list(islice((row for row in by_nearness if row not in fixed), k))))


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

    role: Part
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
    metric: str = ""  # empty for the mean score
    selectors: tuple[Selector, ...] = ()
    matching: Matching = "grams"
    uses_every_row: bool = True  # whether the queries serve as demos too
    pool: int = 0  # how many rows the pool file had
    rows: tuple[str, ...] = ()  # those that `retrieved` was found among
    rows_digest: str = ""  # of their content
    raced: int = 0  # on how many confirming queries, from the first on, the whole menu is raced; 0 after choosing
    groups: Mapping[str, str] = field(default_factory=dict)  # query -> its group, unless it is one by itself
    # Query -> a fixed demo that its test must not show -> the row that takes its place, if any.
    spares: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    earlier_tries: tuple[str, ...] = ()  # the other settings under which these rows have been searched
    earlier_margins: tuple[float, ...] = ()  # those that this very search has had
    unlabelled: bool = False  # whether the confirming queries include rows that came with no answer
    rounds: tuple[tuple[Heat, ...], ...] = ()
    contenders: tuple[Contender, ...] = ()  # empty until the choice is made
    retrieved: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)  # retrieval -> query -> rows
    unspent: float = 0  # the share of each contender's alpha that waits for queries that are added later
    variants: Mapping[str, Variant] = field(default_factory=dict)  # empty with one model and wording, and no teacher
    grid: str = ""  # a digest of the models, the wordings and the teacher, as they were given
    openers: tuple[int, ...] = ()  # the candidates that a grid starts with
    lessons: Lessons = Lessons()
    down: Mapping[str, str] = field(default_factory=dict)  # a further model that gave no replies -> why
    finished: bool = False  # false after a kill, and where a cap stopped it
    stopped_at: str = ""  # that cap, as its flag
    notes: tuple[str, ...] = ()
    # A request's digest -> why it has no reply: "overflow", "content_filter" or "refused".
    unanswerable: Mapping[str, str] = field(default_factory=dict)

    def rows_for(self, candidate: int, query: str) -> tuple[str, ...]:
        """The demos of one prompt, in the order in which it shows them."""
        one, fixed = self.candidates[candidate], self.fixed_for(candidate, query)
        return in_prompt_order(fixed, self.retrieved[one.retrieval][query], one.nearest) if one.nearest else fixed

    def fixed_for(self, candidate: int, query: str) -> tuple[str, ...]:
        rows = self.candidates[candidate].rows
        if spares := self.spares.get(query):
            return tuple(filter(None, dict.fromkeys(spares.get(row, row) for row in rows)))
        return rows

    def variant_of(self, candidate: Candidate) -> Variant:
        return self.variants.get(candidate.variant, Variant("", ""))

    def barred_from(self, candidate: int) -> frozenset[str]:
        """The rows that cannot test it: those that its writer saw, and any that have joined their groups."""
        if not self.variant_of(self.candidates[candidate]).is_written:
            return frozenset()
        groups = set(map(self.group_of, self.lessons.seen))
        return frozenset(self.lessons.seen).union(query for query, group in self.groups.items() if group in groups)

    @property
    def compares_variants(self) -> bool:
        return len(self.variants) > 1

    def group_of(self, query: str) -> str:
        return self.groups.get(query, query)

    @property
    def has_named_picks(self) -> bool:
        """Whether it is settled which contender runs for which pick."""
        return any(contender.role != "menu" for contender in self.contenders)

    def asked_in_choosing(self) -> Iterator[tuple[int, list[str]]]:
        """Each candidate of each heat, with its queries."""
        for heat in chain(*self.rounds):
            queries = [self.choosing[(heat.start + step) % len(self.choosing)] for step in range(heat.queries)]
            for candidate in heat.candidates:
                yield candidate, queries

    def asked(self) -> Iterator[tuple[int, list[str]]]:
        """The same for the whole search."""
        yield from self.asked_in_choosing()
        for contender in filter(attrgetter("asked"), self.contenders):
            for candidate in (TODAY, contender.candidate):
                barred = self.barred_from(candidate)
                yield candidate, [query for query in self.confirming[: contender.asked] if query not in barred]

    def used_queries(self) -> list[str]:
        return [*self.choosing, *self.confirming[: max((each.asked for each in self.contenders), default=0)]]

    def used_rows(self) -> list[str]:
        retrieved = (rows for nearest in self.retrieved.values() for rows in nearest.values())
        spares = (filter(None, each.values()) for each in self.spares.values())
        return list(dict.fromkeys(chain(*(candidate.rows for candidate in self.candidates), *retrieved, *spares)))

    def confirming_for(self, contender: Contender) -> tuple[str, ...]:
        """Where two roles fell to one prompt, each has the queries that the other asked for."""
        alike = (each.asked for each in self.contenders if each.candidate == contender.candidate)
        return self.confirming[: max(alike, default=contender.asked)]

    @property
    def calls(self) -> int:
        """How many distinct trials the path holds."""
        asked = ((candidate, query) for candidate, queries in self.asked() for query in queries)
        return len({(query, self.rows_for(one, query), self.candidates[one].variant) for one, query in asked})


def read_path(cassette: Path) -> SearchPath | None:
    if not (file := cassette.with_suffix(".search.json")).exists():
        return None
    try:
        return msgspec.convert(upgrade.search_path(json.loads(file.read_bytes()), file), SearchPath)
    except MALFORMED:
        raise BenchError(
            f"{file} is damaged. Restore it from version control, or delete it and record the search again, "
            "which reuses the replies."
        ) from None


def write_path(cassette: Path, path: SearchPath) -> None:
    """In one step, so that a kill leaves the path before it."""
    replace_records(cassette.with_suffix(".search.json"), [{"format": FORMAT, **asdict(path)}])


def merge_paths(our_cassette: Path, their_cassette: Path) -> bool:
    """Our path stays, unless theirs has gone on with the same picks. Returns whether theirs was taken."""
    ours, theirs = read_path(our_cassette), read_path(their_cassette)
    is_same = ours and theirs and (ours.rounds, ours.candidates) == (theirs.rounds, theirs.candidates)
    if theirs and (ours is None or (is_same and theirs.calls > ours.calls)):
        write_path(our_cassette, theirs)
        return True
    return False
