"""`icl_bench.tune` and `icl_bench.load`."""

import sys
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from icl_bench.api import NEW_STUDY, StudyFolder, find_study
from icl_bench.core import BenchError, unknown_name
from icl_bench.runner.options import DECLARED, NOT_FOR_TUNING
from icl_bench.store.runs import folder_name
from icl_bench.tuning.result import Result
from icl_bench.tuning.saving import saved
from icl_bench.tuning.session import Tuning
from icl_bench.tuning.shipping import ResultNames

Rows = pd.DataFrame | str | PathLike[str]


def tune(
    queries: Rows,
    demos: Rows | None = None,
    pool: Rows | None = None,
    *,
    model: str,
    base_url: str | None = None,
    study: str | PathLike[str] | None = None,
    name: str = "queries",
    **flags: Any,
) -> Result:
    """Search for the prompt to ship, as `icl-bench tune --yes` does. It does not ask, so give `budget` or `max_calls`.

    Rows are DataFrames or paths. A DataFrame is saved in the study's data folder, and `name` then names the task.
    `flags` are the other options of `icl-bench tune`, as in `margin=3` or `scorer="json"`; `prompt` may be a list of
    messages. Bad input raises `icl_bench.BenchError`. Replies that are already recorded in `study` are used again.
    """
    valid = [option for option in DECLARED if option not in NOT_FOR_TUNING]
    for flag in flags.keys() - valid:
        raise unknown_name("argument", flag, valid)
    if folder_name(name) != name:
        raise BenchError(f"A task cannot be called {name!r}, since it names a file. Give a plain word as `name`.")
    folder = Path(study or find_study(Path.cwd()) or NEW_STUDY).expanduser().resolve()
    given = {"queries": queries, "demos": demos, "pool": pool, "model": model, "base_url": base_url, **flags}
    given = {option: value for option, value in given.items() if value is not None}
    with saved(given, folder / "data", name) as options:
        tuning = Tuning(options.pop("queries"), folder, options)
    print(tuning.preview(), file=sys.stderr)
    for line in tuning.run():
        print(line, file=sys.stderr)
    return tuning.result()


def load(
    study: str | PathLike[str] = ".",
    dataset: str | None = None,
    model: str | None = None,
    strategy: str | None = None,
    *,
    embedding_url: str | None = None,
) -> Result:
    """The results of a recorded study, or those with the given names. Nothing is sent or written.

    Only `messages` for a pick that retrieves by embedding calls an endpoint: `embedding_url`, or else the model's.
    """
    flags = {"embedding_url": embedding_url} if embedding_url else {}
    return Result(StudyFolder.open(Path(study).expanduser().resolve(), **flags), ResultNames(model, dataset, strategy))
