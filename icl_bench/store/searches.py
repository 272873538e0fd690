"""A search's result on disk: reports/<run>/searches/<dataset>/<strategy>.csv, and a .json that describes it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from icl_bench.core import Outcome
from icl_bench.experiments.experiment import SEARCH
from icl_bench.experiments.search import Decision, Facts, SearchPath, decide
from icl_bench.grading.json_values import FieldResult
from icl_bench.store.outcomes import columns_for, read_outcomes, table_of
from icl_bench.store.result_files import FORMAT, digest_of, read_described, read_run, report_folder_name
from icl_bench.store.results import CellInfo, CellKey, CellResult


@dataclass(frozen=True)
class SearchResult:
    """All that the pages need. It holds the text of the user's own demos, and none of a published dataset."""

    info: CellInfo
    path: SearchPath
    facts: Facts
    rows: str  # in the form of store/outcomes.py
    notes: tuple[str, ...] = ()  # on the replay; the path has those on the recording
    # Under the json scorer, for "yours" and each pick. They are kept here, since a stored answer is cut short.
    fields: Mapping[str, list[FieldResult]] = field(default_factory=dict)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Without the text of the replies, which is in the cassette."""
        return list(read_outcomes(self.rows, columns_for(self.info.grading)))

    @cached_property
    def decisions(self) -> tuple[Decision, Decision]:
        return decide(self.path, self.facts, self.outcomes)

    def description(self) -> dict[str, Any]:
        return {
            "cell": self.info.to_json(),
            "path": self.path.to_json(),
            "facts": self.facts.to_json(),
            "notes": self.notes,
            **({"fields": self.fields} if self.fields else {}),
        }

    @classmethod
    def described_by(cls, description: dict[str, Any], rows: str) -> "SearchResult":
        return cls(
            info=CellInfo.from_json(description["cell"]),
            path=SearchPath.from_json(description["path"]),
            facts=Facts.from_json(description["facts"]),
            rows=rows,
            notes=tuple(description["notes"]),
            fields={name: [FieldResult(*one) for one in own] for name, own in description.get("fields", {}).items()},
        )


def search_description_path(reports: Path, key: CellKey) -> Path:
    """From the reports folder."""
    return Path(report_folder_name(reports, key.run), "searches", key.dataset, f"{key.strategy}.json")


def search_files(reports: Path, result: SearchResult) -> dict[Path, str]:
    table = table_of(columns_for(result.info.grading), result.rows)
    description = {"format": FORMAT, **result.description(), "digest": digest_of(table)}
    path = search_description_path(reports, result.info.key)
    return {path.with_suffix(".csv"): table, path: json.dumps(description, separators=(",", ":")) + "\n"}


def read_search(path: Path) -> SearchResult:
    return read_described(path, lambda description, rows: SearchResult.described_by(description, rows.get(SEARCH, "")))


def stored_search_paths(reports: Path) -> list[Path]:
    return sorted(reports.glob("*/searches/*/*.json"))


def read_all_of_run(folder: Path) -> list[CellResult | SearchResult]:
    """The study's cells and the searches in one run's report folder."""
    return [*read_run(folder), *map(read_search, sorted(folder.glob("searches/*/*.json")))]
