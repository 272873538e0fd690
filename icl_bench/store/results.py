"""A cell's result on disk: its outcomes in reports/<run>/<kind>/<dataset>/<strategy>.csv, and a .json beside them."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from icl_bench.core import BenchError, Outcome, Prices, Prompt, Row, Task
from icl_bench.llm.prices import Tokens
from icl_bench.llm.responses import MALFORMED
from icl_bench.store import FORMAT, upgrade
from icl_bench.store.outcomes import HEADER, Arm, read_rows, rows_by_arm
from icl_bench.store.runs import Settings, folder_name, folder_names


class CellKey(NamedTuple):
    run: str
    dataset: str
    strategy: str


@dataclass(frozen=True)
class PromptDigests:
    """They tell one prompt from another, whatever the queries."""

    wording: str
    demos: str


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
    arms: tuple[Arm, ...]  # all that the cell is meant to hold
    notes: tuple[str, ...]
    margin: float
    prices: Prices | None
    grading: str
    pass_score: float
    opening_share: float = 0.0  # of a prompt with no demos, the part that is the same for every query
    outdated: bool = False  # outcomes were taken out, because the task or the grading had changed
    prompt: PromptDigests | None = None  # of today's prompt; None in the results of earlier releases
    fields: dict[str, Any] | None = None  # those that were sent, where a prompt file gives them

    @property
    def parameters(self) -> dict[str, Any]:
        return self.settings.parameters if self.fields is None else self.fields

    @property
    def greedy(self) -> bool:
        return self.parameters.get("temperature") == 0

    @property
    def key(self) -> CellKey:
        return CellKey(self.settings.name, self.dataset, self.strategy)

    @property
    def has_own_grader(self) -> bool:
        """Whether the user's code grades: the hook, or a function that was given to `tune`."""
        return "pytest_icl_grade" in self.grading or ", function " in self.grading

    def how_prompts_differ(self, other: "CellInfo") -> list[str]:
        """Without digests of the prompts, other rows look the same as another prompt."""
        differs = {
            "layout": self.settings.layout != other.settings.layout,
            "system prompt": self.settings.system != other.settings.system,
        }
        if self.prompt and other.prompt:
            differs["wording"] = self.prompt.wording != other.prompt.wording
            differs["demos"] = self.prompt.demos != other.prompt.demos
        else:
            differs["wording, demos or rows"] = self.task_digest != other.task_digest
        return [part for part, is_other in differs.items() if is_other]


RECOMMENDED = "recommended"  # the name under which a search is measured by what it would ship


@dataclass(frozen=True)
class Measured:
    """One prompt, as two runs are compared on it."""

    scores: dict[str, float]  # by query
    tokens: Tokens | None = None
    labels: dict[str, str] = field(default_factory=dict)  # query -> gold label, where answers are classes
    groups: dict[str, str] = field(default_factory=dict)  # query -> its group, unless it is one by itself
    flattered: float = 0.0  # how far the mean score overstates it, since the prompt was picked on these queries
    model: str = ""  # where that is not the run's
    prices: Prices | None = None  # of that model


