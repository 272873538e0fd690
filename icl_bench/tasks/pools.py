"""What the built-in tasks with a pool share. Recordings depend on the draws here."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import cycle, islice

from icl_bench.core import Row, Template, content_id, stable_hash

BARE_ANSWERS = Template("{question}", "{answer}", "{rationale} {answer}")


def shuffled(rows: Iterable[Row], *key: object) -> list[Row]:
    return sorted(rows, key=lambda row: stable_hash(*key, row.id))


def demo_id(question: str, choices: Mapping[str, str] | None, answer: str) -> str:
    return content_id(question, *(choices or {}).values(), answer)


def new_demo(question: str, answer: str, rationale: str = "", choices: Mapping[str, str] | None = None) -> Row:
    return Row(demo_id(question, choices, answer), question, answer, rationale, choices)


def covering_demos(
    name: str, rows: Sequence[Row], count: int, labels_of: Callable[[Row], Collection[str]] = lambda row: [row.answer]
) -> tuple[tuple[Row, ...], tuple[Row, ...]]:
    """`count` rows, drawn for each label in turn, and the rows that are left."""
    candidates = [(row, labels_of(row)) for row in shuffled(rows, name, "demos")]
    every_label = sorted({label for _, labels in candidates for label in labels})
    drawn: dict[str, Row] = {}
    for label in islice(cycle(every_label), count):
        row = next(row for row, labels in candidates if label in labels and row.id not in drawn)
        drawn[row.id] = row
    # Shuffled again, so that the prompt's answers do not cycle in a pattern that a model could follow.
    return tuple(shuffled(drawn.values(), name, "order")), tuple(row for row in rows if row.id not in drawn)
