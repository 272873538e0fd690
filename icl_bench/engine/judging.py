"""The judge's part in a cell: which of its replies are recorded, and which come next."""

from collections.abc import Callable

from icl_bench.core import Reply, Request, Trial
from icl_bench.grading.judge import DRAWS, further_draw, judged_value
from icl_bench.llm.responses import REFUSED, is_blank


class Judging:
    def __init__(self, reply_to: Callable[[Request], Reply | None], *, is_for_recording: bool) -> None:
        self._reply_to, self._is_for_recording = reply_to, is_for_recording
        self.awaited: dict[Trial, Request] = {}  # the request that a trial's answer waits for
        self.given_up: dict[Trial, Reply] = {}  # the last reply, where none of the draws held a score

    def judgement(self, trial: Trial, first: Request) -> Reply | None:
        """The first recorded reply that holds a score."""
        self.awaited.pop(trial, None)
        for draw in range(DRAWS):
            request = further_draw(first, draw) if draw else first
            reply = self._reply_to(request)
            if reply is None or (self._is_for_recording and is_blank(reply)):
                self.awaited[trial] = request
                return None
            if judged_value(reply) is not None:
                return reply
            if draw == DRAWS - 1 or reply.finish == REFUSED:
                self.given_up[trial] = reply
                break
        return None

    def fault(self) -> str:
        """What to tell the user, where the judge was given up on too often."""
        trial, reply = next(iter(self.given_up.items()))
        return (
            f"the judge gave no score to {len(self.given_up)} of the answers in {DRAWS} tries each. "
            f"For query {trial.query} its last reply ended ({reply.finish}) with {reply.text[-120:]!r}. "
            "Change --icl-judge-model, --icl-judge-rubric or --icl-judge-extra (for more tokens), or score these "
            "answers in pytest_icl_grade. The model's replies are kept."
        )
