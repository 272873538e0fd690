"""The stored outcomes: reports/<run>/outcomes/<dataset>/<strategy>.csv, and a .json that describes them."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from hashlib import sha256
from itertools import islice
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.experiments import Part
from icl_bench.study.results import COLUMNS, CellInfo, CellResult
from icl_bench.study.runs import folder_name

FORMAT = 1


def description_path(info: CellInfo) -> Path:
    """From the reports folder."""
    return Path(folder_name(info.settings.name), "outcomes", info.dataset, f"{info.strategy}.json")


def _digest(table: str) -> str:
    return sha256(table.encode()).hexdigest()[:16]


def files_of(result: CellResult) -> dict[Path, str]:
    parts = [part for part in result.expected_parts if part in result.parts]
    table = ",".join(COLUMNS) + "\n" + "".join(result.parts[part] for part in parts)
    description = {
        "format": FORMAT,
        "cell": asdict(result.info),
        "rows": {str(part): result.parts[part].count("\n") for part in parts},
        "digest": _digest(table),
    }
    path = description_path(result.info)
    return {path.with_suffix(".csv"): table, path: json.dumps(description, indent=1, sort_keys=True) + "\n"}


def read_cell(path: Path) -> CellResult:
    try:
        description = json.loads(path.read_bytes())
        if description["format"] > FORMAT:
            raise BenchError(f"{path} was written by a later icl-bench. Upgrade to read it.")
        table = path.with_suffix(".csv").read_text("utf-8")
        if _digest(table) != description["digest"]:
            raise ValueError
        result = CellResult(CellInfo.from_json(description["cell"]), {})
        lines, counts = iter(table.splitlines(keepends=True)[1:]), description["rows"]
        parts: dict[Part, str] = {
            part: "".join(islice(lines, counts[str(part)])) for part in result.expected_parts if str(part) in counts
        }
    except (OSError, ValueError, KeyError, TypeError):
        raise BenchError(
            f"{path} or the .csv beside it is damaged. Delete both, and replay with `pytest benchmarks`."
        ) from None
    return CellResult(result.info, parts)


def stored_paths(reports: Path) -> list[Path]:
    return sorted(reports.glob("*/outcomes/*/*.json"))


def by_run(results: Iterable[CellResult]) -> dict[str, list[CellResult]]:
    runs: dict[str, list[CellResult]] = {}
    for result in sorted(results, key=lambda result: result.info.key):
        runs.setdefault(result.info.settings.name, []).append(result)
    return runs


def read_run(folder: Path) -> list[CellResult]:
    """The cells of one run's report folder."""
    return [read_cell(path) for path in sorted(folder.glob("outcomes/*/*.json"))]
