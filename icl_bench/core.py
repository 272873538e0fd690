"""The plain types that every package passes around."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal, NamedTuple, get_args

Kind = Literal["number", "choice", "yesno", "label", "text"]
# The last two are a search's alone, and say nothing of the prompt's worth: there is no reply, or none to go by.
Status = Literal["right", "wrong", "unreadable", "truncated", "overflow", "unscored"]
Selector = Literal["fixed", "bm25", "embedding"]
# A stored pick names the one that it was measured with, so neither ever changes: another way needs another name.
Matching = Literal["words", "grams"]
Detail = Literal["case", "leading article", "closing punctuation"]
Role = Literal["model", "judge", "embedding", "teacher"]
Message = Mapping[str, Any]  # a role, a content and whatever else the user sends with them
Schema = Mapping[str, Any]

KINDS: tuple[Kind, ...] = get_args(Kind)
STRATEGIES = ("standard", "cot")
LAYOUTS = ("chat", "single", "completion")
ROLES = ("system", "developer", "user", "assistant")

TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")
EXAMPLES, NUMBER = "<examples>", "<number>"  # placeholders that no column can fill
ASSUMED_CAP = 4096  # tokens that a reply is taken to stay within, where its request sets no cap

_SCHEMA_FIELDS = ("tools", "functions", "response_format", "json_schema", "structured_outputs", "guided_json")
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


class BenchError(Exception):
    """A fault that the user can mend. Its message names the cause and the fix, and needs no traceback."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> BenchError:
    return BenchError(f"Unknown {what} {name!r}. Choose from: {', '.join(valid) or '(none)'}.")


def stable_hash(*key: object) -> int:
    """A 256-bit number drawn from the key alone. Recordings depend on it, so it never changes."""
    return int.from_bytes(sha256("\x1f".join(map(str, key)).encode()).digest())


def content_id(*texts: str) -> str:
    """An id for a row that has none, which does not depend on where the row stands."""
    return f"{stable_hash(*texts):064x}"[:12]


# What is asked


@dataclass(frozen=True, slots=True)
class Row:
    """A question with its gold answer. Any row can be asked as a query or shown as a demo."""

    id: str
    question: str
    answer: str  # a plain decimal, a capital letter, yes or no, a label or a text; empty in an unlabelled row
    rationale: str = ""  # without the closing answer sentence
    choices: Mapping[str, str] | None = None  # letter -> option text
    accepted: tuple[str, ...] = ()  # further answers that are right, in the same form
    columns: Mapping[str, str] | None = None  # placeholder -> text, for the inputs that the user's wording names
    demo_columns: Mapping[str, str] | None = None  # those that only a demo shows, since they may hold its gold
    turns: tuple[Message, ...] | None = None  # the very messages, if it comes from the user's prompt file
    group: str = ""  # shared by rows that belong together, such as one customer's; empty for none


@dataclass(frozen=True, slots=True)
class Answers:
    """What a task's answers are like, in demos and in replies."""

    kind: Kind
    labels: tuple[str, ...] = ()  # the classes, where the kind is "label" or the scorer is "set"
    scorer: str = "exact"
    decimal: str | None = None  # the decimal mark of the user's numbers, if they have set it
    yes_no: tuple[str, str] = ("yes", "no")  # how the user's file spells the answers that are kept as yes and no
    out_of: int | None = None  # the top of the scale, where the answers are ratings
    details: tuple[Detail, ...] = ()  # those that count in a text, since they are what the task corrects

    def spelled(self, answer: str) -> str:
        """A canonical answer in the words of the user's file."""
        if self.kind == "yesno":
            return self.yes_no[0 if answer == "yes" else 1]
        return answer.replace(".", ",") if self.kind == "number" and self.decimal == "," else answer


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
class Chat:
    """The messages that a user's program sends, without its demos."""

    opening: tuple[Message, ...]  # before the demos
    closing: tuple[Message, ...]  # after them; the last one asks the question
    preamble: str = ""  # what starts the first user turn, whichever demo that is
    loops: bool = False  # the demos stand inside a message, in a Jinja loop


@dataclass(frozen=True, slots=True)
class Examples:
    """How demos are written out inside a message, at its placeholder {<examples>}.

    {<number>} is an example's number, and in the message itself the next one. The user's own example has its text as
    the content of its only turn.
    """

    form: str  # of one: the placeholders of its inputs, and {answer} for the whole reply
    between: str
    opening: str = ""  # these two enclose them all, such as a heading or a tag, and go if there is no demo
    closing: str = ""
    first: int = 1
    reply: str = ""  # the wording of an example's answer, where the request demands another of a reply


