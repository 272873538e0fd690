"""All that is known of older formats. What they stored is brought up to date as it is read, and never rewritten.

Format 1 had cassettes, settings and outcomes. Format 2 added scores, searches and embeddings, but still numbered its
settings and search paths 1, and wrote outcomes as format 1 where it could. Up to format 3, a search
never showed a query as a demo. Cassette lines have only gained optional fields.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_bench.core import BenchError
from icl_bench.llm.cassette import Cassette
from icl_bench.store import FORMAT
from icl_bench.store.outcomes import COLUMNS, HEADER, Arm, csv_lines
from icl_bench.tasks import FIRST_WORDING, SECOND_WORDING, WORDING, TaskFiles

if TYPE_CHECKING:
    from icl_bench.store.runs import Entry, Run

Stored = dict[str, Any]

_EXPERIMENTS = {
    "study": [
        *("matrix", "all_demos", "one_random", "one_positive", "random_k", "add_positive", "add_negative"),
        *("best_fixed", "bm25", "neighbours", "majority_vote"),
    ],
    "advice": ["chosen_k"],
    "controls": ["retest_matrix", "retest_add_positive", "retest_add_negative", "pass_at"],
}


def _format_of(stored: Stored, what: object) -> int:
    if (number := stored.get("format", 1)) > FORMAT:
        raise BenchError(f"{what} was written by a later icl-bench. Upgrade to read it.")
    return int(number)


def settings_line(line: Stored, file: Path) -> Stored:
    if _format_of(line, file) < 4 and line.get("search") and line.get("drawn"):
        line = line | {"sets_rows_aside": True}
    if _format_of(line, file) >= 3 or "dataset" not in line:
        return line
    line = line | {"prices": _prices(line.get("prices"))}
    if not line.get("search"):
        groups = {"study": True, "advice": line.get("controls") or line.get("task"), "controls": line.get("controls")}
        line.setdefault("experiments", [name for group in groups if groups[group] for name in _EXPERIMENTS[group]])
    if line.get("task") and "wording" not in line:
        line |= {"wording": FIRST_WORDING, "old_grades": True}
    return line


def search_path(stored: Stored, file: Path) -> Stored:
    if (number := _format_of(stored, file)) < 3:
        stored = {**stored["path"], "unanswerable": stored["unanswerable"]}
    return stored if number >= 4 else _path_before_4(stored)


def picks(stored: Stored, file: Path) -> Stored:
    _format_of(stored, file)
    return stored


def _path_before_4(path: Stored) -> Stored:
    """It kept a tenth of its error for added queries, and each addition spent half of what was left."""
    return path | {"uses_every_row": False, "matching": "words", "unspent": 0.1 / 2 ** path.get("extensions", 0)}


def description(stored: Stored, file: Path) -> Stored:
    """The .json beside a table of outcomes."""
    if _format_of(stored, file) < 4 and "path" in stored:
        stored = stored | {"path": _path_before_4(stored["path"])}
    if _format_of(stored, file) >= 3:
        return stored
    info = {"grading": "exact", "pass_score": 0.5, **stored["cell"], "prices": _prices(stored["cell"]["prices"])}
    info["arms"] = list(map(_arm, info["arms"])) if "arms" in info else _arms(info["groups"], info["demos"])
    return stored | {"info": info, "rows": list(map(_arm, stored.get("rows", ["search"])))}


def table(text: str) -> str:
    """Outcomes. Columns were left out where they were implied or empty, and a search wrote demos as 1..24."""
    if text.startswith(HEADER):
        return text
    rows = list(csv.DictReader(text.splitlines()))
    for row in rows:
        runs = (part.split("..") for part in row["demos"].split())
        row["demos"] = " ".join(str(demo) for ends in runs for demo in range(int(ends[0]), int(ends[-1]) + 1))
        row.setdefault("score", str(float(row["outcome"] == "right")))
    return HEADER + csv_lines(map(row.get, COLUMNS) for row in rows)


def _prices(stored: list[float] | Stored | None) -> Stored | None:
    return dict(zip(("prompt", "cached", "completion"), stored, strict=True)) if isinstance(stored, list) else stored


def _arm(text: str) -> Arm:
    experiment, _, k = text.partition(" at ")
    return Arm(experiment, int(k) if k else None)


def _arms(groups: list[str], demos: int) -> list[Arm]:
    """Those that a cell of format 1 was meant to hold."""
    doublings, easy = [2**power for power in range((demos - 1).bit_length())], ceil(3 * demos / 4)
    counts: dict[str, Iterable[int | None]] = {
        "random_k": [0, *doublings, demos],
        "chosen_k": doublings,
        "add_positive": range(1, easy + 1),
        "add_negative": range(1, min(easy, demos - ceil(demos / 8)) + 1),
    }
    names = [name for group in groups for name in _EXPERIMENTS[group]]
    return [Arm(name, k) for name in names for k in counts.get(name.removeprefix("retest_"), [None])]


def unlisted_cassettes(run: "Run") -> list[tuple[str, str]]:
    """Those of recordings that stopped under format 1, which wrote a line only for a finished one."""
    return [key for key in run.cassettes() if all(line.key != key for line in run.lines)]


def wording_of(run: "Run", dataset: str) -> int:
    """The wording under which a run began a user's task, and which its study keeps."""
    if first := next((line for line in run.lines if line.dataset == dataset), None):
        return first.wording or FIRST_WORDING
    return FIRST_WORDING if any(name == dataset for name, _ in unlisted_cassettes(run)) else WORDING


def with_whole_request(search: "Entry", request: Mapping[str, Any]) -> "Entry":
    """Earlier wordings dropped a prompt file's fields. To go on so would measure a request that nobody sends."""
    return replace(search, wording=WORDING) if request.keys() - {"messages", "system", "answer"} else search


def wording_to_store(run: "Run", entry: "Entry") -> int:
    return max(wording_of(run, entry.dataset), (entry.search and entry.wording) or FIRST_WORDING)


def wording_to_read(run: "Run", files: TaskFiles, entry: "Entry") -> int:
    """Format 1 had neither the search nor prompt files, so those began under the second wording at the earliest."""
    return max(wording_to_store(run, entry), SECOND_WORDING if entry.search or files.prompt else FIRST_WORDING)


class RegradedError(BenchError):
    """An arm that format 1 recorded would now choose other demos. It is left out, and fails nothing."""

    def __init__(self, cell: str, experiment: str, record_command: str) -> None:
        super().__init__(
            f"{cell}: {experiment} is left out. The first release made this recording, and the demos that "
            f"today's grading calls positive lead to prompts that it lacks. To record them:\n  {record_command}"
        )


def was_finished_under_old_grades(run: "Run", entry: "Entry", experiment: str) -> bool:
    """Later rules correct some grades of format 1, so an experiment that goes by them can lack prompts."""
    lines = [line for line in run.begun if line.key == entry.key]
    if entry.grading or not all(line.old_grades for line in lines):
        return False
    return any(
        line.limit == entry.limit and line.controls >= entry.controls and experiment in line.experiments
        for line in lines
    )


def notes_on_unlisted(run: "Run") -> Iterator[str]:
    """Only their replies can be counted."""
    for key in unlisted_cassettes(run):
        replies = len(Cassette(run.cassette_path(*key)).replies)
        yield (
            f"{', '.join([run.settings.name, *key])}: the recording is unfinished. It has {replies:,} replies. "
            "The command that began it goes on from there."
        )
