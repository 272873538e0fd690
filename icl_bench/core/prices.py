"""What tokens cost."""

from typing import NamedTuple


class Prices(NamedTuple):
    """Dollars per million tokens."""

    prompt: float
    cached: float
    completion: float

    def cost(self, prompt: float, cached: float, completion: float) -> float:
        return ((prompt - cached) * self.prompt + cached * self.cached + completion * self.completion) / 1e6
