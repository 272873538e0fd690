"""What a recording has yet to ask, and what that may cost. Nothing is sent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil
from statistics import fmean

from icl_bench.core.request import Request
from icl_bench.core.trial import Trial
from icl_bench.experiments.experiment import Arm
from icl_bench.llm.budget import Budget
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import Player, awaited, play

_BYTES_PER_TOKEN, _TOKENS_PER_MESSAGE = 4, 4
_QUERIES_TO_SIZE = 100  # enough to size the prompts of rounds that are not known yet


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    highest_cost: float = 0  # the dollars that a budget would set aside for these calls

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.highest_cost + other.highest_cost,
        )


@dataclass(frozen=True)
class Plan:
    recorded: int
    least: Usage
    most: Usage


class Estimator:
    """Tokens from a prompt's length. Recorded replies calibrate it; before that, a reply is as long as a demo's."""

    def __init__(self, cell: Cell) -> None:
        self._cell, self._budget = cell, Budget(cell.spec.prices)
        self._budget.learn_from(cell.cassette.replies.values())
        if counted := [outcome for outcome in cell.outcomes_so_far() if outcome.reply.prompt_tokens]:
            self._scale = fmean(
                (one.reply.prompt_tokens or 0) / _rough_tokens(cell.request(one.trial)) for one in counted
            )
            self._reply_tokens = fmean(outcome.reply.completion_tokens or 0 for outcome in counted)
        else:
            with_rationale = cell.spec.entry.strategy == "cot"
            replies = [
                f"A: The answer is {demo.answer}. {demo.rationale if with_rationale else ''}"
                for demo in cell.sample.task.demos
            ]
            self._scale, self._reply_tokens = 1.0, fmean(map(len, replies or [""])) / _BYTES_PER_TOKEN

    def of_requests(self, requests: Iterable[Request]) -> Usage:
        calls = {request.digest(): (_rough_tokens(request), self._budget.highest_cost(request)) for request in requests}
        sizes, costs = (size for size, _ in calls.values()), (cost for _, cost in calls.values())
        return self._usage(len(calls), sum(sizes), sum(costs))

    def of_unknown_calls(self, calls: int, demo_count: int) -> Usage:
        """Calls whose queries and demos are not known yet."""
        sample = self._cell.sample
        demos = cycle(sample.demos)
        trials = [Trial(query, tuple(islice(demos, demo_count))) for query in islice(sample.queries, _QUERIES_TO_SIZE)]
        requests = list(map(self._cell.request, trials))
        dearest = max(map(self._budget.highest_cost, requests))
        return self._usage(calls, calls * fmean(map(_rough_tokens, requests)), calls * dearest)

    def _usage(self, calls: int, rough_tokens: float, highest_cost: float) -> Usage:
        return Usage(calls, self._scale * rough_tokens, self._reply_tokens * calls, highest_cost)


def _rough_tokens(request: Request) -> float:
    size, messages = request.prompt_size()
    return size / _BYTES_PER_TOKEN + messages * _TOKENS_PER_MESSAGE


def plan(cell: Cell, arms: Sequence[Arm]) -> Plan:
    players = play(cell, arms)
    waiting = awaited(cell, players)
    estimator = Estimator(cell)
    least = most = estimator.of_requests(cell.lacking_requests(waiting))
    for (_, k), calls in _most_later_calls(players).items():
        most += estimator.of_unknown_calls(ceil(calls), len(cell.sample.demos) if k is None else k)
    return Plan(len(cell.used_digests()), least, most)


def _most_later_calls(players: Iterable[Player]) -> dict[Arm, float]:
    """Experiments that divide the queries between them count as one."""
    calls: dict[Arm, float] = {}
    for player in players:
        if player.most_later_calls:
            arm = Arm(player.experiment.shares_queries_as or player.arm.experiment, player.arm.k)
            calls[arm] = max(calls.get(arm, 0), player.most_later_calls)
    return calls
