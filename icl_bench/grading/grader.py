"""Reply -> score: the task's scorer, under the user's own grader if there is one."""

from collections.abc import Callable

from icl_bench.core.request import Reply
from icl_bench.core.task import Query, Task
from icl_bench.core.trial import Score
from icl_bench.grading.scorers import Scorer
from icl_bench.grading.scorers.exact import Exact

# A user's `pytest_icl_grade`. It takes that hook's arguments by name.
GradeHook = Callable[..., bool | None]


class Grader:
    def __init__(self, task: Task, strategy: str, hook: GradeHook | None = None) -> None:
        self._task, self._hook = task, hook
        self._scorer: Scorer = Exact(task, strategy)

    @property
    def name(self) -> str:
        """How replies are graded, as it is stored beside their outcomes."""
        return f"{self._scorer.name}, pytest_icl_grade" if self._hook else self._scorer.name

    def score(self, query: Query, reply: Reply) -> Score:
        score = self._scorer.score(query, reply)
        if self._hook is None:
            return score
        is_right = self._hook(
            dataset=self._task.name, question=query.question, gold=query.answer, reply=reply.text, answer=score.answer
        )
        if is_right is None:
            return score
        if is_right:
            return Score(1.0, score.answer, "right")
        # The hook has read the reply, so it stays unreadable only if it is empty.
        holds_no_answer = score.status == "truncated" or (score.answer is None and not reply.text.strip())
        return Score(0.0, score.answer, score.status if holds_no_answer else "wrong")
