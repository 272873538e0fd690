"""One cell as the JSON that the explorer's script reads."""

from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

from icl_bench.core.task import Query
from icl_bench.experiments.experiment import Arm
from icl_bench.experiments.matrix import easy_from, hard_up_to
from icl_bench.runner.cell import Cell
from icl_bench.store.outcomes import StoredOutcome
from icl_bench.store.results import CellResult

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
        return [texts(outcome.status), texts(outcome.answer), prompt, *said]

    n, queries = result.info.demos, cell.sample.queries
    columns: dict[Arm, Sequence[object]] = {
        Arm("random_k", 0): ["none"],
        Arm("matrix"): range(1, n + 1),
        Arm("all_demos"): ["all"],
    }
    shown = [arm for arm in columns if arm in result.rows]
    trials: dict[str, list[object]] = {}
    for outcome in result.outcomes(shown):
        trials.setdefault(outcome.trial.query, []).append(trial(outcome))
    return {
        "columns": [column for arm in shown for column in columns[arm]],
        "easyFrom": easy_from(n),
        "hardUpTo": hard_up_to(n),
        "queries": [[name, _question(queries[name]), queries[name].answer, row] for name, row in trials.items()],
        "messages": list(messages.indexes),
        "texts": list(texts.indexes),
    }


def _question(query: Query) -> str:
    return "\n".join([query.question, *(f"({letter}) {text}" for letter, text in (query.choices or {}).items())])
