import os
import sys
from argparse import Namespace
from pathlib import Path

from icl_bench.api import NEW_STUDY, find_study
from icl_bench.core import BenchError
from icl_bench.reporting.formats import terminal_text
from icl_bench.runner.options import DECLARED
from icl_bench.tuning.session import Tuning


def run(arguments: Namespace) -> None:
    try:
        _tune(arguments)
    except BenchError as error:
        raise BenchError(_without_prefixes(str(error))) from None
    except KeyboardInterrupt:
        raise BenchError("Interrupted. Every reply that arrived is kept, and the same command resumes.") from None


def _tune(arguments: Namespace) -> None:
    flags = {name: value for name in DECLARED if (value := getattr(arguments, f"icl_{name}", None)) is not None}
    folder = arguments.study or find_study(Path.cwd()) or Path(NEW_STUDY)
    tuning = Tuning(arguments.queries, folder.resolve(), flags)
    print(_without_prefixes(tuning.preview()), end="\n\n", flush=True)
    if arguments.plan:
        return
    if tuning.has_calls_to_make and not arguments.yes:
        _ask_to_go_on()
    to_do = tuning.run()
    result = tuning.result()
    reports = terminal_text(f"Reports: {os.path.relpath(result.reports / 'README.md')}")
    print("", _without_prefixes(repr(result)), *to_do, reports, sep="\n")


def _without_prefixes(text: str) -> str:
    """Messages name the flags as pytest takes them, which only a line with a pytest command needs here."""
    return "\n".join(line if "pytest " in line else line.replace("--icl-", "--") for line in text.split("\n"))


def _ask_to_go_on() -> None:
    if not sys.stdin.isatty():
        raise BenchError("Nothing was sent, since there is no terminal to ask on. Add --yes to go ahead.")
    print("Go ahead? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BenchError("Nothing was sent.")
