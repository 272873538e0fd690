"""Which rows each request shows where the candidate alone does not say: the nearest ones, and spares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from icl_bench.core import Selector
from icl_bench.search.path import SearchPath
from icl_bench.search.problem import Problem
from icl_bench.search.retrieval import Embed, retriever

_Wanted = dict[str, list[tuple[Sequence[str], int]]]  # query -> fixed rows, and how many others must follow them


class Showing:
    """No request shows its query's own row or group. What a path already shows stays."""

    def __init__(self, problem: Problem, path: SearchPath, embed: Embed | None) -> None:
        self._problem, self._names = problem, problem.pool.names(with_queries=path.uses_every_row)
        self._places = {name: place for place, name in enumerate(self._names)}
        rows = [problem.rows[name] for name in self._names]
        self._retriever = cache(partial(retriever, rows, embed=embed, matching=path.matching))  # by selector

    def completed(self, path: SearchPath) -> SearchPath:
        if path.uses_every_row:
            path = replace(path, spares=self._spares(path))
        retrieved = dict(path.retrieved)
        for selector in self._problem.selectors:
            if wanted := _lacking(path, selector):
                retrieved[selector] = {**retrieved.get(selector, {}), **self._nearest(path, selector, wanted)}
        return replace(path, retrieved=retrieved)

    def _spares(self, path: SearchPath) -> dict[str, dict[str, str]]:
        """A spare has the label of the row that it stands for, so that the labels shown give no hint."""
        pool, spares = self._problem.pool, {query: dict(rows) for query, rows in path.spares.items()}
        fixed = {row for candidate in path.candidates for row in candidate.rows}
        for index, queries in path.asked():
            rows = set(path.candidates[index].rows)
            for query in queries:
                for row in sorted(
                    rows.intersection(left_out := pool.left_out(query)).difference(spares.get(query, ()))
                ):
                    own = spares.setdefault(query, {})
                    spare = partial(pool.spare_for, row, same_answer=self._problem.has_classes)
                    own[row] = spare({*left_out, *own.values(), *fixed}) or spare({*left_out, *own.values(), *rows})
        return spares

    def _nearest(self, path: SearchPath, selector: Selector, wanted: _Wanted) -> dict[str, tuple[str, ...]]:
        problem, known = self._problem, path.retrieved.get(selector, {})
        depth = max(len(fixed) + k for needs in wanted.values() for fixed, k in needs)
        left_out = [
            [self._places[row] for row in problem.pool.left_out(query) if row in self._places] for query in wanted
        ]
        found = self._retriever(selector)([problem.by_id[query] for query in wanted], depth, left_out)
        nearest = {}
        for (query, needs), places in zip(wanted.items(), found, strict=True):
            rows = list(dict.fromkeys([*known.get(query, ()), *(self._names[place] for place in places)]))
            needed = max(_depth_for(rows, fixed, k) for fixed, k in needs)
            nearest[query] = tuple(rows[: max(needed, len(known.get(query, ())))])
        return nearest


def _lacking(path: SearchPath, selector: Selector) -> _Wanted:
    known, wanted = path.retrieved.get(selector, {}), _Wanted()
    for index, queries in path.asked():
        if (candidate := path.candidates[index]).selector == selector:
            for query in queries:
                fixed = path.fixed_for(index, query)
                if sum(row not in fixed for row in known.get(query, ())) < candidate.nearest:
                    wanted.setdefault(query, []).append((fixed, candidate.nearest))
    return wanted


def _depth_for(by_nearness: Iterable[str], fixed: Sequence[str], k: int) -> int:
    """How many of the nearest rows it takes to have k that are not among the fixed ones."""
    return max([depth for depth, row in enumerate(by_nearness, 1) if row not in fixed][:k], default=0)
