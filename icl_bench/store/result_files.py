"""Results on disk: reports/<run>/outcomes/<dataset>/<strategy>.csv, and a .json that describes them."""

import json
from hashlib import sha256
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.experiments.experiment import Arm
from icl_bench.store.outcomes import rows_by_arm
from icl_bench.store.results import CellInfo, CellKey, CellResult
from icl_bench.store.runs import folder_name

FORMAT = 2
_FIELDS_OF_FORMAT_2 = {"arms", "grading", "outdated"}


def description_path(key: CellKey) -> Path:
    """From the reports folder."""
    return Path(folder_name(key.run), "outcomes", key.dataset, f"{key.strategy}.json")


def _digest(table: str) -> str:
    return sha256(table.encode()).hexdigest()[:16]


def files_of(result: CellResult) -> dict[Path, str]:
    table, cell = result.csv(), result.info.to_json()
    description = {
        "format": FORMAT if _FIELDS_OF_FORMAT_2 & cell.keys() else 1,
        "cell": cell,
        "rows": {str(arm): rows.count("\n") for arm, rows in result.rows.items()},
        "digest": _digest(table),
    }
    path = description_path(result.info.key)
    return {path.with_suffix(".csv"): table, path: json.dumps(description, indent=1, sort_keys=True) + "\n"}


def read_result(path: Path) -> CellResult:
    try:
        description = json.loads(path.read_bytes())
        if description["format"] > FORMAT:
            raise BenchError(f"{path} was written by a later icl-bench. Upgrade to read it.")
        table = path.with_suffix(".csv").read_text("utf-8")
        if _digest(table) != description["digest"]:
            raise ValueError
        rows = rows_by_arm(table.splitlines(keepends=True)[1:])
        # An arm can be complete with no rows, as a curve is when no query is easy.
        complete = map(Arm.parse, description["rows"])
        return CellResult(CellInfo.from_json(description["cell"]), {arm: rows.get(arm, "") for arm in complete})
    except (OSError, ValueError, KeyError, TypeError):
        raise BenchError(
            f"{path} or the .csv beside it is damaged. Delete both, and replay with `pytest benchmarks`."
        ) from None


def stored_paths(reports: Path) -> list[Path]:
    return sorted(reports.glob("*/outcomes/*/*.json"))


def read_run(folder: Path) -> list[CellResult]:
    """The cells of one run's report folder."""
    return [read_result(path) for path in sorted(folder.glob("outcomes/*/*.json"))]
