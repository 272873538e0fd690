"""A task: queries with their gold answers, and demos."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from icl_bench.core.seeding import stable_hash

Kind = Literal["number", "choice", "yesno", "label", "text"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STRATEGIES = ("standard", "cot")

ROLES = ("system", "developer", "user", "assistant")
Message = Mapping[str, str]  # a role, a content and whatever else the user sends with them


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
    turns: tuple[Message, Message] | None = None  # the very messages, if it comes from the user's prompt file

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", content_id(self.question, *(self.choices or {}).values(), self.answer))


@dataclass(frozen=True, slots=True)
class Template:
    """A user's own wording, with the placeholders {question}, {choices}, {answer}, {rationale} and any column."""

    query: str  # how a question is put, in demos and queries alike
    answer: str  # a demo's reply under `standard`
    cot_answer: str  # a demo's reply under `cot`


def answer_field(wording: str) -> str | None:
    """The key whose whole value is the answer, where a reply is worded as JSON."""
    found = re.search(r'"([^"]+)"\s*:\s*(?:\{answer\}|"\{answer\}"|\["\{answer\}"\])\s*[,}]', wording)
    return found[1] if found else None


@dataclass(frozen=True, slots=True)
class ChatPrompt:
    """The messages that a user's program sends, without its demos."""

    opening: tuple[Message, ...]  # before the demos
    closing: tuple[Message, ...]  # after them; the last one asks the question
    preamble: str = ""  # what starts the first user turn, whichever demo that is
    loops: bool = False  # the demos stand inside a message, in a Jinja loop


class Drawn(NamedTuple):
    """The rows that were drawn as demos and as the pool. A recording remembers them, so new rows change neither."""

    demos: tuple[str, ...] = ()
    pool: tuple[str, ...] = ()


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
    decimal: str | None = None  # the decimal mark of the user's numbers, if they have set it
    yes_no: tuple[str, str] = ("yes", "no")  # how the user's file spells the answers that are kept as yes and no
    prompt: ChatPrompt | None = None  # with it, `template` words a demo that has no turns of its own
    choices_in_question: bool = False  # the options stand in the question's text, so no prompt adds them
    drawn: Drawn = Drawn()
    # Placeholder -> the columns that fill it. A question is their texts, joined by blank lines.
    inputs: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: {"question": ("question",)}, compare=False)
    sources: tuple[str, ...] = field(default=(), compare=False)  # for each file, what its columns were read as

    @property
    def strategies(self) -> tuple[str, ...]:
        explained = all(demo.rationale for demo in self.demos) and all(demo.rationale for demo in self.pool)
        return STRATEGIES if explained and not self.prompt else ("standard",)
