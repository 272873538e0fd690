"""A study folder, driven through the runner in this process (quick) or through pytest in real ones."""

import csv
import os
import subprocess
import sys
from argparse import SUPPRESS, ArgumentParser
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from icl_bench.api.conclusion import conclude
from icl_bench.api.folder import StudyFolder
from icl_bench.cli import main
from icl_bench.engine.options import DECLARED, flag_of, how_to_parse
from tests.simulated.shortcuts import forked_pytest, undrawn_figures

PROJECT = Path(__file__).parents[2]
MODEL = "simulated"
_UNUSED_PLUGINS = ("cacheprovider", "hypothesispytest", "anyio")


def parse_flags(flags):
    parser = ArgumentParser()
    for name in DECLARED:
        parser.add_argument(flag_of(name), dest=name, default=SUPPRESS, **how_to_parse(name))
    return vars(parser.parse_args(list(map(str, flags))))


def run_benchmarks(folder):
    """What `pytest benchmarks` does, without the benchmarks' assertions. The first fault is raised."""
    if folder.options.record:
        folder.record({spec: spec.arms for spec in folder.specs})
    studies = [folder.study(spec).result(spec.arms) for spec in folder.studies]
    return conclude(folder, [*studies, *map(folder.search, folder.searches)])


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}
        self.draws = False  # figures take most of a small run's time; the explorer and `start` always draw them
        main(["init", str(folder)])
        (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")

    def _environment(self):
        return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | self.env

    def start(self, *command, **options):
        """Python, started afresh."""
        defaults = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, *map(str, command)], env=self._environment(), **defaults | options)

    def finish(self, process, ok):
        """The output. `ok` says whether the process must succeed or must fail."""
        output = process.communicate(timeout=900)[0]
        return self.checked(process.returncode, output, ok)

    def checked(self, status, output, ok):
        assert (status == 0) == ok, output
        assert "Traceback" not in output
        assert "INTERNALERROR" not in output
        return output

    def pytest_command(self, *flags):
        return ["-m", "pytest", "benchmarks", "-q", *(f"-pno:{name}" for name in _UNUSED_PLUGINS), *flags]

    def record_command(self, server, *flags, model=MODEL):
        return self.pytest_command("--icl-record", "--icl-model", model, "--icl-base-url", server.url, *flags)

    def pytest(self, *flags, ok=True):
        return self._fork(self.pytest_command(*flags), ok)

    def record(self, server, *flags, model=MODEL, ok=True):
        return self._fork(self.record_command(server, *flags, model=model), ok)

    def _fork(self, command, ok):
        arguments = list(map(str, command[2:]))
        return self.checked(*forked_pytest(arguments, self.folder, self._environment(), draws=self.draws), ok)

    def replay_here(self, *flags):
        """Run without pytest. Returns the closing lines and the gates' faults; any other fault is raised."""
        with nullcontext() if self.draws else undrawn_figures():
            conclusion = run_benchmarks(StudyFolder.open(self.folder, **parse_flags(flags)))
        assert conclusion.fault is None
        return "\n".join([*conclusion.lines, *(fault for faults in conclusion.gates.values() for fault in faults)])

    def record_here(self, server, *flags, model=MODEL):
        return self.replay_here("--icl-record", "--icl-model", model, "--icl-base-url", server.url, *flags)

    def cli(self, *arguments, ok=True, with_stderr=True):
        output = StringIO()
        with (
            nullcontext() if self.draws or arguments[0] == "explore" else undrawn_figures(),
            chdir(self.folder),
            redirect_stdout(output),
            redirect_stderr(output if with_stderr else StringIO()),
        ):
            status = main(list(map(str, arguments)))
        assert (status == 0) == ok, output.getvalue()
        return output.getvalue()

    def report(self, name, model=MODEL):
        return (self.folder / "reports" / model / name).read_text("utf-8")

    def rows(self, name, model=MODEL):
        return list(csv.DictReader(self.report(name, model).splitlines()))

    def files(self, *folders):
        """The bytes of every stored file, by path."""
        paths = (path for folder in folders or ("cassettes", "reports") for path in (self.folder / folder).rglob("*"))
        return {
            path.relative_to(self.folder).as_posix(): path.read_bytes()
            for path in paths
            if path.is_file() and path.suffix != ".lock"
        }
