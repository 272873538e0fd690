"""A row of a user's file: where it stands, what it asks, and its id."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from icl_bench.core import BenchError, Row, content_id
from icl_bench.tasks.own.cells import fold, quoted

Identity = tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Record(Row):
    """A row of a user's file."""

    where: str  # file and row, as messages name them
    identity: Identity  # what rows share if they ask the same question

    def as_row(self, id: str) -> Row:
        return Row(
            id,
            self.question,
            self.answer,
            self.rationale,
            self.choices,
            self.accepted,
            self.columns,
            self.demo_columns,
            self.turns,
            self.group,
        )


def identity_of(question: str, choices: Mapping[str, str]) -> Identity:
    return (fold(question), *sorted(map(fold, choices.values())))


def distinct(records: Iterable[Record]) -> list[Record]:
    firsts: dict[Identity, Record] = {}
    for record in records:
        firsts.setdefault(record.identity, record)
    return list(firsts.values())


def with_given_ids(records: Sequence[Record]) -> list[Record]:
    if all(record.id.endswith(".0") for record in records):  # whole numbers that passed through floats
        records = [replace(record, id=record.id.removesuffix(".0")) for record in records]
    firsts: dict[str, Record] = {}
    for record in records:
        if not record.id:
            raise BenchError(f"{record.where}: the id is empty. Fill it in, or remove the id column.")
        if (first := firsts.setdefault(record.id, record)) is not record:
            first_row = first.where.rpartition(", ")[2]
            raise BenchError(
                f"{record.where}: the id {quoted(record.id)} is also that of {first_row}. "
                "Give each row its own, or remove the id column."
            )
    return list(records)


def with_derived_ids(records: Sequence[Record]) -> list[Record]:
    """Recordings stay valid only while ids do, so no id depends on a row's position."""
    contents = [(r.question, list((r.choices or {}).values()), r.answer, r.rationale) for r in records]
    named, seen = list(records), Counter[str]()
    for position in sorted(range(len(records)), key=contents.__getitem__):
        question, options, *_ = contents[position]
        stem = content_id(question, *options)[:8]
        seen[stem] += 1
        named[position] = replace(records[position], id=stem if seen[stem] == 1 else f"{stem}-{seen[stem]}")
    return named
