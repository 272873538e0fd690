"""Results on disk: reports/<run>/outcomes/<dataset>/<strategy>.csv, and a .json that describes them."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from icl_bench.core import BenchError
from icl_bench.experiments.experiment import Arm
from icl_bench.store.outcomes import rows_by_arm
from icl_bench.store.results import CellInfo, CellKey, CellResult
from icl_bench.store.runs import folder_name, folder_names

T = TypeVar("T")
FORMAT = 2
_FIELDS_OF_FORMAT_2 = {"arms", "grading", "pass_score", "outdated"}


def report_folder_name(reports: Path, run: str) -> str:
    """The folder of a run's reports, on whichever system they were first written."""
    here, other = folder_name(run), folder_names(run)[1]
    if other != here and not (reports / here).exists():
        stored = min((reports / other).glob("*/*/*.json"), default=None)
        if stored and json.loads(stored.read_bytes())["cell"]["settings"]["name"] == run:
            return other
    return here


def description_path(reports: Path, key: CellKey) -> Path:
    """From the reports folder."""
    return Path(report_folder_name(reports, key.run), "outcomes", key.dataset, f"{key.strategy}.json")


def digest_of(table: str) -> str:
    return sha256(table.encode()).hexdigest()[:16]


def files_of(reports: Path, result: CellResult) -> dict[Path, str]:
    table, cell = result.csv(), result.info.to_json()
    description = {
        "format": FORMAT if _FIELDS_OF_FORMAT_2 & cell.keys() else 1,
        "cell": cell,
        "rows": {str(arm): rows.count("\n") for arm, rows in result.rows.items()},
        "digest": digest_of(table),
    }
    if tallies := {str(arm): counted for arm, counted in result.tallies.items() if arm in result.rows}:
        description["tallies"] = tallies
    path = description_path(reports, result.info.key)
    return {path.with_suffix(".csv"): table, path: json.dumps(description, indent=1, sort_keys=True) + "\n"}


def read_described(path: Path, build: Callable[[dict[str, Any], dict[Arm, str]], T]) -> T:
    """What `build` makes of a description and of the rows beside it, if both are whole."""
    try:
        description = json.loads(path.read_bytes())
        if description["format"] > FORMAT:
            raise BenchError(f"{path} was written by a later icl-bench. Upgrade to read it.")
        table = path.with_suffix(".csv").read_text("utf-8")
        if digest_of(table) != description["digest"]:
            raise ValueError
        return build(description, rows_by_arm(table))
    except (OSError, ValueError, KeyError, TypeError):
        raise BenchError(
            f"{path} or the .csv beside it is damaged. Delete both, and replay with `pytest benchmarks`."
        ) from None


def read_result(path: Path) -> CellResult:
    return read_described(path, _cell_result)


def _cell_result(description: dict[str, Any], rows: dict[Arm, str]) -> CellResult:
    # An arm can be complete with no rows, as a curve is when no query is easy.
    complete = map(Arm.parse, description["rows"])
    tallies = {Arm.parse(arm): counted for arm, counted in description.get("tallies", {}).items()}
    return CellResult(CellInfo.from_json(description["cell"]), {arm: rows.get(arm, "") for arm in complete}, tallies)


def stored_paths(reports: Path) -> list[Path]:
    return sorted(reports.glob("*/outcomes/*/*.json"))


def read_run(folder: Path) -> list[CellResult]:
    """The cells of one run's report folder."""
    return [read_result(path) for path in sorted(folder.glob("outcomes/*/*.json"))]
