"""Outcomes as rows of CSV. They travel between processes in this form too, which is compact and quick to read."""

import csv
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any, NamedTuple, cast

from icl_bench.core import Outcome, Reply, Score, Status, Trial

COLUMNS = (
    *("experiment", "k", "query", "demos", "retest", "draw", "outcome", "answer", "finish"),
    *("prompt_tokens", "cached_tokens", "completion_tokens", "score", "reasoning_tokens", "cache_write_tokens"),
    "variant",
)
HEADER = ",".join(COLUMNS) + "\n"
LONGEST_ANSWER = 200  # the cassette has the rest


class Arm(NamedTuple):
    """An experiment at one demo count: what one test asks, and what a partial run replaces."""

    experiment: str
    k: int | None = None

    def __str__(self) -> str:
        return self.experiment if self.k is None else f"{self.experiment} at {self.k}"


SEARCH = Arm("search")  # the one arm of a search


def safe_field(text: str) -> str:
    """Text on one line, which no spreadsheet runs as a formula."""
    if text.isalnum():
        return text
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text)
    is_number = text.removeprefix("-").replace(".", "").isdigit()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) and not is_number else text


def plain_text(field: str) -> str:
    """The text that `safe_field` was given."""
    return field.removeprefix("'")


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """None becomes an empty field."""
    with StringIO() as text:
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()


def write_rows(arm: Arm, outcomes: Iterable[Outcome]) -> str:
    return csv_lines(
        (
            *arm,
            safe_field(trial.query),
            " ".join(map(str, trial.demos)),
            int(trial.retest),
            trial.draw,
            score.status,
            score.answer and safe_field(score.answer[:LONGEST_ANSWER]),
            safe_field(reply.finish),
            reply.prompt_tokens or None,
            reply.cached_tokens,
            reply.completion_tokens,
            round(score.value, 6),
            reply.reasoning_tokens or None,
            reply.cache_write_tokens or None,
            trial.variant and safe_field(trial.variant),
        )
        for trial, reply, score in outcomes
    )


def read_rows(rows: str) -> Iterator[Outcome]:
    """Each reply has its counts and no text, and an answer may be shortened."""
    for row in csv.DictReader(rows.splitlines(), COLUMNS):
        query, demos = plain_text(row["query"]), tuple(map(int, row["demos"].split()))
        trial = Trial(query, demos, row["retest"] == "1", int(row["draw"]), plain_text(row["variant"]))
        counts: dict[str, Any] = {
            name: int(row[name]) if row[name] else None for name in COLUMNS if name.endswith("_tokens")
        }
        score = Score(float(row["score"]), plain_text(row["answer"]) or None, cast(Status, row["outcome"]))
        yield Outcome(trial, Reply("", plain_text(row["finish"]), **counts), score)


def rows_by_arm(table: str) -> dict[Arm, str]:
    """The rows in the text of a file."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for line in table.splitlines(keepends=True)[1:]:
        experiment, k, _ = line.split(",", 2)  # neither is ever quoted
        grouped.setdefault((experiment, k), []).append(line)
    return {Arm(experiment, int(k) if k else None): "".join(rows) for (experiment, k), rows in grouped.items()}
