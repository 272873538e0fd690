"""What the built-in tasks share. Recordings depend on the draws here."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from icl_bench.core import STRATEGIES, Row, Task, Template, content_id, stable_hash
from icl_bench.tasks.sources import pins

BARE_ANSWERS = Template("{question}", "{answer}", "{rationale} {answer}")

Read = Callable[[str], str]  # the text of a published file, by its name in sources.toml


@dataclass(frozen=True)
class Dataset:
    build: Callable[[str, Read], Task]  # takes the dataset's name
    # These two are known without the files, so that tests can be collected without them.
    demo_count: int
    strategies: tuple[str, ...] = STRATEGIES
    cut_from: str = ""  # the dataset whose files it reads, if it has none of its own

    def load(self, name: str, *, download: bool = False) -> Task:
        return self.build(name, lambda file: pins()[file].read(name, download=download))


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
