"""Which rows each request shows where the candidate alone does not say: the nearest ones, and spares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from icl_bench.search.path import Candidate, SearchPath, Source
from icl_bench.search.pool import Pool
from icl_bench.search.problem import Problem
from icl_bench.search.retrieval import Embed, Retrieve, retriever

_Wanted = dict[str, list[tuple[Sequence[str], int]]]  # query -> fixed rows, and how many others must follow them


class Showing:
    """No request shows its query's own row or group. What a path already shows stays."""

    def __init__(self, problem: Problem, path: SearchPath, embed: Embed | None) -> None:
        self._problem, self._embed, self._path = problem, embed, path
        self._indexes: dict[str, tuple[dict[str, int], Retrieve]] = {}  # by retrieval

    def completed(self, path: SearchPath) -> SearchPath:
        if path.uses_every_row:
            path = replace(path, spares=self._spares(path))
        retrieved = dict(path.retrieved)
        for retrieval, one in {one.retrieval: one for one in path.candidates if one.nearest}.items():
            if wanted := _lacking(path, retrieval):
                retrieved[retrieval] = {**retrieved.get(retrieval, {}), **self._nearest(path, one, wanted)}
        return replace(path, retrieved=retrieved)

    def with_todays_rows(self, path: SearchPath) -> SearchPath:
        """What ships retrieves the new rows too, so a test that is near one is redone. The choice stands."""
        problem, earlier, choosing = self._problem, set(path.rows), set(path.choosing)
        others = {
            retrieval: {query: rows for query, rows in nearest.items() if query in choosing}
            for retrieval, nearest in path.retrieved.items()
        }
        anew = self.completed(replace(path, retrieved=others)).retrieved
        retrieved = {retrieval: dict(nearest) for retrieval, nearest in path.retrieved.items()}
        for retrieval, nearest in retrieved.items():
            nearest |= {query: rows for query, rows in anew[retrieval].items() if not earlier.issuperset(rows)}
        return replace(
            path, retrieved=retrieved, rows=tuple(problem.rows), rows_digest=problem.pool.digest, finished=False
        )

    def _index_for(self, candidate: Candidate) -> tuple[dict[str, int], Retrieve]:
        """The place of each row that it retrieves among, and what finds the nearest places."""
        if candidate.retrieval not in self._indexes:
            names = names_for(self._problem.pool, self._path, candidate.source)
            retrieve = retriever(
                map(self._problem.rows.__getitem__, names), candidate.selector, self._embed, self._path.matching
            )
            self._indexes[candidate.retrieval] = {name: place for place, name in enumerate(names)}, retrieve
        return self._indexes[candidate.retrieval]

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

    def _nearest(self, path: SearchPath, like: Candidate, wanted: _Wanted) -> dict[str, tuple[str, ...]]:
        problem, known, (place_of, retrieve) = (
            self._problem,
            path.retrieved.get(like.retrieval, {}),
            self._index_for(like),
        )
        depth, names = max(len(fixed) + k for needs in wanted.values() for fixed, k in needs), list(place_of)
        left_out = [[place_of[row] for row in problem.pool.left_out(query) if row in place_of] for query in wanted]
        found = retrieve([problem.by_id[query] for query in wanted], depth, left_out)
        nearest = {}
        for (query, needs), places in zip(wanted.items(), found, strict=True):
            rows = list(dict.fromkeys([*known.get(query, ()), *(names[place] for place in places)]))
            needed = max(_depth_for(rows, fixed, k) for fixed, k in needs)
            nearest[query] = tuple(rows[: max(needed, len(known.get(query, ())))])
        return nearest


def names_for(pool: Pool, path: SearchPath, source: Source) -> list[str]:
    return pool.names_in(source) if path.uses_every_row else pool.names(with_queries=False)


def _lacking(path: SearchPath, retrieval: str) -> _Wanted:
    known, wanted = path.retrieved.get(retrieval, {}), _Wanted()
    for index, queries in path.asked():
        if (candidate := path.candidates[index]).retrieval == retrieval:
            for query in queries:
                fixed = path.fixed_for(index, query)
                if sum(row not in fixed for row in known.get(query, ())) < candidate.nearest:
                    wanted.setdefault(query, []).append((fixed, candidate.nearest))
    return wanted


def _depth_for(by_nearness: Iterable[str], fixed: Sequence[str], k: int) -> int:
    """How many of the nearest rows it takes to have k that are not among the fixed ones."""
    return max([depth for depth, row in enumerate(by_nearness, 1) if row not in fixed][:k], default=0)
