"""The one loop. It takes the study's experiments and the search through their rounds, as far as the replies go.

Replay needs every player to finish. A plan counts what they wait for, a recording asks for it, and pruning keeps
what they used on the way.
"""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

from icl_bench.core import Outcome, Trial
from icl_bench.engine.cell import Cell
from icl_bench.llm.faults import PromptError

T = TypeVar("T")

# Yields the trials of a round, is sent their outcomes in the same order, and at last returns its result.
Rounds: TypeAlias = Generator[Sequence[Trial], list[Outcome], T]
# Tries to get replies to some trials into the cassette, and says whether any arrived.
Obtain = Callable[[list[Trial]], bool]


class Player:
    """One generator on its way through its rounds."""

    def __init__(self, rounds: Rounds[list[Outcome]]) -> None:
        self._rounds = rounds
        self.rounds_begun = 0
        self.trials: Sequence[Trial] = ()  # of the round that it waits for
        self.lacking = 0  # how many of them have no outcome
        self.result: list[Outcome] | None = None

    def advance(self, cell: Cell, waiting: Sequence["Player"] = ()) -> None:
        """Go on until a round lacks a reply, or to the end. `waiting` have just found that theirs lack some."""
        while self.result is None:
            # Many arms wait for the one matrix, which is looked up once for them all.
            if other := next((other for other in waiting if other.trials is self.trials), None):
                self.lacking = other.lacking
                return
            outcomes = cell.outcomes(self.trials)
            if len(outcomes) < len(self.trials):
                self.lacking = len(set(self.trials).difference(outcome.trial for outcome in outcomes))
                return
            try:
                self.trials = self._rounds.send(outcomes) if self.rounds_begun else next(self._rounds)
                self.rounds_begun += 1
            except StopIteration as end:
                self.trials, self.result = (), end.value


def play(cell: Cell, players: Sequence[Player], obtain: Obtain | None = None) -> None:
    """The rounds of all players are pooled, so that an endpoint gets as much as is known at once."""
    while True:
        for position, player in enumerate(players):
            player.advance(cell, [earlier for earlier in players[:position] if earlier.result is None])
        if obtain is None or not (waiting := cell.unanswered(asked(players))) or not obtain(waiting):
            return


def asked(players: Iterable[Player]) -> list[Trial]:
    """The distinct trials of the rounds that are under way."""
    rounds = {id(player.trials): player.trials for player in players}  # many arms wait for the one matrix
    return list(dict.fromkeys(trial for trials in rounds.values() for trial in trials))


def why_unanswered(cell: Cell, trials: Sequence[Trial], failures: Mapping[str, PromptError]) -> str | None:
    """What went wrong with trials that have no outcome, or None if they were simply never asked."""
    failed = [(request.role, failures.get(request.digest())) for request in map(cell.lacking_request, trials)]
    if of_judge := [error for role, error in failed if error and role == "judge"]:
        return f"the judge sent no reply for {len(of_judge)} answers: {of_judge[0]}. The same command asks it again."
    errors = [error for _, error in failed if error]
    return f"{len(errors)} calls got no reply: {errors[0]}. The same command asks for them again." if errors else None
