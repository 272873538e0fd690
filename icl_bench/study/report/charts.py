"""Summaries -> what each figure shows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from icl_bench.reporting.figures import Chart, Panel, Point, Series
from icl_bench.reporting.formats import counted
from icl_bench.stats import Estimate, share_of
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.experiment import easy_from, hard_up_to

_MOST_DEMOS_UNPOOLED = 16
_HEADLINE = (
    ("all_demos", "all", "all demos"),
    ("one_random", "random", "one random demo"),
    ("one_positive", "positive", "one positive demo (an oracle)"),
)


def charts_of(cells: Sequence[Summary]) -> dict[str, Chart]:
    """By file name. A figure that would show no data is left out."""

    def each(panels_of: Callable[[Summary], Iterable[Panel]]) -> tuple[Panel, ...]:
        return tuple(panel for cell in cells for panel in panels_of(cell))

    charts = {
        "accuracy.svg": Chart("One demo against all", tuple(_accuracy(cells)), "rows"),
        "positive_counts.svg": Chart(
            "Share of queries by their number of positive demos", each(_positive_counts), "bars"
        ),
        "by_count.svg": Chart("Accuracy by positive count; a larger dot holds more queries", each(_by_count), "dots"),
        "curves.svg": Chart("Accuracy as a query's own demos are added", each(_curves), "lines"),
        "demo_count.svg": Chart("Accuracy by the number of random demos", each(_demo_count), "lines"),
        "prompt_tokens.svg": Chart("Accuracy by prompt length; numbers count the demos", each(_prompt_tokens), "lines"),
    }
    return {file: chart for file, chart in charts.items() if chart.panels}


def _accuracy(cells: Sequence[Summary]) -> Iterator[Panel]:
    cells = [cell for cell in cells if any(cell.metric(name) for name, _, _ in _HEADLINE)]
    datasets = tuple(dict.fromkeys(cell.info.dataset for cell in cells))
    for strategy in sorted({cell.info.strategy for cell in cells}):
        rows = {datasets.index(cell.info.dataset): cell for cell in cells if cell.info.strategy == strategy}
        series = (
            Series(role, label, _points({row: cell.metric(name) for row, cell in rows.items()}))
            for name, role, label in _HEADLINE
        )
        yield Panel(strategy, "", "accuracy", _with_points(*series), names=datasets)


def _positive_counts(cell: Summary) -> Iterator[Panel]:
    if not cell.luck:
        return
    shares, bins = cell.series("positive_share"), _bins(cell)

    def bar(counts: range) -> Point:
        share = share_of(min(1.0, sum(shares[k].value for k in counts)), cell.info.queries)
        return _point(_middle(counts), share, size=len(counts))

    bars = (
        Series(role, "neither" if role == "between" else role, tuple(map(bar, group))) for role, group in bins.items()
    )
    luck = {_middle(counts): cell.luck.shares[counts].sum() for group in bins.values() for counts in group}
    yield _count_panel(cell, *bars, Series("luck", "by luck", _predictions(luck)))


def _by_count(cell: Summary) -> Iterator[Panel]:
    bins = [counts for group in _bins(cell).values() for counts in group]
    series = []
    for name, role, label in _HEADLINE[:2]:
        if by_count := cell.series(f"{name}_by_count"):
            pooled = {_middle(counts): _pooled([by_count[k] for k in counts]) for counts in bins}
            dots = (_point(x, one, size=one.n / cell.info.queries) for x, one in pooled.items() if one)
            series.append(Series(role, label, tuple(dots)))
    if not series:
        return
    if model := cell.accuracy_by_luck:
        luck = {_middle(counts): model.accuracy_within(counts) for counts in bins}
        series.append(Series("luck", "all demos, by luck", _predictions(luck)))
    gaps = set(map(_middle, bins)) - {dot.x for dot in series[0].points}
    yield _count_panel(cell, *series)._replace(gaps=tuple(sorted(gaps)))


def _curves(cell: Summary) -> Iterator[Panel]:
    for sign, group in (("positive", "easy"), ("negative", "hard")):
        first, retest = cell.series(f"add_{sign}"), cell.series(f"retest_add_{sign}")
        if not (both := first | retest):
            continue
        queries, singles = both[min(both)].n, cell.metric(f"retest_single_{sign}")
        luck = {k: model.on_curve(f"add_{sign}", k) for k in first} if (model := cell.accuracy_by_luck) else {}
        series = _with_points(
            Series("curve", "observed", _points(first)),
            Series("luck", "by luck", _predictions(luck)),
            Series("retest", "retest", _points(retest)),
            Series("baseline", "retest of single demos", _points({1: singles})),
        )
        headings = _headings(cell, queries, f"{group} ")
        yield Panel(*headings, f"{sign} demos", series if queries else (), span=(1, max(both)))


def _demo_count(cell: Summary) -> Iterator[Panel]:
    if by_k := cell.series("random_k"):
        series = Series("curve", "random demos", _points(dict(enumerate(by_k.values()))))
        yield Panel(*_headings(cell, cell.info.queries), "demos", (series,), names=tuple(map(str, by_k)))


def _prompt_tokens(cell: Summary) -> Iterator[Panel]:
    points = tuple(
        _point(tokens.prompt, estimate, label=str(k))
        for k, estimate in cell.series("random_k").items()
        if (tokens := cell.table.tokens("random_k", k))
    )
    if points:
        series = Series("curve", "random demos", points)
        yield Panel(*_headings(cell, cell.info.queries), "mean prompt tokens", (series,))


def _bins(cell: Summary) -> dict[str, list[range]]:
    """Positive counts by difficulty. With many demos, neighbours are pooled, since each count holds few queries."""
    n = cell.info.demos
    groups = {
        "hard": range(hard_up_to(n) + 1),
        "between": range(hard_up_to(n) + 1, easy_from(n)),
        "easy": range(easy_from(n), n + 1),
    }
    width = -(-n // _MOST_DEMOS_UNPOOLED)
    return {
        role: [range(part[0], part[-1] + 1) for part in np.array_split(counts, round(len(counts) / width))]
        for role, counts in groups.items()
        if counts
    }


def _middle(counts: range) -> float:
    return (counts[0] + counts[-1]) / 2


def _pooled(shares: Sequence[Estimate]) -> Estimate | None:
    """Wilson's interval also holds for a mean of fractions, which vary less than a share."""
    queries = sum(share.n for share in shares)
    points = sum(round(share.value * share.n, 6) for share in shares if share.n)
    return share_of(points / queries, queries) if queries else None


