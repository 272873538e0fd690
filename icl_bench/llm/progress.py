"""What the terminal shows while calls are under way."""

import sys
import time
from typing import Never

from tqdm import tqdm

from icl_bench.llm.budget import Budget

_SECONDS_BETWEEN_LINES = 15
_FIGURES = "{n_fmt}/{total_fmt} calls, {rate_noinv_fmt}, {remaining} left{postfix}"


class Progress:
    """How a recording is going: a live bar on a terminal, a plain line now and then elsewhere."""

    def __init__(self, budget: Budget) -> None:
        self.done = self.total = self.retries = 0
        self._budget, self._started = budget, time.monotonic()
        self._next_line = self._started
        self._bar: tqdm[Never] | None = None
        self.is_hidden = False

    def show(self, *, last: bool = False) -> None:
        if self.is_hidden:
            return
        now = time.monotonic()
        cost = f", ${self._budget.dollars:.4f}" if self._budget.dollars else ""
        spent = f"{self._budget.tokens:,} tokens{cost}, {self.retries} retries"
        total = max(self.total, self.done)
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = tqdm(unit="", bar_format="{bar} " + _FIGURES, dynamic_ncols=True, smoothing=0)
            self._bar.n, self._bar.total = self.done, total
            self._bar.set_postfix_str(spent)
            if last:
                self._bar.close()
        elif last or now >= self._next_line:
            self._next_line = now + _SECONDS_BETWEEN_LINES
            elapsed = now - self._started
            self.say(tqdm.format_meter(self.done, total, elapsed, unit="", bar_format=_FIGURES, postfix=spent))

    def say(self, line: str) -> None:
        tqdm.write(f"recording: {line}", file=sys.stderr)
