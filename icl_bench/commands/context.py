"""From a command's arguments to the study folder and the results that they name."""

from argparse import Namespace
from pathlib import Path

from icl_bench.api import StudyFolder, is_study
from icl_bench.core import BenchError, need_one
from icl_bench.runner.options import load_options
from icl_bench.store.results import CellResult


def open_study(arguments: Namespace) -> StudyFolder:
    given = {name: getattr(arguments, name, None) for name in ("reports", "cassettes", "embedding_url")}
    flags = {name: value for name, value in given.items() if value}
    if not arguments.study:
        return StudyFolder.open(Path.cwd(), **flags)
    if not is_study(arguments.study):
        raise BenchError(f"{arguments.study} is no study folder. Give one that `icl-bench tune` or `init` made.")
    return StudyFolder(load_options(arguments.study.resolve(), flags, Path.cwd()))


def results_of_one_task(study: StudyFolder, arguments: Namespace) -> list[CellResult]:
    """One model's results on one dataset, for each strategy."""
    results = study.stored_results(arguments.run, arguments.dataset, arguments.strategy)
    if not results:
        raise BenchError("Only a search is recorded for it, and this needs the study. Record without --icl-search.")
    need_one("dataset", "DATASET", (result.info.dataset for result in results))
    need_one("model", "--model", (result.info.settings.name for result in results))
    return results
