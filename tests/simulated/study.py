"""A study folder, driven through the runner in this process (quick) or through pytest in real ones."""

import csv
import os
import subprocess
import sys
from argparse import SUPPRESS, ArgumentParser
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from icl_bench.api import StudyFolder
from icl_bench.cli import main
from icl_bench.runner.options import DECLARED, flag_of, how_to_parse

PROJECT = Path(__file__).parents[2]
MODEL = "simulated"


def parse_flags(flags):
    parser = ArgumentParser()
    for name in DECLARED:
        parser.add_argument(flag_of(name), dest=name, default=SUPPRESS, **how_to_parse(name))
    return vars(parser.parse_args(list(map(str, flags))))


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}
        main(["init", str(folder)])
        (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")

    def start(self, *command, **options):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | self.env
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, *map(str, command)], cwd=self.folder, env=env, **streams | options)

    def finish(self, process, ok):
        """The output. `ok` says whether the process must succeed or must fail."""
        output = process.communicate(timeout=900)[0]
        assert (process.returncode == 0) == ok, output
        assert "Traceback" not in output
        assert "INTERNALERROR" not in output
        return output

    def pytest_command(self, *flags):
        return ["-m", "pytest", "benchmarks", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", *flags]

    def record_command(self, server, *flags, model=MODEL):
        return self.pytest_command("--icl-record", "--icl-model", model, "--icl-base-url", server.url, *flags)

    def pytest(self, *flags, ok=True):
        return self.finish(self.start(*self.pytest_command(*flags)), ok)

    def record(self, server, *flags, model=MODEL, ok=True):
        return self.finish(self.start(*self.record_command(server, *flags, model=model)), ok)

    def replay_here(self, *flags):
        """Run without pytest. Returns the closing lines and the gates' faults; any other fault is raised."""
        conclusion = StudyFolder.open(self.folder, **parse_flags(flags)).run()
        assert conclusion.fault is None
        return "\n".join([*conclusion.lines, *(fault for faults in conclusion.gates.values() for fault in faults)])

    def record_here(self, server, *flags, model=MODEL):
        return self.replay_here("--icl-record", "--icl-model", model, "--icl-base-url", server.url, *flags)

    def cli(self, *arguments, ok=True, with_stderr=True):
        output = StringIO()
        with chdir(self.folder), redirect_stdout(output), redirect_stderr(output if with_stderr else StringIO()):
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
