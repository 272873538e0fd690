"""The spec of a cell: all that is known of it before its cassette is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from icl_bench.core import Model, Prices, Request, Role
from icl_bench.engine.models import model_of
from icl_bench.engine.roles import TaskSource
from icl_bench.engine.scores import FunctionScores, ScoreFunction
from icl_bench.grading.grader import PASS_SCORE
from icl_bench.grading.judge import RUBRIC, Judge
from icl_bench.store.outcomes import SEARCH, Arm
from icl_bench.store.results import CellKey
from icl_bench.store.runs import Entry, ModelEntry, Run

DEFAULT_MARGIN = 5.0


@dataclass(frozen=True, eq=False)
class CellSpec:
    """One run x dataset x strategy, before anything is loaded."""

    run: Run
    source: TaskSource
    entry: Entry  # its line in the settings file, once it is recorded
    record_command: str
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the models' own, in pyproject.toml
    arms: tuple[Arm, ...] = (SEARCH,)
    is_for_recording: bool = False
    function: ScoreFunction | None = None  # only the `tune` that was given it has it

    @property
    def id(self) -> str:
        return f"{self.run.folder.name}-{self.entry.dataset}-{self.entry.strategy}"

    @property
    def key(self) -> CellKey:
        return CellKey(self.run.settings.name, *self.entry.key)

    @property
    def cassette_path(self) -> Path:
        return self.run.cassette_path(*self.entry.key)

    @cached_property
    def model(self) -> Model:
        """Today's, under today's prompt."""
        return self.model_under(self.source.request)

    @property
    def todays(self) -> ModelEntry:
        return ModelEntry(self.run.settings.model, self.entry.own_settings or {}, self.entry.prices)

    def model_under(self, request: Mapping[str, Any], described: ModelEntry | None = None) -> Model:
        described = described or self.todays
        return model_of(described, self.run.settings, self.entry.given, request, self.tables.get(described.name, {}))

    @property
    def models(self) -> list[Model]:
        """Today's, the further ones and the teacher."""
        further = (*self.entry.models, *filter(None, [self.entry.teacher]))
        return [self.model, *(self.model_under(self.source.request, one) for one in further)]

    @property
    def margin(self) -> float:
        return DEFAULT_MARGIN if self.entry.margin is None else self.entry.margin

    @property
    def pass_score(self) -> float:
        return float((self.entry.grading or {}).get("pass_score", PASS_SCORE))

    @property
    def judge(self) -> Judge | None:
        if (grading := self.entry.grading or {}).get("scorer") != "judge":
            return None
        return Judge(grading["judge_model"], grading.get("judge_rubric", RUBRIC), grading.get("judge_extra", {}))

    @property
    def function_name(self) -> str:
        """Of the function that scores in place of the scorer, if any."""
        return str((self.entry.grading or {}).get("function", ""))

    def function_scores(self) -> FunctionScores | None:
        return FunctionScores(self.function_name, self.run, self.entry, self.function) if self.function_name else None

    def prices_of(self, role: Role) -> Prices | None:
        entry = self.entry
        others = {"judge": entry.judge_prices, "embedding": entry.embedding_prices}
        return {**others, "model": entry.prices, "teacher": entry.teacher.prices if entry.teacher else None}[role]

    @property
    def notes_on_request(self) -> list[str]:
        """What is sent of the prompt file's own fields, and where a flag says otherwise."""
        if not (own := self.source.request):
            return []
        sent = {**self.model.fields, "model": self.model.name}
        others = [name for name in own if name in sent and name not in ("model", "messages")]
        notes = [f"The request is the prompt file's, and no default is added. It sets: {', '.join(others) or 'model'}."]
        for name in own:
            if own[name] != sent.get(name, own[name]) or name not in sent:
                change = f"{sent[name]!r:.60} is sent" if name in sent else "it is left out"
                notes.append(f"Your options overrule the prompt file's {name} ({own[name]!r:.60}): {change}.")
        return notes

    def priced(self, request: Request) -> Request:
        is_further = request.role == "model" and any(one.name == request.model for one in self.entry.models)
        return request if is_further else request._replace(prices=self.prices_of(request.role))
