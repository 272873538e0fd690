"""Searches -> their files in one run's report folder, with the figure of accuracy against prompt tokens."""

from collections.abc import Iterable, Sequence
from math import isnan, nan
from pathlib import Path
from statistics import fmean

from icl_bench.core import Outcome
from icl_bench.llm.prices import mean_tokens
from icl_bench.reporting.figures import Chart, Panel, Point, Series
from icl_bench.reporting.files import Files
from icl_bench.reporting.pages import renderer
from icl_bench.search.decision import Decision
from icl_bench.search.path import TODAY
from icl_bench.search.report import details, names, remarks, table, words
from icl_bench.search.report.names import demo_count
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate
from icl_bench.store.outcomes import csv_lines, safe_field

COLUMNS = (
    "model,dataset,strategy,pick,selector,k,verdict,estimate,low,high,n,accuracy,prompt_tokens,calls,"
    "recommended,chance,pick_model,pick_prompt,usd_per_1000,metric"
)
# What is deleted from a run's folder once no search gives it.
SEARCH_FILES = ("searches/*/*.json", "searches/*/*.csv", "searches/*/*.md", "decisions.csv", "figures/search.svg")

render = renderer("icl_bench.search.report", details=details, names=names, remarks=remarks, table=table, words=words)


def page_of(search: SearchResult) -> Path:
    return Path(search.FOLDER, search.info.dataset, f"{search.info.strategy}.md")


def search_files(searches: Sequence[SearchResult]) -> Files:
    files: Files = {page_of(search): render("search.md", search=search) for search in searches}
    if (chart := search_chart(searches)).panels:
        files[Path("figures", "search.svg")] = chart
    return files | {Path("decisions.csv"): decisions_csv(searches)}


def decisions_csv(searches: Iterable[SearchResult]) -> str:
    def figure(value: float, decimals: int = 6) -> str:
        return "" if isnan(value) else f"{value:z.{decimals}f}"

    rows = []
    for search in searches:
        for decision in search.decisions:
            selector, k, *_ = decision.candidate or ("", "")
            estimate, low, high, n = decision.change
            tokens = mean_tokens(outcome.reply for outcome in decision.outcomes)
            of_pick = [*map(safe_field, search.info.key), decision.pick, selector, k, decision.verdict]
            costs = [figure(tokens.prompt if tokens else nan, 1), len(search.outcomes)]
            advice = [str(decision is search.recommended).lower(), figure(decision.chance, 3)]
            candidate = decision.candidate or search.today
            recipe = map(safe_field, (search.model_of(candidate), search.wording_of(candidate)))
            price, metric = (
                figure(search.usd_per_1000(candidate, decision.outcomes)),
                safe_field(search.path.metric or "mean"),
            )
            figures = [*map(figure, (estimate, low, high)), n, figure(decision.accuracy)]
            rows.append([*of_pick, *figures, *costs, *advice, *recipe, price, metric])
    return f"{COLUMNS}\n{csv_lines(rows)}"


def search_chart(searches: Sequence[SearchResult]) -> Chart:
    panels = tuple(_panel(search) for search in searches if search.today_labelled and search.tried)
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
        f"{search.info.dataset}, {search.info.strategy}"
        + (f": {search.evidence.metric.title}" if search.path.metric else ""),
        "each point is yours plus its gain on the same queries",
        "prompt tokens" if counted else "tokens of the demos, guessed from their length",
        tuple(each for each in series if each.points),
    )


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
