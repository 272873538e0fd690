"""The path that a search took, beside its cassette: cassettes/<run>/<dataset>/<strategy>.search.json."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.experiments.search import SearchPath

FORMAT = 1


@dataclass(frozen=True)
class SearchRecord:
    path: SearchPath
    unanswerable: Mapping[str, str]  # a request's digest -> why it has no reply: "overflow" or "content_filter"


def record_file(cassette: Path) -> Path:
    return cassette.with_suffix(".search.json")


def read_record(cassette: Path) -> SearchRecord | None:
    if not (file := record_file(cassette)).exists():
        return None
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise BenchError(f"{file} was recorded by a later icl-bench. Upgrade to read it.")
        return SearchRecord(SearchPath.from_json(stored["path"]), dict(stored["unanswerable"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BenchError(
            f"{file} is damaged. Restore it from version control, or delete it and record the search again, "
            "which reuses the replies."
        ) from None


def write_record(cassette: Path, record: SearchRecord) -> None:
    """In one step, so that a kill leaves the path before it."""
    file = record_file(cassette)
    stored = {
        "format": FORMAT,
        "path": record.path.to_json(),
        "unanswerable": dict(sorted(record.unanswerable.items())),
    }
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(stored, separators=(",", ":")) + "\n", newline="\n")
        draft.replace(file)
    except OSError as error:
        raise BenchError(
            f"Could not write {file}: {error.strerror}. Mend that; the same command then resumes."
        ) from None
