"""A task: queries with their gold answers, and demos."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from icl_bench.core.seeding import stable_hash

Kind = Literal["number", "choice", "yesno", "label", "text"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STRATEGIES = ("standard", "cot")


def content_id(*texts: str) -> str:
    """An id for a row that has none, which does not depend on where the row stands."""
    return f"{stable_hash(*texts):064x}"[:12]


@dataclass(frozen=True, slots=True)
class Query:
    """A question with its gold answer: a plain decimal, a capital letter, yes or no, a label or a text."""

    id: str
    question: str
    answer: str  # empty in an unlabelled row
    choices: Mapping[str, str] | None = None  # letter -> option text
    accepted: tuple[str, ...] = ()  # further answers that are right, in the same form
    columns: Mapping[str, str] | None = None  # placeholder -> text, for the columns that the user's wording names


@dataclass(frozen=True, slots=True)
class Demo:
    """A worked example. Its rationale does not hold the closing answer sentence."""

    question: str
    answer: str
    rationale: str = ""
    choices: Mapping[str, str] | None = None
    id: str = ""  # derived from the content if none is given
    columns: Mapping[str, str] | None = None  # as in a query

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", content_id(self.question, *(self.choices or {}).values(), self.answer))


@dataclass(frozen=True, slots=True)
class Template:
    """A user's own wording, with the placeholders {question}, {choices}, {answer}, {rationale} and any column."""

    query: str  # how a question is put, in demos and queries alike
    answer: str  # a demo's reply under `standard`
    cot_answer: str  # a demo's reply under `cot`


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    kind: Kind
    queries: tuple[Query, ...]
    demos: tuple[Demo, ...]
    labels: tuple[str, ...] = ()  # the classes, where the kind is "label" or the scorer is "set"
    instruction: str = ""
    template: Template | None = None
    notes: tuple[str, ...] = ()  # what reading the task decided or left out, for the report
    pool: tuple[Demo, ...] = ()  # further demos for the search; a trial numbers `demos + pool` from 1
    unlabelled: tuple[Query, ...] = ()  # inputs whose answer is empty until the user has labelled them
    system: str = ""  # a system message that is part of the task, sent after the run's own
    scorer: str = "exact"
    decimal: str | None = None  # the decimal mark of the user's numbers, where it is known
    yes_no: tuple[str, str] = ("yes", "no")  # how the user's file spells the answers that are kept as yes and no

    @property
    def strategies(self) -> tuple[str, ...]:
        return STRATEGIES if all(demo.rationale for demo in self.demos) else ("standard",)