@dataclass(frozen=True, slots=True)
class ReplyForm:
    """What the user's request demands of a reply, beyond its wording. Added demos keep to it."""

    prefill: Message | None = None  # a closing assistant turn, which the reply goes on from
    schema: Schema | None = None  # of the reply, or of the arguments of `tool`
    # Where replies are tool calls, the part of a call that an answer stands for.
    called: Literal["", "call", "name", "arguments"] = ""
    tool: str = ""  # the one that is called, where the answer is in its arguments
    tools: Mapping[str, Schema] = field(default_factory=dict)  # each one's parameters, by its name
    result: str = "ok"  # what a demo's call returns
    last_word: str = ""  # an assistant turn after the results, which some servers demand


@dataclass(frozen=True, slots=True)
class Prompt:
    """The text around the demos, and how a demo is worded."""

    answers: Answers
    instruction: str = ""
    system: str = ""
    template: Template | None = None
    chat: Chat | None = None  # with it, `template` words a demo that has no turns of its own
    choices_in_question: bool = False  # the options stand in the question's text, so no prompt adds them
    # Placeholder -> the columns that fill it. A question is their texts, joined by blank lines.
    inputs: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: {"question": ("question",)}, compare=False)
    # The request of a prompt file that has more than messages, in its order. "messages" only keeps its place.
    request: Mapping[str, Any] = field(default_factory=dict)
    reply: ReplyForm | None = None
    examples: Examples | None = None
    layout: str = "chat"
    strategy: str = "standard"
    retest: bool = False  # the study's second wording, which changes only the labels before question and answer


@dataclass(frozen=True, slots=True)
class Drawn:
    """The rows that were drawn as demos and as the pool. A recording remembers them, so new rows change neither."""

    demos: tuple[str, ...] = ()
    pool: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    prompt: Prompt
    queries: tuple[Row, ...]
    demos: tuple[Row, ...] = ()
    pool: tuple[Row, ...] = ()  # further demos for the search
    unlabelled: tuple[Row, ...] = ()  # inputs whose answer is empty until the user has labelled them
    drawn: Drawn = Drawn()
    # The labelled rows under the ids that they would have as unlabelled ones, which a search may have asked them by.
    labelled_since: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()  # what reading the task decided or left out, for the report
    sources: tuple[str, ...] = field(default=(), compare=False)  # for each file, what its columns were read as
    # The further prompt files of a search, by name, each with its own demos. A trial numbers these after the queries.
    wordings: Mapping[str, tuple[Prompt, tuple[Row, ...]]] = field(default_factory=dict)
    unseen: tuple[Row, ...] = ()  # no search asks or shows them, so they can check what it ships

    @property
    def rows(self) -> tuple[Row, ...]:
        """As a trial numbers them, from 1."""
        return self.demos + self.pool + self.queries + tuple(row for _, own in self.wordings.values() for row in own)

    @property
    def answers(self) -> Answers:
        return self.prompt.answers

    @property
    def strategies(self) -> tuple[str, ...]:
        explained = all(row.rationale for row in self.demos) and all(row.rationale for row in self.pool)
        return STRATEGIES if explained and not self.prompt.chat else ("standard",)

    @property
    def askable(self) -> tuple[Row, ...]:
        """Every row that a trial can name as its query."""
        return self.queries + self.labelled_since + self.unlabelled

    def shuffled(self, rows: Iterable[Row], seed: int) -> list[Row]:
        """In a seeded order, so that a larger sample contains a smaller one."""
        return sorted(rows, key=lambda row: stable_hash(seed, self.name, row.id))


# How it is asked


@dataclass(frozen=True, slots=True)
class Prices:
    """Dollars per million tokens. llm/prices.py does the sums."""

    prompt: float
    cached: float
    completion: float
    cache_write: float | None = None  # None where it is not known
    cache_minimum: int = 1024  # a prefix of fewer tokens is never cached
    source: str = ""  # where they came from, unless the user gave them all


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    fields: Mapping[str, Any] = field(default_factory=dict)  # of each request; "model" or "messages" keeps a place
    url: str | None = None  # None for the environment's
    prices: Prices | None = None
    key_variable: str | None = None  # None for the usual one, which goes only to the default endpoint
    has_default_cap: bool = False  # the user has set no limit to a reply's length, so it may be raised


