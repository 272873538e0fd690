"""1 if the answer that the extraction rules read is the gold answer, and otherwise 0."""

from icl_bench.core.request import Reply
from icl_bench.core.task import Query, Task
from icl_bench.core.trial import Score
from icl_bench.grading.comparison import is_right
from icl_bench.grading.extraction import extract_answer, extract_label, extract_yesno
from icl_bench.grading.templates import translator

_CUT_OFF = {"length", "repetition", "content_filter"}


class Exact:
    name = "exact"

    def __init__(self, task: Task, strategy: str) -> None:
        self._task = task
        self._translate = task.template and translator(task.template, strategy)

    def score(self, query: Query, reply: Reply) -> Score:
        cut_off = reply.finish in _CUT_OFF
        answer = self._read(query, reply.text, cut_off)
        if answer is None:
            return Score(0.0, None, "truncated" if cut_off else "unreadable")
        if is_right(answer, query.answer, self._task.kind):
            return Score(1.0, answer, "right")
        return Score(0.0, answer, "wrong")

    def _read(self, query: Query, reply: str, cut_off: bool) -> str | None:
        text = self._translate(reply) if self._translate else reply
        if self._task.kind == "label":
            return extract_label(text, self._task.labels, cut_off)
        if self._task.kind == "yesno":
            return extract_yesno(text, query.question, cut_off)
        return extract_answer(text, self._task.kind, query.choices, cut_off)
