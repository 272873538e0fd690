"""Outcomes as rows of CSV. They travel between processes in this form too, which is compact and quick to read."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, cast

from icl_bench.core import Outcome, Reply, Score, Status, Trial
from icl_bench.experiments.experiment import SEARCH, Arm
from icl_bench.store import format_1
from icl_bench.store.csv_files import csv_lines, plain_text, safe_field

_COLUMNS = (
    *("experiment", "k", "query", "demos", "retest", "draw", "outcome", "answer", "finish"),
    *("prompt_tokens", "cached_tokens", "completion_tokens"),
)
# These come last, and a file has them only if a reply had such tokens.
_RARE_COLUMNS = ("reasoning_tokens", "cache_write_tokens")
_NO_RARE_COUNTS = "," * len(_RARE_COLUMNS) + "\n"
LONGEST_ANSWER = 200  # the cassette has the rest


class StoredOutcome(NamedTuple):
    arm: Arm
    trial: Trial
    status: Status
    answer: str
    score: float


def columns_for(grading: str) -> tuple[str, ...]:
    """Where a reply is either right or not, its outcome says what it scored."""
    return (*_COLUMNS, *_RARE_COLUMNS) if grading == format_1.GRADING else (*_COLUMNS, "score", *_RARE_COLUMNS)


def _listed(demos: Sequence[int]) -> str:
    return " ".join(map(str, demos))


def _with_ranges(demos: Sequence[int]) -> str:
    """Consecutive numbers become 1..24, which unlike 1-24 no spreadsheet takes for a date."""
    groups = groupby(enumerate(demos), key=lambda placed: placed[1] - placed[0])
    runs = ([demo for _, demo in group] for _, group in groups)
    return " ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else _listed(run) for run in runs)


def _read_demos(field: str) -> tuple[int, ...]:
    runs = (part.split("..") for part in field.split())
    return tuple(demo for ends in runs for demo in range(int(ends[0]), int(ends[-1]) + 1))


def write_rows(arm: Arm, outcomes: Iterable[Outcome], columns: Sequence[str]) -> str:
    has_score = "score" in columns
    write_demos = _with_ranges if arm == SEARCH else _listed  # a study's rows keep their released form
    return csv_lines(
        (
            arm.experiment,
            arm.k,
            safe_field(trial.query),
            write_demos(trial.demos),
            int(trial.retest),
            trial.draw,
            score.status,
            score.answer and safe_field(score.answer[:LONGEST_ANSWER]),
            safe_field(reply.finish),
            reply.prompt_tokens or None,
            reply.cached_tokens,
            reply.completion_tokens,
            *([round(score.value, 6)] if has_score else []),
            reply.reasoning_tokens or None,
            reply.cache_write_tokens or None,
        )
        for trial, reply, score in outcomes
    )


def read_rows(arm: Arm, rows: str, columns: Sequence[str]) -> Iterator[StoredOutcome]:
    for trial, _, score in read_outcomes(rows, columns):
        yield StoredOutcome(arm, trial, score.status, score.answer or "", score.value)


def read_outcomes(rows: str, columns: Sequence[str]) -> Iterator[Outcome]:
    """Each reply has its counts and no text, and an answer may be shortened."""
    for row in csv.DictReader(rows.splitlines(), columns):
        demos = _read_demos(row["demos"])
        trial = Trial(plain_text(row["query"]), demos, retest=row["retest"] == "1", draw=int(row["draw"]))
        counts = {name: int(row[name]) if row[name] else None for name in columns if name.endswith("_tokens")}
        value = float(row.get("score", row["outcome"] == "right"))
        score = Score(value, plain_text(row["answer"]) or None, cast(Status, row["outcome"]))
        yield Outcome(trial, Reply("", plain_text(row["finish"]), **counts), score)


def table_of(columns: Sequence[str], rows: str) -> str:
    """The text of a file."""
    if rows.count(_NO_RARE_COUNTS) == rows.count("\n"):
        columns, rows = columns[: -len(_RARE_COLUMNS)], rows.replace(_NO_RARE_COUNTS, "\n")
    return ",".join(columns) + "\n" + rows


def rows_by_arm(table: str) -> dict[Arm, str]:
    """The rows in the text of a file."""
    header, _, body = table.partition("\n")
    if not header.endswith(_RARE_COLUMNS[-1]):
        body = body.replace("\n", _NO_RARE_COUNTS)
    grouped: dict[tuple[str, str], list[str]] = {}
    for line in body.splitlines(keepends=True):
        experiment, k, _ = line.split(",", 2)  # neither is ever quoted
        grouped.setdefault((experiment, k), []).append(line)
    return {Arm(experiment, int(k) if k else None): "".join(rows) for (experiment, k), rows in grouped.items()}
