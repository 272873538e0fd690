"""What Chen et al. (2023) report for code-davinci-002 with `cot`."""

from typing import NamedTuple

from icl_bench.analysis.claims import NEARLY_AS_GOOD, verdict_of
from icl_bench.stats.intervals import share_of


class PaperFigures(NamedTuple):
    queries: int
    easy_share: float
    hard_share: float
    one_expected: float | None = None
    all_demos: float | None = None  # this and the next are read off a chart
    one_positive: float | None = None

    def verdicts(self) -> dict[str, str]:
        """Our rules on these figures. Paired intervals need per-query outcomes, which are not published."""
        easy = verdict_of(share_of(self.easy_share, self.queries), 0.5, above=True)
        verdicts = {"easy_dominates": f"{easy} ({self.easy_share:.1%} easy)"}
        if self.all_demos and self.one_expected and self.one_positive:
            gap, lead = self.all_demos - self.one_expected, self.one_positive - self.all_demos
            for claim, met, points in (
                ("one_demo_suffices", gap < NEARLY_AS_GOOD, gap),
                ("one_positive_beats_all", lead > 0, lead),
            ):
                verdicts[claim] = f"{'met' if met else 'missed'} (about {100 * points:.0f} points apart; no interval)"
        return verdicts


PAPER = {
    "gsm8k": PaperFigures(1319, 0.400, 0.283, 0.52, 0.60, 0.83),
    "multiarith": PaperFigures(600, 0.943, 0.0),
    "addsub": PaperFigures(395, 0.825, 0.061),
    "svamp": PaperFigures(1000, 0.626, 0.143),
    "aqua": PaperFigures(254, 0.283, 0.551),
    "singleeq": PaperFigures(508, 0.890, 0.053),
    "csqa": PaperFigures(1221, 0.580, 0.130, 0.71),
}
