"""The `icl-bench` command. Each subcommand is a function of its name, whose module is imported only when it runs."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from pkgutil import resolve_name

from icl_bench.api.folder import StudyFolder, is_study
from icl_bench.core import STRATEGIES, BenchError
from icl_bench.engine.options import DECLARED, NOT_FOR_TUNING, flag_of, how_to_parse, load_options


def _parser() -> ArgumentParser:
    reports, cassettes, cells = (ArgumentParser(add_help=False) for _ in range(3))
    reports.add_argument("--study", type=Path, metavar="DIR", help="default: the one that you are in, or icl-study")
    reports.add_argument("--reports", metavar="DIR", help="default: the study's reports folder")
    cassettes.add_argument("--cassettes", metavar="DIR", help="default: the study's cassettes folder")
    cells.add_argument("--model", "--run", dest="run", metavar="NAME", help="the model, or the run's name")
    cells.add_argument("--strategy", choices=STRATEGIES)
    of_cells = cells, reports, cassettes

    parser = ArgumentParser(prog="icl-bench", description="How many demos does your prompt need, and which?")
    parser.add_argument("--version", action="version", version=version("icl-bench"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(function: str, purpose: str, *parents: ArgumentParser) -> ArgumentParser:
        """`function` is "module:name"."""
        subparser = commands.add_parser(function.split(":")[1], help=purpose, description=purpose, parents=parents)
        subparser.set_defaults(function=f"{__name__}.{function}")
        return subparser

    _add_tune_arguments(command("tuning:tune", "search for the prompt to ship, from a file to the decision"))
    command("folders:examples", "write the tutorial's files into the working folder")
    command("folders:init", "make a study folder").add_argument("folder", type=Path, metavar="DIR")
    fetch = command("folders:fetch", "download the published datasets")
    fetch.add_argument("datasets", nargs="*", metavar="DATASET", help="default: all")
    command("results:report", "rebuild the reports from the stored outcomes", reports)

    listing = command("folders:cassettes", "list and verify the recordings", cassettes, reports)
    listing.add_argument("--merge", nargs="+", type=Path, default=[], metavar="DIR", help="add other cassettes folders")
    listing.add_argument("--prune", action="store_true", help="delete the lines that no experiment can ask for")

    show = command("results:show", "print one query's prompts, replies and verdicts", *of_cells)
    show.add_argument("dataset", metavar="DATASET")
    show.add_argument("query", metavar="QUERY_ID")

    prompt = command("tuning:prompt", "print the recommended prompt as JSON", *of_cells)
    prompt.add_argument("dataset", nargs="?", metavar="DATASET")
    prompt.add_argument(
        "--pick", choices=("shortest", "best", "cheapest"), help="a search's pick; default: the recommended one"
    )
    prompt.add_argument("--confirmed", action="store_true", help="print a pick only if the data prove it")
    prompt.add_argument("--unconfirmed", action="store_true", help="print the --pick, whatever the data say of it")
    prompt.add_argument("--embedding-url", metavar="URL", help="for a pick that retrieves by embedding")
    form = prompt.add_mutually_exclusive_group()
    form.add_argument("--question", metavar="TEXT", help="a text, or its columns as JSON; default: a placeholder")
    for language in ("Python", "JavaScript"):
        about = f"print a {language} file that builds the request and needs no package"
        form.add_argument(
            f"--{language.lower()}", dest="form", action="store_const", const=language.lower(), help=about
        )

    export = command("results:export", "write the easy or hard queries as JSON Lines", *of_cells)
    export.add_argument("dataset", nargs="?", metavar="DATASET")
    export.add_argument("--split", required=True, choices=("easy", "hard", "balanced"))
    export.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    export.add_argument("--demos", type=Path, metavar="FILE", help="also write the demos")

    compare = command("results:compare", "compare two runs on their shared queries", reports)
    compare.add_argument("runs", nargs=2, metavar="RUN", help="a model, a run's name or its report folder")

    explore = command("results:explore", "write and open the whole report as one HTML file", *of_cells)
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


def open_folder(arguments: Namespace) -> StudyFolder:
    given = {name: getattr(arguments, name, None) for name in ("reports", "cassettes", "embedding_url")}
    flags = {name: value for name, value in given.items() if value}
    if not arguments.study:
        return StudyFolder.open(Path.cwd(), **flags)
    if not is_study(arguments.study):
        raise BenchError(f"{arguments.study} is no study folder. Give one that `icl-bench tune` or `init` made.")
    return StudyFolder(load_options(arguments.study.resolve(), flags, Path.cwd()))


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):  # a locale's own encoding may lack characters of the user's text
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    arguments = _parser().parse_args(argv)
    try:
        resolve_name(arguments.function)(arguments)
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