def _count_panel(cell: Summary, *series: Series) -> Panel:
    axis = "positive demos, pooled" if cell.info.demos > _MOST_DEMOS_UNPOOLED else "positive demos"
    return Panel(*_headings(cell, cell.info.queries), axis, series, span=(0, cell.info.demos))


def _headings(cell: Summary, queries: int, kind: str = "") -> tuple[str, str]:
    return cell.info.dataset, f"{cell.info.strategy}, {counted(queries, f'{kind}query', f'{kind}queries')}"


def _with_points(*series: Series) -> tuple[Series, ...]:
    return tuple(one for one in series if one.points)


def _points(estimates: Mapping[int, Estimate | None]) -> tuple[Point, ...]:
    return tuple(_point(x, estimate) for x, estimate in estimates.items() if estimate and estimate.n)


def _predictions(values: Mapping[int, float] | Mapping[float, float]) -> tuple[Point, ...]:
    return tuple(_point(x, Estimate(value, value, value, 0)) for x, value in values.items())


def _point(x: float, estimate: Estimate, size: float = 0, label: str = "") -> Point:
    # Rounded, so that a library's last digits cannot change the digest.
    x, value, low, high, size = (round(float(number), 4) for number in (x, *estimate[:3], size))
    return Point(x, value, low, high, size, label)
