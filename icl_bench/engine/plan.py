"""What calls that are not made yet will take, in tokens and in dollars. Nothing is sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle, islice
from operator import add
from statistics import fmean

from icl_bench.core import Request, Role, Trial, token_cap_in
from icl_bench.engine.cell import Cell
from icl_bench.grading.judge import DRAWS, USUAL_REPLY_TOKENS
from icl_bench.llm.budget import Budget
from icl_bench.llm.prices import Tokens, cost, highest_cost

_BYTES_PER_TOKEN, _TOKENS_PER_MESSAGE = 4, 4
_PROMPTS_TO_CALIBRATE = 500
_QUERIES_TO_SIZE = 100  # enough to size the prompts of rounds that are not known yet


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    highest_cost: float = 0  # the dollars that a budget would set aside for these calls
    cost: float = 0  # the dollars that they are expected to cost

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Plan:
    recorded: int
    least: Usage
    most: Usage
    notes: tuple[str, ...] = ()
    spent: Usage = Usage()  # by earlier commands, where that counts towards the caps


class Estimator:
    """Tokens from a prompt's length. Recorded replies calibrate it; before that, a reply is as long as a demo's."""

    def __init__(self, cell: Cell) -> None:
        self._cell, self._spec, self._budget, self._scale = cell, cell.spec, Budget(), 1.0
        self._budget.learn_from(cell.cassette.replies.values())
        tests = (outcome for outcome in cell.outcomes_so_far() if outcome.trial.variant not in cell.teaching)
        if counted := [outcome for outcome in tests if outcome.reply.prompt_tokens]:
            some = counted[:: len(counted) // _PROMPTS_TO_CALIBRATE + 1]
            self._scale = fmean((one.reply.prompt_tokens or 0) / _rough_tokens(cell.request(one.trial)) for one in some)
            lengths = [reply.completion_tokens or 0 for reply in cell.paid_for("model") if reply.prompt_tokens]
            self._reply_tokens = max(fmean(lengths or [0]), sum(lengths) / len(counted))  # some are asked twice
        elif lengths := [one.completion_tokens for one in cell.cassette.replies.values() if one.completion_tokens]:
            self._reply_tokens = fmean(lengths)  # to prompts that are no longer asked
        else:
            is_cot = cell.spec.entry.strategy == "cot"
            rows = cell.task.demos or cell.task.queries[:_QUERIES_TO_SIZE]
            replies = [f"A: The answer is {row.answer}. {row.rationale if is_cot else ''}" for row in rows]
            self._reply_tokens = fmean(map(len, replies)) / _BYTES_PER_TOKEN
        judged = [reply.completion_tokens for reply in cell.paid_for("judge") if reply.completion_tokens]
        self._judges_tokens = fmean(judged) if judged else USUAL_REPLY_TOKENS

    def of_requests(self, requests: Iterable[Request]) -> Usage:
        distinct = {
            request.digest(): self._usage(1, _rough_tokens(request), self._budget.reserved_for(request), request.role)
            for request in requests
        }
        return sum(distinct.values(), Usage())

    def of_judging(self, answers: int) -> Usage:
        """The judge's calls for answers that are not known yet: one for each, though it may take further tries."""
        spec, judge, queries = self._spec, self._spec.judge, self._cell.sampled[:_QUERIES_TO_SIZE]
        if judge is None:
            return Usage()
        usual = fmean(_rough_tokens(judge.request(query, query.answer)) for query in queries)
        longest_answer = "x" * token_cap_in(spec.model.fields) * _BYTES_PER_TOKEN
        dearest = max(self._budget.reserved_for(spec.priced(judge.request(one, longest_answer))) for one in queries)
        return self._usage(answers, answers * usual, answers * DRAWS * dearest, "judge")

    def of_embedding(self, calls: int, size: int) -> Usage:
        """`size` is the bytes of all the texts. Their tokens count in the cost, and not among the model's."""
        if not (prices := self._spec.prices_of("embedding")):
            return Usage(calls)
        usual = cost(prices, Tokens(size / _BYTES_PER_TOKEN, 0))
        return Usage(calls, highest_cost=highest_cost(prices, Tokens(size, 0)), cost=usual)

    def of_unknown_calls(self, calls: int, demo_count: int) -> Usage:
        """Calls whose queries and demos are not known yet."""
        cell, demos = self._cell, cycle(self._cell.demos or range(1, len(self._cell.rows) + 1))
        trials = [Trial(query.id, tuple(islice(demos, demo_count))) for query in cell.sampled[:_QUERIES_TO_SIZE]]
        requests = list(map(cell.request, trials))
        dearest = max(map(self._budget.reserved_for, requests))
        return self._usage(calls, calls * fmean(map(_rough_tokens, requests)), calls * dearest)

    def _usage(self, calls: int, rough_tokens: float, reserved: float, role: Role = "model") -> Usage:
        tokens, prices = Tokens(self._scale * rough_tokens, self._reply_tokens * calls), self._spec.prices_of(role)
        if role == "judge":
            tokens = Tokens(rough_tokens, self._judges_tokens * calls)
        return Usage(calls, tokens.prompt, tokens.completion, reserved, cost(prices, tokens) if prices else 0)


def _rough_tokens(request: Request) -> float:
    size, messages = request.prompt_size()
    return size / _BYTES_PER_TOKEN + messages * _TOKENS_PER_MESSAGE
