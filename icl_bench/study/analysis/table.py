"""One cell's outcomes as a pandas table, and the per-query views that every statistic starts from."""

from collections.abc import Sequence
from functools import cached_property
from io import StringIO
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from icl_bench.grading.json_values import FieldResult
from icl_bench.llm.prices import Tokens
from icl_bench.store.outcomes import COLUMNS, Arm
from icl_bench.study.experiment import easy_from, hard_up_to
from icl_bench.study.result import StudyResult, Tallies

_TEXTS = ("experiment", "query", "demos", "outcome", "answer", "finish", "variant")


class Tally(NamedTuple):
    replies: int
    unreadable: int
    truncated: int
    filtered: int


class OutcomeTable:
    def __init__(self, result: StudyResult) -> None:
        self.info, self.missing_arms = result.info, result.missing_arms
        self.arms = [arm for arm in result.info.arms if arm in result.rows]
        self._tallies = {name: counted for name, counted in result.tallies.items() if Arm(name) in result.rows}
        numbers = [column for column in COLUMNS if column not in _TEXTS]
        self.frame = pd.read_csv(
            StringIO(result.csv()),
            dtype=dict.fromkeys(_TEXTS, object) | dict.fromkeys(numbers, float),  # the ids 007 and 7 stay apart
            keep_default_na=False,  # NA and None are answers
            na_values={column: [""] for column in numbers},
        )
        self.frame["right"] = (self.frame["outcome"].to_numpy() == "right").astype(float)
        # The file has each arm's outcomes in turn, one on each line.
        ends = accumulate((result.rows[arm].count("\n") for arm in self.arms), initial=0)
        self._spans = dict(zip(self.arms, pairwise(ends), strict=True))
        self._scores: dict[Arm, pd.Series] = {}

    def has(self, experiment: str, k: int | None = None) -> bool:
        return Arm(experiment, k) in self.arms

    def has_whole(self, *experiments: str) -> bool:
        """Whether each was run, and at all its demo counts."""
        begun, unfinished = ({arm.experiment for arm in arms} for arms in (self.arms, self.missing_arms))
        return all(name in begun and name not in unfinished for name in experiments)

    def counts(self, experiment: str) -> list[int]:
        """The values of k at which an experiment was run."""
        return sorted(k for name, k in self.arms if name == experiment and k is not None)

    def rows(self, experiment: str, k: int | None = None) -> pd.DataFrame:
        start, end = self._spans.get(Arm(experiment, k), (0, 0))
        return self.frame.iloc[start:end]

    def scores(self, experiment: str, k: int | None = None) -> pd.Series:
        """Each query's score, or its mean score where the experiment returns several for it."""
        if (arm := Arm(experiment, k)) not in self._scores:
            rows = self.rows(*arm)
            scores = pd.Series(rows["score"].to_numpy(), pd.Index(rows["query"], dtype=object))
            self._scores[arm] = scores if scores.index.is_unique else scores.groupby(level=0, sort=False).mean()
        return self._scores[arm]

    def grid(self, experiment: str, *, columns: str = "demos", values: str = "score") -> pd.DataFrame:
        """By query and by single demo (or by draw), for an experiment that asks each query N times."""
        rows = self.rows(experiment)
        grid = rows.pivot(index="query", columns=columns, values=values).rename(columns=int)
        return grid.reindex(index=pd.Index(rows["query"].unique(), dtype=object), columns=range(1, self.info.demos + 1))

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """1 where a demo is positive for a query, and otherwise 0."""
        return self.grid("matrix", values="right")

    @cached_property
    def positives(self) -> pd.Series:
        """Each query's number of positive demos."""
        return self.matrix.sum(axis="columns").astype(int)

    @cached_property
    def has_fractions(self) -> bool:
        """Whether any score lies between 0 and 1, so that a mean score is not the share of right replies."""
        return not self.frame["score"].equals(self.frame["right"])

    @cached_property
    def single_scores(self) -> pd.DataFrame:
        """Each query's score with each single demo."""
        return self.grid("matrix") if self.has_fractions else self.matrix

    @cached_property
    def one_expected(self) -> pd.Series:
        return self.single_scores.mean(axis="columns")

    @cached_property
    def one_positive(self) -> pd.Series:
        return self.single_scores.max(axis="columns")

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
        return tokens_of(self.rows(experiment, k))

    def tally(self, experiment: str, k: int | None = None) -> Tally:
        return _tally(self.rows(experiment, k))

    @cached_property
    def cut_off_arms(self) -> list[Arm]:
        """Those in which most replies ended at the token cap, so that their score says little about their demos."""
        return [arm for arm in self.arms if (tally := self.tally(*arm)).truncated > tally.replies / 2]

    def mean_tokens(self, column: str) -> float:
        """Per call, where a reply with no count has none."""
        return float(self._distinct[column].fillna(0).mean())

    def fields(self, experiment: str) -> Sequence[FieldResult]:
        """Empty but under the `json` scorer."""
        return self._tallies.get(experiment, Tallies()).fields

    def label_replies(self) -> tuple[int, int]:
        """How many replies to one demo or to all were more than a bare label, and how many gave a label."""
        tallies = self._tallies.values()
        return sum(one.not_bare for one in tallies), sum(one.labels_read for one in tallies)

    @cached_property
    def total(self) -> Tally:
        """Over the distinct trials of all experiments."""
        return _tally(self._distinct)

    @cached_property
    def _distinct(self) -> pd.DataFrame:
        return self.frame.drop_duplicates(["query", "demos", "retest", "draw"])


def tokens_of(rows: pd.DataFrame) -> Tokens | None:
    """Means per call, or None where the server reported no usage."""
    columns = ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens")
    prompt, completion, cached, written = (rows[column].to_numpy() for column in columns)
    if not (counted := np.count_nonzero(prompt > 0)) or np.isnan(completion).all():
        return None
    means = np.nanmean(prompt), np.nanmean(completion), np.nansum(cached) / counted, np.nansum(written) / counted
    return Tokens(*map(float, means))


def _tally(rows: pd.DataFrame) -> Tally:
    outcomes = rows["outcome"].to_numpy()
    unreadable, truncated = (int((outcomes == name).sum()) for name in ("unreadable", "truncated"))
    return Tally(len(rows), unreadable, truncated, int((rows["finish"].to_numpy() == "content_filter").sum()))
