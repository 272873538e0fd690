"""A task: queries with their gold answers, and demos."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["number", "choice", "yesno", "label", "text"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STRATEGIES = ("standard", "cot")


@dataclass(frozen=True, slots=True)
class Query:
    """A question with its gold answer: a plain decimal, a capital letter, yes or no, a label or a text."""

    id: str
    question: str
    answer: str
    choices: Mapping[str, str] | None = None  # letter -> option text


@dataclass(frozen=True, slots=True)
class Demo:
    """A worked example. Its rationale does not hold the closing answer sentence."""

    question: str
    answer: str
    rationale: str = ""
    choices: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Template:
    """A user's own wording, with the placeholders {question}, {choices}, {answer} and {rationale}."""

    query: str  # how a question is put, in demos and queries alike
    answer: str  # a demo's reply under `standard`
    cot_answer: str  # a demo's reply under `cot`


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    kind: Kind
    queries: tuple[Query, ...]
    demos: tuple[Demo, ...]
    labels: tuple[str, ...] = ()  # the classes, where the kind is "label"
    instruction: str = ""
    template: Template | None = None
    notes: tuple[str, ...] = ()  # what reading the task decided or left out, for the report

    @property
    def strategies(self) -> tuple[str, ...]:
        return STRATEGIES if all(demo.rationale for demo in self.demos) else ("standard",)
