"""One cell's outcomes as a pandas table, and the per-query views that every statistic starts from."""

from functools import cached_property
from io import StringIO
from typing import NamedTuple

import pandas as pd

from icl_bench.experiments import Part, easy_from, hard_up_to
from icl_bench.study.results import COLUMNS, CellResult

_TEXTS = ("experiment", "query", "demos", "outcome", "answer", "finish")


class Tokens(NamedTuple):
    """Means per call."""

    prompt: float
    completion: float


class Tally(NamedTuple):
    replies: int
    unreadable: int
    truncated: int
    filtered: int


class Table:
    def __init__(self, result: CellResult) -> None:
        self.info, self.missing_parts = result.info, result.missing_parts
        self.frame = pd.read_csv(
            StringIO(",".join(COLUMNS) + "\n" + "".join(result.parts.values())),
            # Read straight into a category, the ids 007 and 7 can become one number.
            dtype={column: "str" if column in _TEXTS else "float64" for column in COLUMNS},
            keep_default_na=False,  # NA and None are answers
            na_values={column: [""] for column in COLUMNS if column not in _TEXTS},
        ).astype(dict.fromkeys(_TEXTS, "category"))
        self.frame["right"] = (self.frame["outcome"] == "right").astype(float)
        self._rows, start = {}, 0
        for part, rows in result.parts.items():
            self._rows[part] = self.frame.iloc[start : (start := start + rows.count("\n"))]
        self._scores: dict[Part, pd.Series] = {}

    def has(self, experiment: str, k: int | None = None) -> bool:
        return Part(experiment, k) in self._rows

    def counts(self, experiment: str) -> list[int]:
        """The values of k at which an experiment was run."""
        return sorted(k for name, k in self._rows if name == experiment and k is not None)

    def rows(self, experiment: str, k: int | None = None) -> pd.DataFrame:
        return self._rows[Part(experiment, k)]

    def scores(self, experiment: str, k: int | None = None) -> pd.Series:
        """1 or 0 by query, for an experiment that asks each query once."""
        if (part := Part(experiment, k)) not in self._scores:
            rows = self._rows[part]
            self._scores[part] = pd.Series(rows["right"].to_numpy(), pd.Index(rows["query"], dtype=object))
        return self._scores[part]

    def grid(self, experiment: str) -> pd.DataFrame:
        """1 or 0 by query and demo (or draw), for an experiment that asks each query N times in a row."""
        rows, n = self.rows(experiment), self.info.demos
        queries = pd.Index(rows["query"].iloc[::n], dtype=object)
        return pd.DataFrame(rows["right"].to_numpy().reshape(-1, n), queries, range(1, n + 1))

    @cached_property
    def matrix(self) -> pd.DataFrame:
        return self.grid("matrix")

    @cached_property
    def positives(self) -> pd.Series:
        """Each query's number of positive demos."""
        return self.matrix.sum(axis="columns").astype(int)

    @cached_property
    def one_expected(self) -> pd.Series:
        return self.positives / self.info.demos

    @cached_property
    def one_positive(self) -> pd.Series:
        return (self.positives > 0).astype(float)

    @cached_property
    def easy(self) -> pd.Series:
        return self.positives >= easy_from(self.info.demos)

    @cached_property
    def hard(self) -> pd.Series:
        return self.positives <= hard_up_to(self.info.demos)

    def retest_of_singles(self, *, positive: bool) -> pd.Series:
        """Each query's retest accuracy with those single demos that were positive, or negative, at first."""
        return self.grid("retest_matrix").where(self.matrix == positive).mean(axis="columns")

    def tokens(self, experiment: str, k: int | None = None) -> Tokens | None:
        """None where the server reported no usage."""
        rows = self.rows(experiment, k)
        prompt, completion = rows["prompt_tokens"].mean(), rows["completion_tokens"].mean()
        return None if pd.isna(prompt) or pd.isna(completion) else Tokens(prompt, completion)

    def tally(self, experiment: str, k: int | None = None) -> Tally:
        return _tally(self.rows(experiment, k))

    @cached_property
    def total(self) -> Tally:
        """Over the distinct trials of all experiments."""
        return _tally(self.frame.drop_duplicates(["query", "demos", "retest", "draw"]))


def _tally(rows: pd.DataFrame) -> Tally:
    outcomes = rows["outcome"].array
    unreadable, truncated = (int((outcomes == name).sum()) for name in ("unreadable", "truncated"))
    return Tally(len(rows), unreadable, truncated, int((rows["finish"].array == "content_filter").sum()))
