"""A cell's outcomes as they travel between processes and rest on disk: a description, and CSV rows."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, NamedTuple

from icl_bench.core.prices import Prices
from icl_bench.core.trial import Outcome
from icl_bench.experiments import Part, Trial, parts_of
from icl_bench.study.cell import MATRIX, Cell
from icl_bench.study.runs import Settings

COLUMNS = (
    *("experiment", "k", "query", "demos", "retest", "draw", "outcome", "answer", "finish"),
    *("prompt_tokens", "cached_tokens", "completion_tokens"),
)
_LONGEST_ANSWER = 200  # the cassette has the rest


def csv_text(text: str) -> str:
    """One CSV field on one line, which no spreadsheet runs as a formula."""
    if text.isalnum():
        return text
    text = "".join(char if char.isprintable() else " " for char in text)
    if text.lstrip().startswith(("=", "+", "-", "@", "'")) and not text.removeprefix("-").replace(".", "").isdigit():
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def plain_text(field: str) -> str:
    """The text of a field that `csv_text` wrote and a CSV reader read."""
    return field.removeprefix("'")


def rows_of(part: Part, outcomes: Iterable[Outcome]) -> str:
    start = f"{part.experiment},{'' if part.k is None else part.k}"
    return "".join(
        [
            f"{start},{csv_text(query)},{' '.join(map(str, demos))},{retest:d},{draw},{verdict},"
            f"{csv_text(answer[:_LONGEST_ANSWER]) if answer else ''},{csv_text(finish)},{prompt or ''},"
            f"{'' if cached is None else cached},{'' if completion is None else completion}\n"
            for (query, demos, retest, draw), (_, finish, prompt, cached, completion), (_, answer, verdict) in outcomes
        ]
    )


@dataclass(frozen=True)
class CellInfo:
    """What was run. It holds no dataset text."""

    settings: Settings
    dataset: str
    strategy: str
    kind: str
    demos: int
    queries: int
    all_queries: int
    task_digest: str
    groups: tuple[str, ...]
    notes: tuple[str, ...]
    margin: float
    prices: Prices | None

    @classmethod
    def of(cls, cell: Cell) -> "CellInfo":
        spec, task = cell.spec, cell.sample.task
        return cls(
            *(spec.run.settings, task.name, spec.entry.strategy, task.kind),
            *(len(task.demos), len(cell.queries), len(task.queries), task_digest(cell)),
            *(spec.groups, task.notes, spec.margin, spec.prices),
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "CellInfo":
        info = cls(**stored)
        return replace(
            info,
            settings=Settings(**stored["settings"]),
            groups=tuple(info.groups),
            notes=tuple(info.notes),
            prices=Prices(*info.prices) if info.prices else None,
        )

    @property
    def key(self) -> tuple[str, str, str]:
        return self.settings.name, self.dataset, self.strategy


def task_digest(cell: Cell) -> str:
    """Changes when the task's content does."""
    task = cell.sample.task
    wording = task.template and (task.template.query, task.template.answer, task.template.cot_answer)
    queries = [(query.id, query.question, query.answer, query.choices) for query in task.queries]
    demos = [(demo.question, demo.answer, demo.rationale, demo.choices) for demo in task.demos]
    return sha256(json.dumps([task.kind, task.instruction, wording, queries, demos]).encode()).hexdigest()[:16]


class StoredOutcome(NamedTuple):
    part: Part
    trial: Trial
    verdict: str
    answer: str


@dataclass(frozen=True)
class CellResult:
    info: CellInfo
    parts: dict[Part, str]  # CSV rows

    @property
    def expected_parts(self) -> list[Part]:
        return parts_of(self.info.demos, self.info.groups)

    @property
    def missing_parts(self) -> list[Part]:
        return [part for part in self.expected_parts if part not in self.parts]

    def outcomes(self) -> Iterator[StoredOutcome]:
        for part, rows in self.parts.items():
            for _, _, query, demos, retest, draw, verdict, answer, *_ in csv.reader(rows.splitlines()):
                trial = Trial(plain_text(query), tuple(map(int, demos.split())), retest == "1", int(draw))
                yield StoredOutcome(part, trial, verdict, plain_text(answer))

    def updated_with(self, new: "CellResult") -> "CellResult | None":
        """This stored cell after a run, or None if it must stay as it is. Query sets never mix."""
        old_info, new_info = self.info, new.info
        same_task = (old_info.settings, old_info.task_digest) == (new_info.settings, new_info.task_digest)
        if same_task and new_info.queries < old_info.queries:
            return None
        if not same_task or new_info.queries > old_info.queries:
            return None if new.missing_parts and not self.missing_parts else new
        matrix_stands = new.parts.get(MATRIX) in (None, self.parts.get(MATRIX))
        kept = {part: rows for part, rows in self.parts.items() if matrix_stands or not part.follows_matrix}
        groups = max(old_info.groups, new_info.groups, key=len)
        return CellResult(replace(new_info, groups=groups), kept | new.parts)
