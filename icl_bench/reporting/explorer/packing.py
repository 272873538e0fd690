"""Queries and trials in the compact form that scripts/sheet.js unpacks."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from os.path import commonprefix
from typing import Any

from icl_bench.core import Outcome, Row
from icl_bench.engine.cell import Cell
from icl_bench.grading.cleaning import CUT_OFF
from icl_bench.store.outcomes import LONGEST_ANSWER
from icl_bench.tasks.messages import said

_LONGEST_SHORT_ID = 13


class Packer:
    """A prompt is a list of messages, and a message a role and paragraphs. Both are pooled, so no demo is repeated."""

    def __init__(self, cell: Cell, *, with_fields: bool = False) -> None:
        """`with_fields` shows the rest of each request, such as its model, after its messages."""
        self._cell, self._with_fields = cell, with_fields
        # Each distinct value is held once, and goes by its index.
        self._texts: dict[str, int] = defaultdict(count().__next__)
        self._messages: dict[tuple[int, ...], int] = defaultdict(count().__next__)

    def trial(self, outcome: Outcome, key: str, name: str) -> list[object]:
        """The key stands in the page's address, and the name above the reply."""
        request, score, texts = self._cell.request(outcome.trial), outcome.score, self._texts.__getitem__
        turns = request.body.get("messages") or [{"role": "prompt", "content": request.body["prompt"]}]
        if self._with_fields:
            fields = {name: value for name, value in request.body.items() if name not in ("messages", "prompt")}
            turns = [*turns, {"role": "the request's other fields", "content": json.dumps(fields, ensure_ascii=False)}]
        prompt = [self._messages[tuple(map(texts, [turn["role"], *said(turn).split("\n\n")]))] for turn in turns]
        answer = score.answer or ""
        if len(answer) == LONGEST_ANSWER:
            answer += "…"
        reply = self._cell.reply_to(outcome.trial)
        replied = [texts(reply.text), texts(reply.finish)] if reply else []
        return [texts(key), texts(name), texts(score.status), round(score.value, 4), texts(answer), prompt, *replied]

    def queries(self, rows: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Each row with its query's text, and all that its trials refer to."""
        queries, short = self._cell.queries, short_ids(list(rows))
        return {
            "queries": [
                {"id": name, "shortId": short[name], "question": question_of(queries[name])}
                | {"gold": gold_of(queries[name]), **row}
                for name, row in rows.items()
            ],
            "messages": list(self._messages),
            "texts": list(self._texts),
            "cutOff": sorted(CUT_OFF),
        }


def question_of(row: Row) -> str:
    options = (f"({letter}) {text}" for letter, text in (row.choices or {}).items())
    return "\n".join([row.question, *(option for option in options if option not in row.question)])


def gold_of(query: Row) -> str:
    return " or ".join([query.answer, *query.accepted])


def short_ids(ids: Sequence[str]) -> dict[str, str]:
    """Long ids without the start that they share, and without their middles if they then still differ."""
    if len(ids) < 2 or max(map(len, ids)) <= _LONGEST_SHORT_ID:
        return {name: name for name in ids}
    start = commonprefix(ids)  # noqa: RUF071 (ids are not paths)
    shared = len(start.rstrip("0123456789"))  # a number stays whole
    rests = [f"…{name[shared:]}" if shared else name for name in ids]
    ends = [rest if len(rest) <= _LONGEST_SHORT_ID else f"{rest[:5]}…{rest[-7:]}" for rest in rests]
    return dict(zip(ids, ends if len(set(ends)) == len(ends) else rests, strict=True))
