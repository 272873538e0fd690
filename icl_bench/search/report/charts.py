"""A search's figure: accuracy against prompt tokens or, over several models or wordings, against dollars."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from statistics import fmean

from icl_bench.core import Outcome
from icl_bench.reporting.figures import Chart, Panel, Point, Series
from icl_bench.search.decision import Decision
from icl_bench.search.path import TODAY
from icl_bench.search.report.comparisons import YOURS
from icl_bench.search.report.frontier import Entry, entries, frontier_of
from icl_bench.search.report.names import demo_count, models_of
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate


def search_chart(searches: Sequence[SearchResult]) -> Chart:
    """Tokens compare the prompts of one model only."""
    by_tokens = (search for search in searches if len(models_of(search)) == 1 and not has_dollar_figure(search))
    panels = tuple(_panel(search) for search in by_tokens if search.today_labelled and search.tried)
    return Chart("Accuracy against prompt tokens; numbers count the demos", panels, "scatter")


def _panel(search: SearchResult) -> Panel:
    """A pick that was asked other queries than today's point stands at that point plus its gain."""
    todays, today = _todays_point(search)
    counted = _mean_tokens(todays)
    is_apart = {one.pick: len(one.pairs) != len(todays) for one in search.decisions}
    tokens = counted or search.evidence.guessed_tokens(TODAY, search.path.used_queries()[:1])
    extra_tokens = {each.candidate: each.extra_tokens for each in search.tried}

    def tried(*, fixed: bool) -> tuple[Point, ...]:
        picks = [decision.candidate for decision in search.decisions if decision.pairs]
        return tuple(
            _point(tokens + each.extra_tokens, [today.value + each.gain] * 3)
            for each in search.tried
            if (each.candidate.selector == "fixed") == fixed and each.candidate not in picks
        )

    def pick(decision: Decision) -> tuple[Point, ...]:
        if not decision.candidate or not decision.pairs:
            return ()
        accuracy: Sequence[float] = search.evidence.mean_score(decision.outcomes)
        if isnan(decision.accuracy) or search.path.raced or search.path.metric or is_apart[decision.pick]:
            accuracy = [today.value + gain for gain in decision.change[:3]]
        own_tokens = counted and _mean_tokens(decision.outcomes)
        x = own_tokens or tokens + extra_tokens.get(decision.candidate, 0.0)
        return (_point(x, accuracy, demo_count(decision.candidate)),)

    series = (
        Series("tried", "sets (exploratory)", tried(fixed=True)),
        Series("retrieved", "retrieval (exploratory)", tried(fixed=False)),
        Series("today", "yours", (_point(tokens, today, str(search.today.k)),)),
        *(Series(decision.pick, decision.pick, pick(decision)) for decision in search.shown_picks),
    )
    return Panel(
        _title(search),
        "each point is yours plus its gain on the same queries",
        "prompt tokens" if counted else "tokens of the demos, guessed from their length",
        tuple(each for each in series if each.points),
    )


def _title(search: SearchResult) -> str:
    metric = f": {search.evidence.metric.title}" if search.path.metric else ""
    return f"{search.info.dataset}, {search.info.strategy}{metric}"


def _todays_point(search: SearchResult) -> tuple[Sequence[Outcome], Estimate]:
    """On the queries of the recommended pick, so that these two points are the table's figures."""
    pick = search.recommended
    if not pick or search.path.raced or isnan(pick.accuracy):
        return search.today_shown, search.today_shown_accuracy
    todays, value = [pair.today for pair in pick.pairs], pick.today_accuracy
    return todays, Estimate(value, value, value, len(todays)) if search.path.metric else search.evidence.mean_score(
        todays
    )


def _point(tokens: float, accuracy: Sequence[float], label: str = "") -> Point:
    """From a value and its bounds. Rounded, so that the figure's digest does not hang on a library's last digit."""
    value, low, high = (round(min(1.0, max(0.0, float(each))), 3) for each in accuracy[:3])
    return Point(round(max(1.0, float(tokens)), 1), value, low, high, label=label)


def _mean_tokens(outcomes: Sequence[Outcome]) -> float | None:
    counts = [outcome.reply.prompt_tokens for outcome in outcomes]
    return fmean(count or 0 for count in counts) if all(counts) else None


def has_dollar_figure(search: SearchResult) -> bool:
    return any(entry.is_priced for entry in entries(search))


def frontier_chart(searches: Sequence[SearchResult]) -> Chart:
    priced = list(filter(has_dollar_figure, searches))
    models = list(dict.fromkeys(model for search in priced for model in models_of(search)))
    return Chart("Accuracy against dollars", tuple(_dollar_panel(search, models) for search in priced), "frontier")


def plotted(search: SearchResult) -> list[tuple[Entry, Point]]:
    """Today's prompt and the picks first."""
    today = _todays_point(search)[1]

    def point(entry: Entry) -> Point:
        accuracy = today if entry.roles == (YOURS,) else [today.value + gain for gain in entry.gain[:3]]
        label = search.model_of(entry.candidate) if entry.roles and len(models_of(search)) > 1 else ""
        return _point(1, accuracy, label)._replace(x=float(f"{entry.usd_per_1000:.4g}"))

    return [(entry, point(entry)) for entry in entries(search) if entry.is_priced]


def _dollar_panel(search: SearchResult, models: Sequence[str]) -> Panel:
    """`models` are those of all panels, which share a legend."""
    points, todays = dict(plotted(search)), _point(0, [_todays_point(search)[1].value] * 3)

    def series() -> Iterator[Series]:
        for role in (YOURS, *(pick.pick for pick in search.shown_picks)):
            yield Series("today" if role == YOURS else role, role, of(one for one in points if role in one.roles))
        yield Series("frontier", "frontier", of(frontier_of(list(points))))
        for number, model in enumerate(models):
            tried = (one for one in points if not one.roles and search.model_of(one.candidate) == model)
            yield Series(f"model-{number}", model, of(tried))
        yield Series("level", "", (todays,))  # it needs no price

    def of(chosen: Iterable[Entry]) -> tuple[Point, ...]:
        return tuple(points[entry] for entry in chosen)

    subtitle = "marks with no interval are exploratory likely gains"
    return Panel(_title(search), subtitle, "dollars for 1,000 requests", tuple(one for one in series() if one.points))
