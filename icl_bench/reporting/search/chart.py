"""What the figure of accuracy against prompt tokens shows."""

from collections.abc import Sequence
from math import isnan
from statistics import fmean

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.core import Outcome
from icl_bench.experiments.search import Decision
from icl_bench.experiments.search.path import TODAY
from icl_bench.reporting.figures.model import Chart, Panel, Point, Series
from icl_bench.reporting.search.names import demo_count
from icl_bench.stats.intervals import Estimate, mean


def search_chart(searches: Sequence[SearchSummary]) -> Chart:
    panels = tuple(_panel(search) for search in searches if search.today_labelled and search.tried)
    return Chart("Accuracy against prompt tokens; numbers count the demos", panels, "scatter")


def _panel(search: SearchSummary) -> Panel:
    today = mean([outcome.score.value for outcome in search.today_shown])
    counted = _mean_tokens(search.today_shown)
    tokens = counted or search.evidence.guessed_tokens(TODAY, search.path.choosing[:1])
    extra_tokens = {each.candidate: each.extra_tokens for each in search.tried}

    def tried(*, fixed: bool) -> tuple[Point, ...]:
        picks = [decision.candidate for decision in search.decisions if decision.pairs]
        return tuple(
            _point(tokens + each.extra_tokens, _without_interval(today.value + each.gain, each.queries))
            for each in search.tried
            if (each.candidate.selector == "fixed") == fixed and each.candidate not in picks
        )

    def pick(decision: Decision) -> tuple[Point, ...]:
        if not decision.candidate or not decision.pairs:
            return ()
        outcomes = [pair.pick for pair in decision.pairs]
        accuracy = mean([outcome.score.value for outcome in outcomes])
        if isnan(decision.accuracy):  # unlabelled rows give only a change
            gain, low, high, n = decision.change
            accuracy = Estimate(today.value + gain, today.value + low, today.value + high, n)
        own_tokens = counted and _mean_tokens(outcomes)
        x = own_tokens or tokens + extra_tokens.get(decision.candidate, 0.0)
        return (_point(x, accuracy, demo_count(decision.candidate)),)

    series = (
        Series("tried", "sets (exploratory)", tried(fixed=True)),
        Series("retrieved", "retrieval (exploratory)", tried(fixed=False)),
        Series("today", "yours", (_point(tokens, today, str(search.today.k)),)),
        *(Series(decision.pick, decision.pick, pick(decision)) for decision in search.decisions),
    )
    return Panel(
        f"{search.info.dataset}, {search.info.strategy}",
        "exploratory points are yours plus a likely gain",
        "prompt tokens" if counted else "tokens of the demos, guessed from their length",
        tuple(each for each in series if each.points),
    )


def _without_interval(value: float, queries: int) -> Estimate:
    return Estimate(value, value, value, queries)


def _point(tokens: float, accuracy: Estimate, label: str = "") -> Point:
    """Rounded, so that the figure's digest does not hang on a library's last digit."""
    value, low, high = (round(min(1.0, max(0.0, float(each))), 3) for each in accuracy[:3])
    return Point(round(max(1.0, float(tokens)), 1), value, low, high, label=label)


def _mean_tokens(outcomes: Sequence[Outcome]) -> float | None:
    counts = [outcome.reply.prompt_tokens for outcome in outcomes]
    return fmean(count or 0 for count in counts) if all(counts) else None
