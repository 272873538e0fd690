"""The judge's part in a cell: which of its replies are recorded, and which come next."""

from collections.abc import Callable, Sequence

from icl_bench.core import Reply, Request, Trial
from icl_bench.grading.judge import DRAWS, further_draw, judged_value


class Judging:
    def __init__(self, replies: Callable[[Sequence[Request]], list[Reply | None]]) -> None:
        self._replies = replies
        self.awaited: dict[Trial, Request] = {}  # the request that a trial's answer waits for
        self.given_up: dict[Trial, Reply] = {}  # the last reply, where none of the draws held a score
        self.used_digests: set[str] = set()

    def judgement(self, trial: Trial, first: Request) -> Reply | None:
        """The first recorded reply that holds a score."""
        self.awaited.pop(trial, None)
        for request in (first, *(further_draw(first, draw) for draw in range(1, DRAWS))):
            (reply,) = self._replies([request])
            if reply is None:
                self.awaited[trial] = request
                return None
            self.used_digests.add(request.digest())
            if judged_value(reply) is not None:
                return reply
            if request.draw == DRAWS - 1:
                self.given_up[trial] = reply
        return None

    def fault(self, trials: Sequence[Trial]) -> str | None:
        """What to tell the user, if the judge was given up on for some of these trials."""
        if not (failed := [trial for trial in trials if trial in self.given_up]):
            return None
        reply = self.given_up[failed[0]]
        return (
            f"the judge gave no score to {len(failed)} of the answers in {DRAWS} tries each, so they have no outcome. "
            f"For query {failed[0].query} its last reply ended ({reply.finish}) with {reply.text[-120:]!r}. "
            "Change --icl-judge-model, --icl-judge-rubric or --icl-judge-extra (for more tokens), or score these "
            "answers in pytest_icl_grade. The model's replies are kept."
        )
