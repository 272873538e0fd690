"""A cell's result: a description of what was run, and the outcomes of each arm."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from icl_bench.core import Prices, Task
from icl_bench.experiments.catalog import built_in_arms
from icl_bench.experiments.experiment import Arm
from icl_bench.store import format_1
from icl_bench.store.outcomes import StoredOutcome, columns_for, read_rows, table_of
from icl_bench.store.runs import Settings

Tallies = dict[str, Any]  # in the form of runner/tallies.py


class CellKey(NamedTuple):
    run: str
    dataset: str
    strategy: str


@dataclass(frozen=True, kw_only=True)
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
    arms: tuple[Arm, ...]  # all that the cell is meant to hold
    notes: tuple[str, ...]
    margin: float
    prices: Prices | None
    grading: str = format_1.GRADING
    pass_score: float = format_1.PASS_SCORE
    outdated: bool = False  # outcomes were taken out, because the task or the grading had changed

    @property
    def key(self) -> CellKey:
        return CellKey(self.settings.name, self.dataset, self.strategy)

    @property
    def scorer(self) -> str:
        """The grading without the user's hook."""
        return self.grading.removesuffix(", pytest_icl_grade")

    def to_json(self) -> dict[str, Any]:
        """Without the fields that format 1 implies, so that its files stay as they are."""
        stored = asdict(self) | {"arms": list(map(str, self.arms)), "prices": self.prices and self.prices.to_json()}
        implied = _implied_by_format_1(stored)
        return {name: value for name, value in stored.items() if name not in implied or value != implied[name]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "CellInfo":
        fields = _implied_by_format_1(stored) | stored
        fields.update({name: tuple(fields[name]) for name in ("groups", "notes")})
        fields["settings"] = Settings(**fields["settings"])
        fields["arms"] = tuple(map(Arm.parse, fields["arms"]))
        fields["prices"] = Prices.from_json(fields["prices"]) if fields["prices"] else None
        return cls(**fields)


def _implied_by_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    arms = built_in_arms(format_1.experiments_of(stored["groups"]), stored["demos"])
    return {
        "arms": list(map(str, arms)),
        "grading": format_1.GRADING,
        "pass_score": format_1.PASS_SCORE,
        "outdated": False,
    }


def task_digest(task: Task) -> str:
    """Changes when the task's content does."""
    wording = task.prompt.template and (
        task.prompt.template.query,
        task.prompt.template.answer,
        task.prompt.template.cot_answer,
    )
    queries = [(query.id, query.question, query.answer, query.choices) for query in task.queries]
    demos = [(demo.question, demo.answer, demo.rationale, demo.choices) for demo in task.demos]
    content: list[object] = [task.answers.kind, task.prompt.instruction, wording, queries, demos]
    # What the first release lacked counts only where a task has it, so that its stored digests stay right.
    later = {
        "prompt": task.prompt.chat and asdict(task.prompt.chat),
        "turns": [demo.turns for demo in task.demos if demo.turns],
        "accepted": {query.id: query.accepted for query in task.queries if query.accepted},
        "yes_no": task.answers.yes_no if task.answers.yes_no != ("yes", "no") else None,
        "decimal": task.answers.decimal,
        "system": task.prompt.system,
    }
    content += [[name, value] for name, value in later.items() if value]
    return sha256(json.dumps(content).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CellResult:
    info: CellInfo
    rows: dict[Arm, str]  # in the form of store/outcomes.py
    tallies: dict[Arm, Tallies] = field(default_factory=dict)  # of the arms that have any

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_for(self.info.grading)

    @property
    def missing_arms(self) -> list[Arm]:
        return [arm for arm in self.info.arms if arm not in self.rows]

    def csv(self) -> str:
        return table_of(self.columns, "".join(self.rows.get(arm, "") for arm in self.info.arms))

    def outcomes(self, arms: Iterable[Arm] | None = None) -> Iterator[StoredOutcome]:
        for arm in self.info.arms if arms is None else arms:
            yield from read_rows(arm, self.rows.get(arm, ""), self.columns)


def by_run(results: Iterable[CellResult]) -> dict[str, list[CellResult]]:
    runs: dict[str, list[CellResult]] = {}
    for result in sorted(results, key=lambda result: result.info.key):
        runs.setdefault(result.info.key.run, []).append(result)
    return runs
