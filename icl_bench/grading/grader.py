"""Reply -> score: the task's scorer, under the user's own grader if there is one."""

from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Protocol

from icl_bench.core import BenchError, Outcome, Reply, Request, Row, Score, Task, unknown_name
from icl_bench.grading.cleaning import CUT_OFF
from icl_bench.grading.forms import said_in
from icl_bench.grading.judge import Judge, judged_value
from icl_bench.grading.names import comparable
from icl_bench.grading.scorers import SCORERS
from icl_bench.grading.words import tokens

PASS_SCORE = 0.5

# A user's `pytest_icl_grade`. It takes that hook's arguments by name.
GradeHook = Callable[..., object]


class Function(Protocol):
    """The scores of a function that was given to `icl_bench.tune`."""

    name: str

    def score(self, query: Row, reply: str, answer: str | None) -> float | None: ...


class Grader:
    def __init__(
        self,
        task: Task,
        hook: GradeHook | None = None,
        *,
        pass_score: float = PASS_SCORE,
        judge: Judge | None = None,
        function: Function | None = None,
    ) -> None:
        if task.answers.scorer not in SCORERS:
            raise unknown_name("scorer", task.answers.scorer, SCORERS)
        if task.answers.scorer == "judge" and judge is None:
            raise BenchError("The judge scorer needs a second model. Name it with --icl-judge-model.")
        self._task, self._hook, self._function, self._pass_score = task, hook, function, pass_score
        self._judge = judge if task.answers.scorer == "judge" else None
        self._scorer = SCORERS[task.answers.scorer](task)

    @property
    def name(self) -> str:
        """How replies are graded, as it is stored beside their outcomes."""
        scorer = f"judge ({self._judge})" if self._judge else self._task.answers.scorer
        if self._function:
            scorer += f", function {self._function.name}"
        return f"{scorer}, pytest_icl_grade" if self._hook else scorer

    def judge_request(self, query: Row, reply: Reply) -> Request | None:
        """What to ask the judge before this reply can be scored; None if no judge has a say in it."""
        if self._judge is None or not query.answer:
            return None
        text, is_wrong_call = said_in(reply, query, self._task)
        answer = self._scorer.read(query, text, reply.finish in CUT_OFF)
        if answer is None or is_wrong_call or self._ask_hook(query, reply, answer) is not None:
            return None
        return self._judge.request(query, answer)

    def score(self, query: Row, reply: Reply, judgement: Reply | None = None) -> Score:
        """`judgement` is the reply to `judge_request`, if there is such a request, and must hold a score."""
        cut_off = reply.finish in CUT_OFF
        text, is_wrong_call = said_in(reply, query, self._task)
        answer = text if is_wrong_call else self._scorer.read(query, text, cut_off)
        value = self._ask_hook(query, reply, answer) if query.answer else None
        if is_wrong_call and value is None:
            value = 0.0
        # A reply that the hook has read is unreadable only if it is empty.
        if answer is None and not value and (value is None or cut_off or not reply.text.strip()):
            return Score(0.0, None, "truncated" if cut_off else "unreadable")
        if value is None:
            value = self._value(query, answer, judgement) if answer and query.answer else 0.0
        return Score(value, answer, "right" if value >= self._pass_score else "wrong")

    def scores_alike(self, one: Outcome, other: Outcome) -> bool:
        """Whether two replies to a query score the same, whatever its gold answer. A hook may read all of a reply."""
        reads_all = self._hook is not None or self._function is not None
        return one.answer == other.answer and (not reads_all or one.reply.text == other.reply.text)

    def is_bare(self, outcome: Outcome) -> bool:
        """Whether the reply gives its answer and no other word, apart from the cue."""
        said = self._scorer.wording.whole_answer(outcome.reply.text, cut_off=False) or ""
        return tokens(comparable(said)) == tokens(comparable(outcome.answer or ""))

    def compare(self, query: Row, answer: str) -> float:
        """The scorer's own score, against the best of the accepted answers."""
        return max(self._scorer.compare(answer, gold) for gold in (query.answer, *query.accepted))

    def _value(self, query: Row, answer: str, judgement: Reply | None) -> float:
        if self._judge is None:
            return self.compare(query, answer)
        value = judgement and judged_value(judgement)
        if value is None:
            raise ValueError("an answer cannot be scored without a judge's reply that holds a score")
        return value

    def _ask_hook(self, query: Row, reply: Reply, answer: str | None) -> float | None:
        if self._function and (value := self._function.score(query, reply.text, answer)) is not None:
            return value
        if self._hook is None:
            return None
        result = self._hook(
            dataset=self._task.name, question=query.question, gold=query.answer, reply=reply.text, answer=answer
        )
        return checked_score(result, "pytest_icl_grade", query, self._task.name)


def checked_score(result: object, who: str, query: Row, dataset: str) -> float | None:
    """What the user's own code returned, as a score."""
    if result is None:
        return None
    # NumPy's bool is no Real, but holds a plain one.
    value = result.item() if getattr(result, "shape", None) == () and hasattr(result, "item") else result
    if isinstance(value, Real | Decimal) and 0 <= float(value) <= 1:
        return float(value)
    raise BenchError(
        f"{who} returned {repr(result)[:80]} for query {query.id} of {dataset}. "
        "It must return True, False, a number from 0 to 1, or None to leave the reply to the scorer."
    )
