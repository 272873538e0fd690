"""Reply -> outcome."""

from collections.abc import Callable
from typing import NamedTuple

from icl_bench.experiments import Trial
from icl_bench.grading import extract_answer, extract_label, is_right
from icl_bench.grading.extraction import extract_yesno
from icl_bench.grading.templates import translator
from icl_bench.llm.request import Reply
from icl_bench.tasks import Query, Task

_CUT_OFF = {"length", "repetition", "content_filter"}

# A user's own grader: (query, reply text, extracted answer) -> right or not, or None to leave it to us.
Judge = Callable[[Query, str, str | None], bool | None]


class Outcome(NamedTuple):
    trial: Trial
    verdict: str  # right, wrong, unreadable or truncated
    answer: str | None
    reply: Reply
    right: bool


class Grader:
    def __init__(self, task: Task, strategy: str, judge: Judge | None = None) -> None:
        self._task, self._judge = task, judge
        self._translate = task.template and translator(task.template, strategy)

    def grade(self, trial: Trial, query: Query, reply: Reply) -> Outcome:
        task, cut_off = self._task, reply.finish in _CUT_OFF
        text = self._translate(reply.text) if self._translate else reply.text
        if task.kind == "label":
            answer = extract_label(text, task.labels, cut_off)
        elif task.kind == "yesno":
            answer = extract_yesno(text, query.question, cut_off)
        else:
            answer = extract_answer(text, task.kind, query.choices, cut_off)
        judged = self._judge(query, reply.text, answer) if self._judge else None
        if judged or (judged is None and answer is not None and is_right(answer, query.answer, task.kind)):
            verdict = "right"
        elif answer is None and cut_off:
            verdict = "truncated"
        elif answer is None and (judged is None or not reply.text.strip()):
            verdict = "unreadable"
        else:
            verdict = "wrong"
        return Outcome(trial, verdict, answer, reply, verdict == "right")
