"""Scores -> the figure that a search decides on: the mean score, or the F1 score of one label or of all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from icl_bench.core import Answers, BenchError, Outcome
from icl_bench.grading.names import comparable
from icl_bench.stats import Floats

MACRO_F1, F1_OF = "macro-f1", "f1:"


@dataclass(frozen=True)
class MeanScore:
    """A metric is a function of summed tallies, so that rows can be weighed, left out and resampled."""

    title = "accuracy"

    def tallies(self, outcomes: Sequence[Outcome]) -> Floats:
        return np.array([(outcome.score.value, 1.0) for outcome in outcomes]).reshape(-1, 2)

    def of(self, totals: Floats) -> Floats:
        return totals[..., 0] / np.maximum(totals[..., 1], 1e-9)

    def step(self, totals: Floats) -> float:
        """About how far one more wrong answer moves it."""
        return 1 / float(totals[1])

    def worth(self, outcomes: Sequence[Outcome]) -> Floats:
        """A score for each outcome, whose mean moves about as the metric does."""
        return self.tallies(outcomes)[:, 0]


@dataclass(frozen=True)
class F1:
    """The mean F1 score of some labels. Each has three tallies: found, missed, and given wrongly."""

    title: str
    labels: tuple[str, ...]
    golds: Mapping[str, str]  # by query

    def tallies(self, outcomes: Sequence[Outcome]) -> Floats:
        places, tallies = (
            {label: n for n, label in enumerate(self.labels)},
            np.zeros((len(outcomes), 3, len(self.labels))),
        )
        for tally, outcome in zip(tallies, outcomes, strict=True):
            gold = self.golds[outcome.trial.query]
            if gold in places:
                tally[0 if outcome.right else 1, places[gold]] = 1
            if not outcome.right and outcome.answer in places and outcome.answer != gold:
                tally[2, places[outcome.answer]] = 1
        return tallies.reshape(len(outcomes), 3 * len(self.labels))

    def of(self, totals: Floats) -> Floats:
        found, missed, wrongly = np.split(totals, 3, axis=-1)
        is_asked = found + missed > 1e-9  # a label that no row of the sample has is left out of the mean
        scores = 2 * found / np.maximum(2 * found + missed + wrongly, 1e-9)
        return np.asarray(scores.sum(axis=-1) / np.maximum(is_asked.sum(axis=-1), 1))

    def step(self, totals: Floats) -> float:
        found, missed, _ = np.split(totals, 3)
        return float(np.sqrt(np.mean(np.maximum(found + missed, 1) ** -2))) / len(self.labels)

    def worth(self, outcomes: Sequence[Outcome]) -> Floats:
        golds = list(self.golds.values())
        shares = np.array([max(1, golds.count(label)) for label in self.labels]) / len(golds)
        _, missed, wrongly = np.split(self.tallies(outcomes), 3, axis=-1)
        return np.asarray(1 - ((missed + wrongly) / (2 * shares)).mean(axis=-1))

    def slips(self) -> tuple[Floats, Floats]:
        """The tallies of a right answer and of a wrong one, for each way in which a label can be got wrong."""
        found, missed, wrongly = np.split(np.eye(3 * len(self.labels)), 3)
        return np.vstack([found, 0 * found]), np.vstack([missed, wrongly])


Metric = MeanScore | F1


def metric_of(name: str, golds: Mapping[str, str]) -> Metric:
    """`name` is as `settled_name` gives it."""
    if name == MACRO_F1:
        return F1("macro-F1", tuple(sorted(set(golds.values()))), golds)
    label = name.removeprefix(F1_OF)
    return F1(f"F1 of {label}", (label,), golds) if name else MeanScore()


def settled_name(name: str | None, answers: Answers) -> str:
    """With the label as the task spells it. The mean score has the empty name."""
    if name in (None, "mean"):
        return ""
    if answers.kind not in ("label", "yesno") or answers.scorer == "set":
        raise BenchError(
            f"--icl-metric {name} needs one class for each row, but the kind is {answers.kind} and the scorer "
            f"{answers.scorer}. Set --icl-kind label, or leave the metric out."
        )
    if name == MACRO_F1:
        return name
    spellings = _spellings(answers)
    given = str(name).removeprefix(F1_OF).strip()
    alike = (label for spelled, label in spellings if comparable(spelled) == comparable(given))
    if (label := dict(spellings).get(given) or next(alike, None)) is None:
        labels = ", ".join(answers.labels or answers.yes_no)
        raise BenchError(f"--icl-metric {name} names no label. Choose from: {labels:.300}.")
    return F1_OF + label


def _spellings(answers: Answers) -> Iterable[tuple[str, str]]:
    if answers.kind == "yesno":
        return [*zip(answers.yes_no, ("yes", "no"), strict=True), ("yes", "yes"), ("no", "no")]
    return [(label, label) for label in answers.labels]