@dataclass(frozen=True, slots=True)
class Demos:
    """Fixed rows, then the k rows of a pool that are nearest to the question. Either part may be empty."""

    fixed: tuple[Row, ...] = ()
    k: int = 0
    pool: tuple[Row, ...] = ()
    selector: Selector = "fixed"
    matching: Matching = "words"  # how `bm25` cuts a text


@dataclass(frozen=True, slots=True)
class Recipe:
    """All that it takes to build a request. Today's prompt is one too."""

    model: Model
    prompt: Prompt
    demos: Demos


def property_orders(value: Any) -> list[list[str]]:
    """The names of each schema's properties, in the order in which a model will write them."""
    if isinstance(value, list):
        return [order for item in value for order in property_orders(item)]
    if not isinstance(value, dict):
        return []
    own = [list(value["properties"])] if isinstance(value.get("properties"), dict) else []
    return own + [order for name in sorted(value) for order in property_orders(value[name])]


def token_cap_in(fields: Mapping[str, Any]) -> int:
    return next((int(fields[name]) for name in TOKEN_FIELDS if fields.get(name)), ASSUMED_CAP)


class Request(NamedTuple):
    body: dict[str, Any]
    draw: int = 0  # tells apart sampled replies to one body
    role: Role = "model"  # decides where it is sent
    prices: Prices | None = None  # like the role, no part of the digest

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def path(self) -> str:
        if "messages" in self.body:
            return "/chat/completions"
        return "/completions" if "prompt" in self.body else "/embeddings"

    def digest(self) -> str:
        """Part of the cassette format: it never changes."""
        if self.body.keys().isdisjoint(_SCHEMA_FIELDS):
            return self.unordered_digest()
        orders = property_orders(self._schemas())
        return self.unordered_digest(f"\n{orders}" if any(order != sorted(order) for order in orders) else "")

    def unordered_digest(self, ending: str = "") -> str:
        return sha256(f"{self.path}\n{self.draw}\n{_canonical_json(self.body)}{ending}".encode()).hexdigest()[:32]

    def _schemas(self) -> dict[str, Any]:
        return {name: self.body[name] for name in _SCHEMA_FIELDS if name in self.body}

    def prompt_size(self) -> tuple[int, int]:
        """The prompt's bytes, with those of its tools and schemas, and its number of messages or of texts to embed."""
        if "messages" in self.body:
            contents = [turn.get("tool_calls") or turn.get("content") or "" for turn in self.body["messages"]]
            texts = [content if isinstance(content, str) else json.dumps(content) for content in contents]
        else:
            texts = [self.body["prompt"]] if "prompt" in self.body else self.body["input"]
        schemas = map(json.dumps, self._schemas().values())
        return sum(len(text.encode()) for text in (*texts, *schemas)), len(texts)

    @property
    def token_cap(self) -> int:
        """The most tokens that the reply may have."""
        return 0 if self.role == "embedding" else token_cap_in(self.body)


# What comes back


class Reply(NamedTuple):
    """What a model sent. A token count is None where the server gave none."""

    text: str
    finish: str
    prompt_tokens: int | None = None
    cached_tokens: int | None = None  # the part of the prompt that was read from the server's cache
    completion_tokens: int | None = None  # all that is billed as output, thinking included
    reasoning_tokens: int | None = None  # the part of the output that was thinking
    cache_write_tokens: int | None = None  # the part of the prompt that was written to the server's cache
    model: str = ""  # the name that was asked for; a recording of an earlier release has none
    served: str = ""  # the version that answered, as the server names it
    seconds: float | None = None  # from the request to the whole reply, where a search compares models or wordings


class Trial(NamedTuple):
    """A recipe and a row, by name: one query, asked after some demos."""

    query: str  # its id
    demos: tuple[int, ...]  # numbered from 1, in the order in which the prompt shows them
    retest: bool = False  # under the second wording
    draw: int = 0  # 0 is the greedy reply; 1, 2, ... are sampled replies
    variant: str = ""  # names another model or prompt than the cell's own


class Score(NamedTuple):
    """How good one reply is."""

    value: float  # from 0 to 1
    answer: str | None  # what was read from the reply
    status: Status


class Outcome(NamedTuple):
    trial: Trial
    reply: Reply
    score: Score

    @property
    def right(self) -> bool:
        return self.score.status == "right"

    @property
    def answer(self) -> str | None:
        return self.score.answer
