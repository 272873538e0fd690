"""Where one label is most of the rows, accuracy hides what happens to the others. This counts it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import comb
from typing import NamedTuple

_PLAIN, _VERY_PLAIN = 0.125, 0.05  # chances of such a loss by luck; the first is that of 3 rows lost and none gained
_LEAST_DROP = 0.05


class Recall(NamedTuple):
    """The rows of one rare label, or of all of them, under two prompts."""

    labels: tuple[str, ...]
    rows: int
    before: int  # how many of them the first prompt finds
    after: int
    lost: int  # here and in `gained`, a group of rows counts once
    gained: int

    @property
    def drop(self) -> float:
        return (self.before - self.after) / self.rows

    @property
    def chance_by_luck(self) -> float:
        """The sign test's."""
        changed = self.lost + self.gained
        return float(sum(comb(changed, gained) for gained in range(self.gained + 1)) / 2**changed)


def rare_labels(golds: Iterable[str]) -> list[str]:
    """If one label is most of the rows, those that have at most half as many. The commonest comes first."""
    counts = Counter(sorted(golds))
    most = max(counts.values(), default=0)
    return [label for label, rows in counts.most_common() if 2 * rows <= most] if 2 * most > counts.total() else []


def recalls(
    golds: Mapping[str, str], right: Mapping[str, tuple[bool, bool]], groups: Mapping[str, str]
) -> list[Recall]:
    """Each rare label's, after that of them all if there are several. `right` is by query, before and after."""
    queries = defaultdict(list)
    for query in right.keys() & golds.keys():
        queries[golds[query]].append(query)
    rare = [label for label in rare_labels(golds.values()) if label in queries]

    def recall(labels: Sequence[str]) -> Recall:
        own, changes = [query for label in labels for query in queries[label]], Counter[str]()
        for query in own:
            changes[groups.get(query, query)] += right[query][1] - right[query][0]
        before, after = (sum(right[query][side] for query in own) for side in (0, 1))
        lost, gained = sum(change < 0 for change in changes.values()), sum(change > 0 for change in changes.values())
        return Recall(tuple(labels), len(own), before, after, lost, gained)

    return [*([recall(rare)] if len(rare) > 1 else []), *(recall([label]) for label in rare)]


def plainly_lost(found: Sequence[Recall]) -> list[Recall]:
    """It asks less than a proof, since a rare label seldom has the rows for one."""
    # Among many rare labels one falls by luck, so a prompt that finds more of them in all needs a plainer loss.
    gains_in_all = bool(found) and found[0].drop < 0

    def is_lost(one: Recall) -> bool:
        if gains_in_all:
            return one.chance_by_luck <= _VERY_PLAIN
        return one.chance_by_luck <= _PLAIN or (one.lost - one.gained >= 2 and 2 * one.after <= one.before)

    return [one for one in found if one.drop > _LEAST_DROP and is_lost(one)]
