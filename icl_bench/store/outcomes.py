"""Outcomes as rows of CSV. They travel between processes in this form too, which is compact and quick to read."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from icl_bench.core.trial import Outcome, Trial
from icl_bench.experiments.experiment import Arm
from icl_bench.store import format_1
from icl_bench.store.csv_files import csv_lines, plain_text, safe_field

_COLUMNS = (
    *("experiment", "k", "query", "demos", "retest", "draw", "outcome", "answer", "finish"),
    *("prompt_tokens", "cached_tokens", "completion_tokens"),
)
_LONGEST_ANSWER = 200  # the cassette has the rest


class StoredOutcome(NamedTuple):
    arm: Arm
    trial: Trial
    status: str
    answer: str
    score: float


def columns_for(grading: str) -> tuple[str, ...]:
    """Where a reply is either right or not, its outcome says what it scored."""
    return _COLUMNS if grading == format_1.GRADING else (*_COLUMNS, "score")


def write_rows(arm: Arm, outcomes: Iterable[Outcome], columns: Sequence[str]) -> str:
    return csv_lines(
        (
            arm.experiment,
            arm.k,
            safe_field(trial.query),
            " ".join(map(str, trial.demos)),
            int(trial.retest),
            trial.draw,
            score.status,
            score.answer and safe_field(score.answer[:_LONGEST_ANSWER]),
            safe_field(reply.finish),
            reply.prompt_tokens or None,
            reply.cached_tokens,
            reply.completion_tokens,
            round(score.value, 6),
        )[: len(columns)]
        for trial, reply, score in outcomes
    )


def read_rows(arm: Arm, rows: str, columns: Sequence[str]) -> Iterator[StoredOutcome]:
    for row in csv.DictReader(rows.splitlines(), columns):
        demos = tuple(map(int, row["demos"].split()))
        trial = Trial(plain_text(row["query"]), demos, retest=row["retest"] == "1", draw=int(row["draw"]))
        score = float(row.get("score", row["outcome"] == "right"))
        yield StoredOutcome(arm, trial, row["outcome"], plain_text(row["answer"]), score)


def rows_by_arm(lines: Iterable[str]) -> dict[Arm, str]:
    grouped: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        experiment, k, _ = line.split(",", 2)  # neither is ever quoted
        grouped.setdefault((experiment, k), []).append(line)
    return {Arm(experiment, int(k) if k else None): "".join(rows) for (experiment, k), rows in grouped.items()}
