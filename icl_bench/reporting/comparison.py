"""Two runs, paired on the queries that they share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from icl_bench.core import BenchError, Prices
from icl_bench.grading.recall import Recall, plainly_lost, recalls
from icl_bench.llm.prices import cost
from icl_bench.reporting.formats import dollars, listed, percent, terminal_table, terminal_text, with_interval
from icl_bench.stats import Estimate, change
from icl_bench.store.results import RECOMMENDED, CellInfo, CellResult, Measured

_Key = tuple[str, str, str]  # a dataset, a strategy and a metric
_RIGHT = 0.5  # a mean score from which a row counts as found
_MOST_NAMED = 5


class Comparison(NamedTuple):
    dataset: str
    strategy: str
    metric: str
    before: float
    after: float
    change: Estimate
    lost: list[str]  # the queries that did worse
    won: list[str]
    costs: tuple[str, str]  # before and after, for a search's picks
    has_fallen: bool  # significantly, by the plain scores
    lost_labels: list[Recall]  # the rare ones that it plainly loses


def compare(before: Sequence[CellResult], after: Sequence[CellResult], *, corrected: bool = False) -> list[Comparison]:
    """With `corrected`, the intervals hold for all the comparisons together."""
    scorers = {result.info.key[1:]: _scorer(result.info) for result in before}
    for info in (result.info for result in after):
        if (other := scorers.get(info.key[1:], _scorer(info))) != _scorer(info):
            raise BenchError(
                f"{info.dataset} was scored by {other} on one side and by {_scorer(info)} on the other, so the two "
                "cannot be compared. Replay both with one --icl-scorer."
            )
    earlier, later = _measured(before), _measured(after)
    keys = [key for key in later if key in earlier and earlier[key][0].scores.keys() & later[key][0].scores.keys()]
    sides = {key: (earlier[key], later[key]) for key in keys}
    keys = [key for key in keys if key[2] != RECOMMENDED or sum(sides[other] == sides[key] for other in keys) == 1]
    return [_compared(key, *sides[key], len(keys) if corrected else 1) for key in keys]


def on_differences(before: Sequence[CellResult], after: Sequence[CellResult]) -> list[str]:
    """What has a part in B - A besides the model and its settings, and what only one side has."""
    earlier, later = ({(one.FOLDER, *one.info.key[1:]): one.info for one in side} for side in (before, after))
    pairs = ((earlier[key], info) for key, info in later.items() if key in earlier)
    notes = [f"{b.dataset}, {b.strategy}: {note}" for a, b in pairs for note in _differences(a, b)]
    for name, own, other in (("A", earlier, later), ("B", later, earlier)):
        if alone := [f"{folder}/{dataset}/{strategy}" for folder, dataset, strategy in sorted(own.keys() - other)]:
            notes.append(f"Not compared, since only {name} has them: {listed(alone, _MOST_NAMED)}.")
    return list(map(terminal_text, dict.fromkeys(notes)))


def _differences(first: CellInfo, second: CellInfo) -> Iterator[str]:
    if parts := first.how_prompts_differ(second):
        both = "" if first.settings.model == second.settings.model else " So B - A mixes that with the change of model."
        yield f"the prompts of A and B differ in their {listed(parts)}.{both}"
    elif first.task_digest != second.task_digest:
        yield "the rows were changed between A and B. They are paired by id, whatever their text and gold answer."
    if first.has_own_grader != second.has_own_grader:
        yield f"only {'A' if first.has_own_grader else 'B'} was graded by your own code, which has a part in B - A."


def _compared(key: _Key, before: tuple[Measured, str], after: tuple[Measured, str], among: int) -> Comparison:
    (first, first_cost), (second, second_cost) = before, after
    old, new, groups = first.scores, second.scores, {**first.groups, **second.groups}
    shared, members = sorted(old.keys() & new.keys()), defaultdict(list)
    for query in shared:
        members[groups.get(query, query)].append(query)
    olds, news = ([fmean(map(side.__getitem__, group)) for group in members.values()] for side in (old, new))
    value, low, high, _ = change([is_now - was for was, is_now in zip(olds, news, strict=True)], among)
    shift = first.flattered - second.flattered
    moved = Estimate(value + shift, min(low, low + shift), max(high, high + shift), len(shared))
    means = fmean(olds) - first.flattered, fmean(news) - second.flattered
    lost, won = [one for one in shared if new[one] < old[one]], [one for one in shared if new[one] > old[one]]
    right = {query: (old[query] >= _RIGHT, new[query] >= _RIGHT) for query in shared}
    lost_labels = plainly_lost(recalls({**first.labels, **second.labels}, right, groups))
    return Comparison(*key, *means, moved, lost, won, (first_cost, second_cost), high < 0, lost_labels)


def _scorer(info: CellInfo) -> str:
    """The grading without the user's hook."""
    return info.grading.removesuffix(", pytest_icl_grade")


def _measured(results: Iterable[CellResult]) -> dict[_Key, tuple[Measured, str]]:
    return {
        (result.info.dataset, result.info.strategy, metric): (measured, _cost(result.info.prices, measured))
        for result in results
        for metric, measured in result.measured().items()
    }


def _cost(prices: Prices | None, measured: Measured) -> str:
    prices = measured.prices if measured.model else prices
    if (tokens := measured.tokens) is None:
        return ""
    length = f"{tokens.prompt:,.0f} prompt tokens{measured.model and f' of {measured.model}'}"
    return f"{length}, {dollars(1000 * cost(prices, tokens))} per 1,000" if prices else length


def comparison_table(comparisons: Sequence[Comparison]) -> str:
    has_costs = any(any(one.costs) for one in comparisons)

    def row(one: Comparison) -> list[object]:
        verdict = "B is better" if one.change.low > 0 else "A is better" if one.change.high < 0 else "undecided"
        if one.lost_labels:
            verdict += f"; B loses {listed(one.lost_labels[-1].labels, 3)}"
        figures = [percent(one.before), percent(one.after), with_interval(one.change, signed=True)]
        return [*one[:3], one.change.n, *figures, verdict, *(one.costs if has_costs else ())]

    headers = ("dataset", "strategy", "metric", "queries", "A", "B", "B - A", "verdict")
    return terminal_table((*headers, "A costs", "B costs") if has_costs else headers, map(row, comparisons))
