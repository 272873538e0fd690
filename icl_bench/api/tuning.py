"""`tune`: one search on one task, from the user's files to the decision."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from icl_bench.api.conclusion import rows_to_fill_in
from icl_bench.api.folder import NEW_STUDY, StudyFolder, find_study
from icl_bench.api.making import files_lacking, refuse_to_overwrite, saved, write_new_files
from icl_bench.api.reports import Reports
from icl_bench.api.result import Result
from icl_bench.api.stored import Names
from icl_bench.core import BenchError, unknown_name
from icl_bench.engine.options import DECLARED, NOT_FOR_TUNING, load_options
from icl_bench.engine.precedence import lacking_prices, model_url
from icl_bench.engine.scores import ScoreFunction
from icl_bench.llm.budget import above_default_cap
from icl_bench.store.runs import folder_name
from icl_bench.tasks import BUILT_IN

DEFAULT_BUDGET = 5.0
Rows = pd.DataFrame | str | PathLike[str]


def tune(
    queries: Rows,
    demos: Rows | None = None,
    pool: Rows | None = None,
    *,
    model: str | list[str] | None = None,
    base_url: str | None = None,
    study: str | PathLike[str] | None = None,
    name: str = "queries",
    **flags: Any,
) -> Result:
    """Search for the prompt to ship, as `icl-bench tune --yes` does. It cannot ask, so without `budget` it stops at $5.

    Rows are DataFrames or paths. A DataFrame is saved in the study's data folder, and `name` then names the task.
    `flags` are the other options of `icl-bench tune`, as in `margin=3` or `scorer="json"`; `prompt` may be a list of
    messages. Bad input raises `icl_bench.BenchError`. Replies that are already recorded in `study` are used again.
    It prints nothing but the progress of its calls.

    `scorer` may be a function that takes any of `dataset`, `question`, `gold`, `reply` and `answer` by name, and
    returns a bool, a number from 0 to 1, or None. Its scores are stored, so that replay does not need it.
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
    tuning.cap_by_default()
    return tuning.run()


class Tuning:
    """What the function and the command share. Nothing is sent or written before `run`."""

    def __init__(self, queries: str | Path, root: Path, flags: dict[str, Any]) -> None:
        refuse_to_overwrite(files_lacking(root))
        function = ScoreFunction(flags.pop("scorer")) if callable(flags.get("scorer")) else None
        declared = load_options(root, {}, Path.cwd()).tasks
        is_a_name = str(queries) in (*BUILT_IN, *declared) and not Path(queries).is_file()
        task: dict[str, Any] = {"dataset": str(queries)} if is_a_name else {"dataset": [], "queries": queries}
        options = load_options(root, flags | task | {"search": True, "record": True}, Path.cwd())
        if not options.model and not options.run:
            raise BenchError("Name the model with --model NAME.")
        if len(options.strategy) > 1:
            raise BenchError("One search is of one strategy: give --strategy once.")
        if function:
            options = replace(options, typed_grading={**options.typed_grading, "function": function.name})
        self.folder = StudyFolder(options)
        self.spec = self.folder.specs[-1]  # `cot`, if the demos have rationales and no strategy is named
        self.spec = replace(self.spec, function=function)
        self._wanted = {self.spec: self.spec.arms}
        self.plan = self.folder.plan(self._wanted)[self.spec]
        self.to_do: list[str] = []  # what the user must do after `run`

    def cap_by_default(self) -> None:
        options, plan = self.folder.options, self.plan
        if options.budget is not None or options.max_calls is not None or not plan.most.calls:
            return
        urls = {"judge": options.judge_url, "embedding": options.embedding_url}
        unpriced = {f"the {role}": urls[role] or model_url(options) for role in lacking_prices(self.spec.entry)}
        default = model_url(replace(options, model=()))
        unpriced |= {model.name: model.url or default for model in self.spec.models if not model.prices}
        if hosted := [name for name, url in unpriced.items() if url.startswith("https:")]:
            raise BenchError(
                f"No price is known for {hosted[0]}'s calls, so nothing would cap the bill. Give `max_calls`, or "
                "the prices."
            )
        if (whole := plan.spent.cost + plan.least.cost) > DEFAULT_BUDGET:
            raise above_default_cap(DEFAULT_BUDGET, f"The search will cost about ${whole:.2f}, which is above")
        self.folder.default_budget = DEFAULT_BUDGET

    def run(self) -> Result:
        write_new_files(files_lacking(self.folder.options.root))
        self.folder.record(self._wanted)
        search = self.folder.search(self.spec)
        if self.spec.function:
            self.spec.function.store(self.spec.run)
        stored = self.folder.without_flags()  # those of this search must not reach the folder's other results
        # The settings file can overrule those flags in a replay, and the reports must hold what a replay gives.
        if (spec := stored.spec_of(self.spec.key, search=True)).entry != self.spec.entry:
            search = stored.search(spec)
        reports = Reports.write(stored, [search])
        self.to_do = list(rows_to_fill_in(self.folder, search))
        return Result(stored, Names(*self.spec.key), reports, self.folder.on_picks)
