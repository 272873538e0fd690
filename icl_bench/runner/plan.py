"""What a recording has yet to ask, and what that may cost. Nothing is sent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil
from statistics import fmean

from icl_bench.core import Request, Role, Trial
from icl_bench.experiments.experiment import Arm
from icl_bench.grading.judge import DRAWS, USUAL_REPLY_TOKENS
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
    cost: float = 0  # the dollars that they are expected to cost

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.highest_cost + other.highest_cost,
            self.cost + other.cost,
        )


@dataclass(frozen=True)
class Plan:
    recorded: int
    least: Usage
    most: Usage
    notes: tuple[str, ...] = ()


class Estimator:
    """Tokens from a prompt's length. Recorded replies calibrate it; before that, a reply is as long as a demo's."""

    def __init__(self, cell: Cell) -> None:
        self._cell, self._budget = cell, Budget(cell.spec.prices, prices_by_role=cell.spec.prices_by_role)
        self._budget.learn_from(cell.cassette.replies.values())
        if counted := [outcome for outcome in cell.outcomes_so_far() if outcome.reply.prompt_tokens]:
            self._scale = fmean(
                (one.reply.prompt_tokens or 0) / _rough_tokens(cell.request(one.trial)) for one in counted
            )
            self._reply_tokens = fmean(outcome.reply.completion_tokens or 0 for outcome in counted)
        elif lengths := [one.completion_tokens for one in cell.cassette.replies.values() if one.completion_tokens]:
            self._scale, self._reply_tokens = 1.0, fmean(lengths)  # to prompts that are no longer asked
        else:
            with_rationale = cell.spec.entry.strategy == "cot"
            replies = [
                f"A: The answer is {demo.answer}. {demo.rationale if with_rationale else ''}"
                for demo in cell.sample.task.demos
            ]
            self._scale, self._reply_tokens = 1.0, fmean(map(len, replies or [""])) / _BYTES_PER_TOKEN

    def of_requests(self, requests: Iterable[Request]) -> Usage:
        sizes: dict[Role, dict[str, tuple[float, float]]] = defaultdict(dict)
        for request in requests:
            sizes[request.role][request.digest()] = _rough_tokens(request), self._budget.highest_cost(request)
        total = Usage()
        for role, calls in sizes.items():
            tokens, highest_cost = map(sum, zip(*calls.values(), strict=True))
            total += self._usage(len(calls), tokens, highest_cost, role)
        return total

    def of_judging(self, answers: int) -> Usage:
        """The judge's calls for answers that are not known yet: one for each, though it may take further tries."""
        judge, settings = self._cell.spec.judge, self._cell.spec.run.settings
        if judge is None:
            return Usage()
        queries = list(islice(self._cell.sample.queries.values(), _QUERIES_TO_SIZE))
        usual = fmean(_rough_tokens(judge.request(query, query.answer)) for query in queries)
        longest_answer = "x" * settings.max_tokens * _BYTES_PER_TOKEN
        dearest = max(self._budget.highest_cost(judge.request(query, longest_answer)) for query in queries)
        return self._usage(answers, answers * usual, answers * DRAWS * dearest, "judge")

    def of_embedding(self, calls: int, size: int) -> Usage:
        """`size` is the bytes of all the texts."""
        if not (prices := self._budget.prices_of("embedding")):
            return Usage(calls)
        return Usage(calls, highest_cost=prices.highest_cost(size, 0), cost=prices.cost(size / _BYTES_PER_TOKEN, 0, 0))

    def of_unknown_calls(self, calls: int, demo_count: int) -> Usage:
        """Calls whose queries and demos are not known yet."""
        sample = self._cell.sample
        demos = cycle(sample.demos)
        trials = [Trial(query, tuple(islice(demos, demo_count))) for query in islice(sample.queries, _QUERIES_TO_SIZE)]
        requests = list(map(self._cell.request, trials))
        dearest = max(map(self._budget.highest_cost, requests))
        return self._usage(calls, calls * fmean(map(_rough_tokens, requests)), calls * dearest)

    def _usage(self, calls: int, rough_tokens: float, highest_cost: float, role: Role = "model") -> Usage:
        prompt, completion = self._scale * rough_tokens, self._reply_tokens * calls
        if role == "judge":
            prompt, completion = rough_tokens, USUAL_REPLY_TOKENS * calls
        prices = self._budget.prices_of(role)
        return Usage(calls, prompt, completion, highest_cost, prices.cost(prompt, 0, completion) if prices else 0)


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
    if cell.spec.judge:
        # Equal answers to a query are judged once, so there may be as few as one for each query.
        judged = {outcome.trial.query for outcome in cell.outcomes_so_far()} | {t.query for t in cell.judging.awaited}
        known_answers = len({request.digest() for request in cell.judging.awaited.values()})
        least += estimator.of_judging(len({trial.query for trial in waiting} - judged))
        most += estimator.of_judging(most.calls - known_answers)
    return Plan(len(cell.used_digests()), least, most)


def _most_later_calls(players: Iterable[Player]) -> dict[Arm, float]:
    """Experiments that divide the queries between them count as one."""
    calls: dict[Arm, float] = {}
    for player in players:
        if player.most_later_calls:
            arm = Arm(player.experiment.shares_queries_as or player.arm.experiment, player.arm.k)
            calls[arm] = max(calls.get(arm, 0), player.most_later_calls)
    return calls
