"""When a search looks at its contenders, and how it shares out its 5% chance of a false verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from icl_bench.search.path import Contender, Look, Part, SearchPath
from icl_bench.stats import ALPHA, critical_values, further_critical_value

# One lower bound gives both `enough` and `better`, so the chance of a false verdict is shared among prompts only.
SHARES_OF_THREE_PROMPTS: dict[Part, float] = {"shortest": 0.4, "best": 0.4, "fallback": 0.2}
# The share of a prompt's alpha that waits for queries that are added later. Those who have few rows often add some.
KEPT_AFTER_CHOOSING, KEPT_IN_A_RACE = 0.1, 0.25
LOOK_RATIO, FIRST_LOOK = 1.35, 30
RACE_RATIO, FIRST_LOOK_OF_A_RACE = 1.5, 20
LATENESS = 4  # a race's early looks are for dropping recipes, so their alpha grows with this power of their size


def most_to_confirm(margin: float) -> int:
    """Enough for prompts that differ on 40% of the queries. Planning for more would only make each look stricter."""
    return max(1000, round(5 / max(margin, 0.005) ** 2))


def look_sizes(queries: int, ratio: float = LOOK_RATIO, first: int = FIRST_LOOK) -> tuple[int, ...]:
    sizes = [queries]
    while sizes[0] / ratio >= first:
        sizes.insert(0, round(sizes[0] / ratio))
    return tuple(sizes)


def race_sizes(queries: int) -> tuple[int, ...]:
    return look_sizes(queries, RACE_RATIO, FIRST_LOOK_OF_A_RACE)


def alpha_of(path: SearchPath) -> float:
    """Each further try on the same rows gets half of the one before it."""
    return float(ALPHA / 2 ** len(path.earlier_tries))


def planned_looks(queries: int, alpha: float) -> tuple[Look, ...]:
    """Each look spends alpha in proportion to the queries that it adds."""
    sizes = look_sizes(queries)
    spent = tuple(alpha * (1 - KEPT_AFTER_CHOOSING) * size / queries for size in sizes)
    return tuple(map(Look, sizes, critical_values(sizes, spent)))


def with_picks(path: SearchPath, picks: Mapping[Part, int]) -> SearchPath:
    """The picks of the choosing rounds, as the only contenders."""
    three, contenders = len(set(picks.values())) == 3, []
    for role, candidate in picks.items():
        alpha = round(alpha_of(path) * (SHARES_OF_THREE_PROMPTS[role] if three else 0.5), 12)
        contenders.append(Contender(role, candidate, alpha, planned_looks(len(path.confirming), alpha)))
    return replace(path, contenders=tuple(contenders), unspent=KEPT_AFTER_CHOOSING)


def with_whole_menu(path: SearchPath) -> SearchPath:
    """Every candidate contends with an equal share, so the bounds hold for whichever is picked."""
    alpha = alpha_of(path) / (len(path.candidates) - 1)

    @cache
    def looks(labelled: int) -> tuple[Look, ...]:
        sizes = race_sizes(labelled)
        shares = [(size / labelled) ** LATENESS for size in sizes]
        if len(path.confirming) > path.raced:  # the unlabelled rows get half
            sizes, shares = (*sizes, len(path.confirming)), [*(share / 2 for share in shares), 1]
        spent = tuple(alpha * (1 - KEPT_IN_A_RACE) * share for share in shares)
        return tuple(map(Look, sizes, critical_values(sizes, spent)))

    def rows_for(index: int) -> int:
        """Those that it is barred from come last."""
        return path.raced - len(path.barred_from(index).intersection(path.confirming))

    contenders = (Contender("menu", index, alpha, looks(rows_for(index))) for index in range(1, len(path.candidates)))
    return replace(path, contenders=tuple(contenders), unspent=KEPT_IN_A_RACE)


def further_look(path: SearchPath, contender: Contender, size: int) -> Look:
    """Of the alpha that is left, it spends the share that its queries are new. So there is always some for another."""
    share = contender.alpha * path.unspent * (1 - contender.looks[-1].n / size)
    return Look(size, further_critical_value(contender.looks, size, share))


def with_more_queries(path: SearchPath, queries: Sequence[str]) -> SearchPath:
    """The same contenders, with one more look for the queries that were not there when the looks were planned."""
    if not queries:
        return path
    size = len(path.confirming) + len(queries)
    contenders = tuple(each._replace(looks=(*each.looks, further_look(path, each, size))) for each in path.contenders)
    unspent = path.unspent * len(path.confirming) / size
    return replace(path, confirming=(*path.confirming, *queries), contenders=contenders, unspent=unspent)
