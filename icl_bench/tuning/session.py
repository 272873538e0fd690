"""One search on one task, from the preview to the decision."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from icl_bench.api import StudyFolder
from icl_bench.core import BenchError, Trial
from icl_bench.reporting.preview import preview_text
from icl_bench.runner.options import load_options
from icl_bench.tasks import BUILT_IN
from icl_bench.tuning.folder import files_lacking, refuse_to_overwrite, write_files
from icl_bench.tuning.result import Result
from icl_bench.tuning.shipping import ResultNames

_KEPT_FOR_THE_RESULT = ("cassettes", "reports", "base_url", "embedding_url")
_LINES_OF_A_FAILURE = 30


class Tuning:
    """Nothing is sent or written before `run`."""

    def __init__(self, queries: str | Path, folder: Path, flags: dict[str, Any]) -> None:
        refuse_to_overwrite(files_lacking(folder))
        declared = load_options(folder, {}, Path.cwd()).tasks
        is_a_name = str(queries) in (*BUILT_IN, *declared) and not Path(queries).is_file()
        task: dict[str, Any] = {"dataset": str(queries)} if is_a_name else {"dataset": [], "queries": queries}
        options = load_options(folder, flags | task | {"search": True, "record": True}, Path.cwd())
        if not options.model and not options.run:
            raise BenchError("Name the model with --model NAME.")
        if len(options.strategy) > 1:
            raise BenchError("One search is of one strategy: give --strategy once.")
        self.study = StudyFolder(options)
        self.spec = self.study.selection.searches[-1]  # `cot`, if the demos have rationales and no strategy is named
        self._wanted = {self.spec: self.spec.arms}
        self.plan = self.study.plan(self._wanted)[self.spec]

    @property
    def has_calls_to_make(self) -> bool:
        return bool(self.plan.most.calls)

    def preview(self) -> str:
        """How the files were read, today's prompt, and the cost."""
        cell = self.study.cell(self.spec)
        request = cell.request(Trial(next(iter(cell.sample.queries)), cell.sample.demos))
        return preview_text(self.study.reading_lines([self.spec]), request, self.spec, self.plan)

    def run(self) -> list[str]:
        """Record the search, and have its benchmark write the reports. Returns what the user must do next."""
        write_files(files_lacking(self.study.options.root))
        self.study.recording.record(self._wanted)
        search = self.study.replay_search(self.spec).result  # a fault is raised here, in its own words
        self._run_benchmark()
        return list(self.study.ask_for_labels([search]))

    def result(self) -> Result:
        """As a later `load` would give it, so that what is shown is what was stored."""
        options = self.study.options
        kept = {name: value for name in _KEPT_FOR_THE_RESULT if (value := getattr(options, name))}
        return Result(StudyFolder(load_options(options.root, kept, options.root)), ResultNames(*self.spec.key))

    def _run_benchmark(self) -> None:
        options, key = self.study.options, self.spec.key
        flags = {"run": key.run, "dataset": key.dataset, "strategy": key.strategy}
        folders = {"cassettes": options.cassettes, "reports": options.reports}
        command = [sys.executable, "-m", "pytest", "benchmarks", "-q", "--icl-search"]
        command += [f"--icl-{name}={value}" for name, value in (flags | folders).items()]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        done = subprocess.run(
            command, cwd=options.root, env=environment, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            ending = "\n".join((done.stdout + done.stderr).splitlines()[-_LINES_OF_A_FAILURE:])
            raise BenchError(f"Every reply is kept, but `pytest benchmarks` fails in {options.root}:\n{ending}")
