"""The one loop. It takes experiments through their rounds as far as the replies go.

Replay needs every arm to finish. A plan counts what they wait for, a recording asks for it, and pruning keeps
what they used on the way.
"""

from collections.abc import Callable, Iterable, Sequence
from inspect import isgenerator

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.experiments.experiment import Arm
from icl_bench.runner.cell import Cell

# Tries to get replies to some trials into the cassette, and says whether any arrived.
Obtain = Callable[[list[Trial]], bool]


class Player:
    """One arm on its way through its rounds."""

    def __init__(self, cell: Cell, arm: Arm) -> None:
        self._cell, self.arm = cell, arm
        self.experiment = cell.spec.catalog[arm.experiment]
        self._bounds = self.experiment.most_calls(cell.sample, arm.k)
        self._rounds = self.experiment.start(cell.sample, arm.k)
        if not isgenerator(self._rounds):
            raise self._fault("never yields. Yield a list of trials for each round")
        self.rounds_begun = 0
        self.trials: Sequence[Trial] = ()  # of the round that it waits for
        self._lacking = 0  # how many of them have no reply
        self.result: list[Outcome] | None = None

    @property
    def most_later_calls(self) -> float:
        """The bound on the rounds after the one that it waits for."""
        return 0 if self.result is not None else sum(self._bounds[self.rounds_begun :])

    def advance(self, waiting: Sequence["Player"] = ()) -> None:
        """Go on until a round lacks a reply, or to the end. `waiting` have just found that theirs lack some."""
        while self.result is None:
            # Many arms wait for the one matrix, which is looked up once for them all.
            if other := next((other for other in waiting if other.trials is self.trials), None):
                self._wait_for(other._lacking)
                return
            outcomes = self._cell.outcomes(self.trials)
            if len(outcomes) < len(self.trials):
                self._wait_for(len(set(self.trials).difference(outcome.trial for outcome in outcomes)))
                return
            try:
                trials = self._rounds.send(outcomes) if self.rounds_begun else next(self._rounds)
            except StopIteration as end:
                self.trials, self.result = (), self._checked_result(end.value)
            else:
                self.rounds_begun += 1
                self.trials = self._checked_round(trials)

    def _wait_for(self, calls: int) -> None:
        self._lacking, number = calls, self.rounds_begun
        bound = self._bounds[number - 1]
        if calls > bound:
            raise self._fault(
                f"needs {calls} calls in round {number}, but its calls_per_query allows {bound:g}. Raise that"
            )

    def _checked_round(self, trials: Iterable[Trial]) -> Sequence[Trial]:
        sample = self._cell.sample
        if self.rounds_begun > len(self._bounds):
            raise self._fault(f"has a round {self.rounds_begun}. Give its calls_per_query a number for each round")
        if trials is sample.single_demo_trials:
            return trials
        listed, demos = list(trials), set(sample.demos)
        for trial in listed:
            if not (isinstance(trial, Trial) and trial.query in sample.queries and demos.issuperset(trial.demos)):
                raise self._fault(
                    f"asks {trial!r}. Yield a list of Trial(query, demos), from sample.queries and sample.demos"
                )
        return [trial if type(trial.demos) is tuple else trial._replace(demos=tuple(trial.demos)) for trial in listed]

    def _checked_result(self, result: object) -> list[Outcome]:
        if not isinstance(result, list) or not all(isinstance(outcome, Outcome) for outcome in result):
            raise self._fault("must return a list of the outcomes that are to be scored")
        return result

    def _fault(self, words: str) -> BenchError:
        return BenchError(f"The experiment {self.arm} {words}.")


def play(cell: Cell, arms: Iterable[Arm], obtain: Obtain | None = None) -> list[Player]:
    """The rounds of all arms are pooled, so that an endpoint gets as much as is known at once."""
    players = [Player(cell, arm) for arm in arms]
    while True:
        for position, player in enumerate(players):
            player.advance([earlier for earlier in players[:position] if earlier.result is None])
        if obtain is None or not (waiting := awaited(cell, players)) or not obtain(waiting):
            return players


def asked(players: Iterable[Player]) -> list[Trial]:
    """The distinct trials of the rounds that are under way."""
    rounds = {id(player.trials): player.trials for player in players}  # many arms wait for the one matrix
    return list(dict.fromkeys(trial for trials in rounds.values() for trial in trials))


def awaited(cell: Cell, players: Iterable[Player]) -> list[Trial]:
    """Those of them that have no reply."""
    return cell.unanswered(asked(players))
