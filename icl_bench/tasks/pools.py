"""What the built-in tasks with a pool share. Recordings depend on the draws here."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import cycle, islice

from icl_bench.core.seeding import stable_hash
from icl_bench.core.task import Demo, Query, Template

BARE_ANSWERS = Template("{question}", "{answer}", "{rationale} {answer}")


def shuffled(rows: Iterable[Demo], *key: object) -> list[Demo]:
    return sorted(rows, key=lambda row: stable_hash(*key, row.id))


def as_queries(rows: Iterable[Demo]) -> tuple[Query, ...]:
    return tuple(Query(row.id, row.question, row.answer) for row in rows)


def covering_demos(
    name: str, rows: Sequence[Demo], count: int, labels_of: Callable[[Demo], Collection[str]] = lambda row: [row.answer]
) -> tuple[tuple[Demo, ...], tuple[Demo, ...]]:
    """`count` rows, drawn for each label in turn, and the rows that are left."""
    candidates = [(row, labels_of(row)) for row in shuffled(rows, name, "demos")]
    every_label = sorted({label for _, labels in candidates for label in labels})
    drawn: dict[str, Demo] = {}
    for label in islice(cycle(every_label), count):
        row = next(row for row, labels in candidates if label in labels and row.id not in drawn)
        drawn[row.id] = row
    # Shuffled again, so that the prompt's answers do not cycle in a pattern that a model could follow.
    return tuple(shuffled(drawn.values(), name, "order")), tuple(row for row in rows if row.id not in drawn)
