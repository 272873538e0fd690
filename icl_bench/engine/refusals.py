"""Which requests that got no reply are stored as refused, so that the rest can be scored without them."""

from collections.abc import Mapping, Sequence

from icl_bench.core import Reply, Request, Trial
from icl_bench.engine.cell import Cell
from icl_bench.engine.health import are_few
from icl_bench.llm.faults import ContextOverflowError, FilteredPromptError, OutOfTriesError, PromptError
from icl_bench.llm.responses import REFUSED


def settle_refusals(cell: Cell, trials: Sequence[Trial], failures: Mapping[str, PromptError]) -> None:
    """The others stay failures, which the user is told of and the next command asks for again."""
    of_judge: dict[Trial, Request] = {}
    of_study: dict[Trial, Request] = {}
    for trial in trials:
        request = cell.lacking_request(trial)
        if not (error := failures.get(request.digest())):
            continue
        if request.role == "judge":
            of_judge[trial] = request
        elif request.token_cap > cell.request(trial).token_cap:  # the reply that was cut off stands
            _store(cell, request)
        elif cell.unanswerable is not None:
            cell.unanswerable[request.digest()] = _cause(error)
        elif not isinstance(error, ContextOverflowError | OutOfTriesError):  # these fall on the longer prompts
            of_study[trial] = request
    # A judge that refuses most rows is wrongly set up.
    if len({trial.query for trial in of_judge}) <= max(2, len({trial.query for trial in trials}) / 2):
        for request in of_judge.values():
            _store(cell, request)
    earlier = [outcome.trial for outcome in cell.outcomes_so_far() if outcome.reply.finish == REFUSED]
    if are_few(len({trial.query for trial in (*earlier, *of_study)}), len(cell.sampled)):
        for request in of_study.values():
            _store(cell, request)


def _cause(error: PromptError) -> str:
    if isinstance(error, ContextOverflowError):
        return "overflow"
    return "content_filter" if isinstance(error, FilteredPromptError) else REFUSED


def _store(cell: Cell, request: Request) -> None:
    if cell.cassette.replies.get(request.digest()) != (refusal := Reply("", REFUSED, model=request.body["model"])):
        cell.cassette.add(request.digest(), refusal)
