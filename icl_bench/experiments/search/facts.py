"""What the decisions and the pages need to know of a task, so that they can be rebuilt without it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from icl_bench.core import Row
from icl_bench.experiments.search.path import SearchPath
from icl_bench.experiments.search.problem import Problem, text_of

CHARACTERS_IN_A_TOKEN = 4
TOKENS_AROUND_A_DEMO = 10


class RowFacts(NamedTuple):
    """A demo that some prompt of the search showed."""

    number: int  # as in a trial
    label: str  # empty where answers are not classes
    tokens: int  # a guess from its length, for servers that count none
    question: str = ""  # these two only for the user's own demos, in today's prompt or a fixed pick
    answer: str = ""


@dataclass(frozen=True)
class Facts:
    rows: Mapping[str, RowFacts]
    labels: Mapping[str, str]  # query -> gold label; empty where answers are not classes
    commonest_share: float  # what always giving the commonest answer scores, on the labelled queries that were asked
    unlabelled: tuple[str, ...] = ()  # queries that came with no answer
    awaiting_label: tuple[str, ...] = ()  # those of them that still have none
    # Role -> the unlabelled queries on which its reply may score otherwise than today's. Stored answers are cut short,
    # so they cannot tell. A live search leaves this empty: unlabelled rows never change what it asks.
    differing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    demos_are_drawn: bool = False  # the user gave none, so today's prompt is not one that they use

    @property
    def numbers(self) -> dict[str, int]:
        return {name: row.number for name, row in self.rows.items()}

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        rows = {name: RowFacts(*row) for name, row in stored["rows"].items()}
        queries = {name: tuple(stored[name]) for name in ("unlabelled", "awaiting_label")}
        return cls(**{**stored, "rows": rows, **queries})


def facts_of(problem: Problem, path: SearchPath, *, with_text: bool = False) -> Facts:
    """`with_text` is for the user's own tasks: no text of a published dataset may be stored."""
    in_play = [row for candidate in path.candidates for row in candidate.rows]
    in_play += [row for nearest in path.retrieved.values() for rows in nearest.values() for row in rows]
    shown = {row for contender in path.contenders for row in path.candidates[contender.candidate].rows}
    shown.update(problem.today.rows)
    furthest = max((contender.asked for contender in path.contenders), default=0)
    asked = [problem.by_id[query] for query in (*path.choosing, *path.confirming[:furthest])]
    came_unlabelled = {query.id for query in problem.task.unlabelled}
    labelled = [query for query in asked if query.id not in came_unlabelled]
    return Facts(
        rows={row: _row(problem, row, with_text and row in shown) for row in dict.fromkeys(in_play)},
        labels={query.id: query.answer for query in labelled} if problem.has_classes else {},
        commonest_share=max(Counter(query.answer for query in labelled).values()) / len(labelled),
        unlabelled=tuple(query.id for query in asked if query.id in came_unlabelled),
        awaiting_label=tuple(query.id for query in asked if query.id in came_unlabelled and not query.answer),
        demos_are_drawn=bool(problem.task.drawn.demos),
    )


def _row(problem: Problem, name: str, with_text: bool) -> RowFacts:
    demo = problem.rows[name]
    row = RowFacts(problem.numbers[name], problem.label_of(demo), _guess_tokens(demo))
    return row._replace(question=text_of(demo), answer=demo.answer) if with_text else row


def _guess_tokens(demo: Row) -> int:
    return TOKENS_AROUND_A_DEMO + len(text_of(demo) + demo.rationale + demo.answer) // CHARACTERS_IN_A_TOKEN
