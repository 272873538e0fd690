"""From a command's arguments to the study folder and the results that they name."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from icl_bench.api import StudyFolder
from icl_bench.core.errors import BenchError
from icl_bench.store.results import CellResult


def open_study(arguments: Namespace) -> StudyFolder:
    folders = {name: value for name in ("reports", "cassettes") if (value := getattr(arguments, name, None))}
    return StudyFolder.open(Path.cwd(), **folders)


def need_one(what: str, how: str, names: Iterable[str]) -> None:
    if len(distinct := sorted(set(names))) > 1:
        raise BenchError(f"Choose one {what} with {how}: {', '.join(distinct)}.")


def results_of_one_task(study: StudyFolder, arguments: Namespace) -> list[CellResult]:
    """One model's results on one dataset, for each strategy."""
    results = study.stored_results(arguments.run, arguments.dataset, arguments.strategy)
    if not results:
        raise BenchError("Only a search is recorded for it, and this needs the study. Record without --icl-search.")
    need_one("dataset", "DATASET", (result.info.dataset for result in results))
    need_one("model", "--model", (result.info.settings.name for result in results))
    return results
