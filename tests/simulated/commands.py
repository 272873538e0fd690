"""Commands run in a folder that need not be a study yet."""

from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO

from icl_bench.cli import main
from tests.simulated.shortcuts import undrawn_figures

TUNE = ["tune", "tickets.csv", "--demos", "demos.csv", "--model", "simulated", "--margin", "15"]


def run(folder, *arguments, ok=True):
    """What the command wrote to its output, and to its errors."""
    output, errors = StringIO(), StringIO()
    with undrawn_figures(), chdir(folder), redirect_stdout(output), redirect_stderr(errors):
        status = main(list(map(str, arguments)))
    assert (status == 0) == ok, errors.getvalue()
    return output.getvalue(), errors.getvalue()


def exported(source):
    exec(source, names := {})
    return names
