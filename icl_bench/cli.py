"""The `icl-bench` command. Each subcommand is a module of `commands`, imported only when it runs."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path

from icl_bench.core import STRATEGIES, BenchError
from icl_bench.runner.options import DECLARED, NOT_FOR_TUNING, flag_of, how_to_parse


def _parser() -> ArgumentParser:
    reports, cassettes, cells = (ArgumentParser(add_help=False) for _ in range(3))
    reports.add_argument("--study", type=Path, metavar="DIR", help="default: the one that you are in, or icl-study")
    reports.add_argument("--reports", metavar="DIR", help="default: the study's reports folder")
    cassettes.add_argument("--cassettes", metavar="DIR", help="default: the study's cassettes folder")
    cells.add_argument("--model", "--run", dest="run", metavar="NAME", help="the model, or the run's name")
    cells.add_argument("--strategy", choices=STRATEGIES)

    parser = ArgumentParser(prog="icl-bench", description="How many demos does your prompt need, and which?")
    parser.add_argument("--version", action="version", version=version("icl-bench"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *parents: ArgumentParser) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, parents=parents)

    _add_tune_arguments(command("tune", "search for the prompt to ship, from a file to the decision"))
    command("examples", "write the tutorial's files into the working folder")
    command("init", "make a study folder").add_argument("folder", type=Path, metavar="DIR")
    fetch = command("fetch", "download the published datasets")
    fetch.add_argument("datasets", nargs="*", metavar="DATASET", help="default: all")
    command("report", "rebuild the reports from the stored outcomes", reports)

    listing = command("cassettes", "list and verify the recordings", cassettes, reports)
    listing.add_argument("--merge", nargs="+", type=Path, default=[], metavar="DIR", help="add other cassettes folders")
    listing.add_argument("--prune", action="store_true", help="delete the lines that no experiment can ask for")

    show = command("show", "print one query's prompts, replies and verdicts", cells, reports, cassettes)
    show.add_argument("dataset", metavar="DATASET")
    show.add_argument("query", metavar="QUERY_ID")

    prompt = command("prompt", "print the recommended prompt as JSON", cells, reports, cassettes)
    prompt.add_argument("dataset", nargs="?", metavar="DATASET")
    prompt.add_argument("--pick", choices=("shortest", "best"), help="a search's pick; default: the recommended one")
    prompt.add_argument("--unconfirmed", action="store_true", help="print the pick even if it is not confirmed")
    prompt.add_argument("--embedding-url", metavar="URL", help="for a pick that retrieves by embedding")
    form = prompt.add_mutually_exclusive_group()
    form.add_argument("--question", metavar="TEXT", help="a text, or its columns as JSON; default: a placeholder")
    form.add_argument("--python", action="store_true", help="print a Python function in place of JSON")

    export = command("export", "write the easy or hard queries as JSON Lines", cells, reports, cassettes)
    export.add_argument("dataset", nargs="?", metavar="DATASET")
    export.add_argument("--split", required=True, choices=("easy", "hard", "balanced"))
    export.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    export.add_argument("--demos", type=Path, metavar="FILE", help="also write the demos")

    compare = command("compare", "compare two runs on their shared queries", reports)
    compare.add_argument("runs", nargs=2, metavar="RUN", help="a model, a run's name or its report folder")

    explore = command("explore", "write and open the whole report as one HTML file", cells, reports, cassettes)
    explore.add_argument("dataset", nargs="?", metavar="DATASET", help="default: all")
    explore.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: explorer.html in the reports")
    explore.add_argument("--no-open", action="store_true", help="do not start a browser")
    return parser


def _add_tune_arguments(tune: ArgumentParser) -> None:
    tune.add_argument("queries", metavar="QUERIES", help="a file of questions and answers, or a dataset's name")
    tune.add_argument("--study", type=Path, metavar="DIR", help="default: the one that you are in, or icl-study")
    tune.add_argument("--yes", action="store_true", help="go ahead without asking")
    tune.add_argument("--plan", action="store_true", help="stop after showing the cost")
    for name in DECLARED:
        if name not in NOT_FOR_TUNING:
            tune.add_argument(flag_of(name).replace("--icl-", "--"), dest=f"icl_{name}", **how_to_parse(name))


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):  # a locale's own encoding may lack characters of the user's text
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    arguments = _parser().parse_args(argv)
    try:
        import_module(f"icl_bench.commands.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # a pager was closed
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (BenchError, OSError) as error:
        print(f"icl-bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("icl-bench: interrupted. No reply is lost: run the same command again.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