@dataclass(frozen=True)
class CellResult(ABC):
    """What a study and a search both store. Each adds fields of its own."""

    FOLDER: ClassVar[str]

    info: CellInfo
    rows: dict[Arm, str]  # in the form of store/outcomes.py

    @abstractmethod
    def measured(self) -> dict[str, Measured]:
        """By the name of the metric or the pick."""

    def continues(self, earlier: Self) -> bool:
        """Whether nothing is lost if it takes that one's place."""
        return not self.info.how_prompts_differ(earlier.info)

    @property
    def missing_arms(self) -> list[Arm]:
        return [arm for arm in self.info.arms if arm not in self.rows]

    def outcomes_of(self, *arms: Arm) -> list[Outcome]:
        return [outcome for arm in arms for outcome in read_rows(self.rows.get(arm, ""))]

    def csv(self) -> str:
        return HEADER + "".join(self.rows.get(arm, "") for arm in self.info.arms)

    def description(self) -> dict[str, Any]:
        """All but the text of the rows. An arm can be complete with none, as a curve is when no query is easy."""
        return {**asdict(replace(self, rows={})), "rows": list(self.rows)}

    @classmethod
    def described_by(cls, description: dict[str, Any], texts: Iterable[str]) -> Self:
        rows = {Arm(*arm): text for arm, text in zip(description["rows"], texts, strict=True)}
        return replace(msgspec.convert(description | {"rows": {}}, cls), rows=rows)

    @classmethod
    def path_of(cls, reports: Path, key: CellKey) -> Path:
        """That of the description, from the reports folder."""
        return Path(report_folder_name(reports, key.run), cls.FOLDER, key.dataset, f"{key.strategy}.json")

    @classmethod
    def stored_in(cls, folder: Path, run: str = "*") -> list[Path]:
        return sorted(folder.glob(f"{run}/{cls.FOLDER}/*/*.json"))

    def files(self, reports: Path) -> dict[Path, str]:
        table, path = self.csv(), self.path_of(reports, self.info.key)
        in_order = replace(self, rows={arm: self.rows[arm] for arm in self.info.arms if arm in self.rows})
        stored = {"format": FORMAT, **in_order.description(), "digest": _digest(table)}
        return {path.with_suffix(".csv"): table, path: json.dumps(stored, separators=(",", ":")) + "\n"}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            description = _description(path)
            table = path.with_suffix(".csv").read_text("utf-8")
            if _digest(table) != description["digest"]:
                raise ValueError
            rows = rows_by_arm(upgrade.table(table))
            return cls.described_by(description, (rows.get(Arm(*arm), "") for arm in description["rows"]))
        except (OSError, *MALFORMED):
            raise BenchError(
                f"{path} or the .csv beside it is damaged. Delete both, and replay with `pytest benchmarks`."
            ) from None


def _description(path: Path) -> dict[str, Any]:
    return upgrade.description(json.loads(path.read_bytes()), path)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def report_folder_name(reports: Path, run: str) -> str:
    """The folder of a run's reports, on whichever system they were first written."""
    here, other = folder_name(run), folder_names(run)[1]
    if other != here and not (reports / here).exists():
        stored = min((reports / other).glob("*/*/*.json"), default=None)
        if stored and _description(stored)["info"]["settings"]["name"] == run:
            return other
    return here


def _beside_messages(prompt: Prompt) -> dict[str, Any]:
    parts = {"reply": prompt.reply, "examples": prompt.examples}
    return {"request": prompt.request, **{name: part and asdict(part) for name, part in parts.items()}}


def prompt_digests(prompt: Prompt, rows: Iterable[Row]) -> PromptDigests:
    template, chat = prompt.template and astuple(prompt.template), prompt.chat and astuple(prompt.chat)
    wording = [prompt.instruction, prompt.system, template, chat, *filter(None, _beside_messages(prompt).values())]
    demos = [(demo.question, demo.answer, demo.rationale, demo.choices) for demo in rows]
    return PromptDigests(_digest(json.dumps(wording)), _digest(json.dumps(demos)))


def task_digest(task: Task) -> str:
    """Changes when the task's content does. It is stored, so a part that is added counts only where a task has it."""
    prompt, answers = task.prompt, task.answers
    queries = [(query.id, query.question, query.answer, query.choices) for query in task.queries]
    demos = [(demo.question, demo.answer, demo.rationale, demo.choices) for demo in task.demos]
    content = [answers.kind, prompt.instruction, prompt.template and astuple(prompt.template), queries, demos]
    optional = {
        "prompt": prompt.chat and asdict(prompt.chat),
        "turns": [demo.turns for demo in task.demos if demo.turns],
        "accepted": {query.id: query.accepted for query in task.queries if query.accepted},
        "yes_no": answers.yes_no if answers.yes_no != ("yes", "no") else None,
        "decimal": answers.decimal,
        "system": prompt.system,
        **_beside_messages(prompt),
    }
    return _digest(json.dumps([*content, *([name, value] for name, value in optional.items() if value)]))
