"""A study folder, driven as its users drive it: through real processes."""

import csv
import os
import subprocess
import sys
from pathlib import Path

from icl_bench.cli import main

PROJECT = Path(__file__).parents[2]
MODEL = "simulated"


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

    def cli(self, *arguments, ok=True, **options):
        return self.finish(self.start("-m", "icl_bench.cli", *arguments, **options), ok)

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
