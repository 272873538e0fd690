"""One cell as the JSON that the explorer's script reads."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from icl_bench.core.task import Query
from icl_bench.experiments import Part, easy_from, hard_up_to
from icl_bench.study.cell import ALL_DEMOS, MATRIX, Cell
from icl_bench.study.results import CellResult, StoredOutcome

_NO_DEMOS = Part("random_k", 0)

T = TypeVar("T", bound=Hashable)


class _Pool(Generic[T]):
    """Holds each distinct value once, and gives its index."""

    def __init__(self) -> None:
        self.indexes: dict[T, int] = {}

    def __call__(self, value: T) -> int:
        return self.indexes.setdefault(value, len(self.indexes))


def cell_data(result: CellResult, cell: Cell) -> dict[str, Any]:
    """A prompt is a list of messages, and a message a role and paragraphs. Both are pooled, so no demo is repeated."""
    texts, messages = _Pool[str](), _Pool[tuple[int, ...]]()

    def trial(outcome: StoredOutcome) -> list[object]:
        request = cell.request(outcome.trial)
        turns = request.body.get("messages") or [{"role": "prompt", "content": request.body["prompt"]}]
        prompt = [messages(tuple(map(texts, [turn["role"], *turn["content"].split("\n\n")]))) for turn in turns]
        reply = cell.cassette.replies.get(request.digest())
        said = [texts(reply.text), texts(reply.finish)] if reply else []
        return [texts(outcome.verdict), texts(outcome.answer), prompt, *said]

    shown = {part: result.parts[part] for part in (_NO_DEMOS, MATRIX, ALL_DEMOS) if part in result.parts}
    trials: dict[str, list[object]] = {}
    for outcome in CellResult(result.info, shown).outcomes():
        trials.setdefault(outcome.trial.query, []).append(trial(outcome))
    n, queries = result.info.demos, cell.sample.queries
    return {
        "columns": ["none"] * (_NO_DEMOS in shown) + [*range(1, n + 1)] + ["all"] * (ALL_DEMOS in shown),
        "easyFrom": easy_from(n),
        "hardUpTo": hard_up_to(n),
        "queries": [[name, _question(queries[name]), queries[name].answer, row] for name, row in trials.items()],
        "messages": list(messages.indexes),
        "texts": list(texts.indexes),
    }


def _question(query: Query) -> str:
    return "\n".join([query.question, *(f"({letter}) {text}" for letter, text in (query.choices or {}).items())])
