"""Datasets whose training file is the pool. Recordings depend on every word and draw here."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from icl_bench.core import Answers, Prompt, Row, Task
from icl_bench.tasks import sources
from icl_bench.tasks.pools import BARE_ANSWERS, covering_demos, shuffled
from icl_bench.tasks.published.dataset import Published, Read, json_lines
from icl_bench.tasks.sources import Source

_FEWEST_QUERIES = 1200
_TREC_LABELS = ("description", "entity", "expression", "human", "location", "number")

Rows = Iterator[tuple[str, str]]  # each question with its answer


def _trec(text: str) -> Rows:
    for _, row in json_lines(text):
        # The quotes are left over from a CSV file.
        yield row["sentence"].strip('"'), _TREC_LABELS[int(row["label"])]


def _banking77(text: str) -> Rows:
    for row in csv.DictReader(io.StringIO(text)):
        yield row["text"], row["category"]


def _snips(text: str) -> Rows:
    for row in json.loads(text)["BookRestaurant"]:
        slots = defaultdict(list)
        for chunk in row["data"]:
            if "entity" in chunk:
                slots[chunk["entity"]].append(" ".join(chunk["text"].split()))
        gold = {slot: values[0] if len(values) == 1 else values for slot, values in slots.items()}
        yield "".join(chunk["text"] for chunk in row["data"]), json.dumps(gold, ensure_ascii=False)


@dataclass(frozen=True)
class _Pooled:
    parse: Callable[[str], Rows]
    test: Source
    train: Source
    demo_count: int
    instruction: str
    has_slots: bool = False  # the answers are JSON objects, not labels

    def load(self, name: str, read: Read) -> Task:
        seen: set[str] = set()
        asked = self._new_rows("test", read(self.test), seen)
        train = shuffled(self._new_rows("train", read(self.train), seen), name, "queries")
        lacking = max(0, _FEWEST_QUERIES - len(asked))
        queries, rows = tuple(asked + train[:lacking]), train[lacking:]
        if self.has_slots:
            answers = Answers("text", scorer="json")
            demos, pool = covering_demos(name, rows, self.demo_count, lambda row: json.loads(row.answer))
        else:
            answers = Answers("label", tuple(sorted({row.answer for row in rows})))
            demos, pool = covering_demos(name, rows, self.demo_count)
        return Task(name, Prompt(answers, system=self.instruction, template=BARE_ANSWERS), queries, demos, pool)

    def _new_rows(self, split: str, text: str, seen: set[str]) -> list[Row]:
        """The rows whose question has not been seen, whatever its case, spacing and punctuation."""
        rows = []
        for number, (question, answer) in enumerate(self.parse(text), 1):
            letters = re.sub(r"\W+", "", question.casefold())
            if letters not in seen:
                seen.add(letters)
                rows.append(Row(f"{split}-{number}", " ".join(question.split()), answer))
        return rows


_POOLED = {
    "trec": _Pooled(
        _trec,
        sources.TREC_TEST,
        sources.TREC_TRAIN,
        demo_count=24,
        instruction="Classify the question by the type of its answer. "
        "Reply with one label: description, entity, expression, human, location or number.",
    ),
    "banking77": _Pooled(
        _banking77,
        sources.BANKING77_TEST,
        sources.BANKING77_TRAIN,
        demo_count=77,
        instruction="Classify the bank customer's message by its intent. Reply with the intent's label alone.",
    ),
    "snips_restaurant": _Pooled(
        _snips,
        sources.SNIPS_TEST,
        sources.SNIPS_TRAIN,
        demo_count=14,
        instruction="Extract the slots of the restaurant booking request. Reply with one JSON object alone. "
        "Copy each value from the request as a string, and leave out the slots that it does not mention. "
        "The slots are city, country, cuisine, facility, party_size_description, party_size_number, poi, "
        "restaurant_name, restaurant_type, served_dish, sort, spatial_relation, state and timeRange.",
        has_slots=True,
    ),
}
DATASETS = {name: Published(each.load, each.demo_count, ("standard",)) for name, each in _POOLED.items()}
