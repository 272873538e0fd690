"""The commands that make files, fetch datasets and look after recordings."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from icl_bench.api.making import scaffold, write_new_files
from icl_bench.api.upkeep import merge_run, prune
from icl_bench.cli import open_folder
from icl_bench.core import BenchError, unknown_name
from icl_bench.engine.roles import TaskSource
from icl_bench.llm.cassette import Cassette
from icl_bench.reporting.formats import terminal_table
from icl_bench.store.runs import Run
from icl_bench.tasks import BUILT_IN, PUBLISHED, example_files


def examples(arguments: Namespace) -> None:
    files = example_files()
    write_new_files({Path(name): text.encode() for name, text in files.items()})
    print(f"Wrote {', '.join(files)}.")


def init(arguments: Namespace) -> None:
    write_new_files(scaffold(arguments.folder, with_sample_task=True))
    print(
        f"Made a study in {arguments.folder}, with a sample task that pyproject.toml declares. From that folder:\n"
        "  pytest benchmarks --icl-model NAME --icl-plan\n"
        "  pytest benchmarks --icl-model NAME --icl-record --icl-base-url URL\n"
        "  pytest benchmarks -n auto"
    )


def fetch(arguments: Namespace) -> None:
    for name in arguments.datasets:
        if name not in BUILT_IN:
            raise unknown_name("dataset", name, BUILT_IN)
    for name in arguments.datasets or PUBLISHED:
        task = TaskSource(name, download=True).task
        print(f"{name}: {len(task.queries)} queries, {len(task.demos)} demos")


def cassettes(arguments: Namespace) -> None:
    study = open_folder(arguments)
    for other in [other for folder in arguments.merge for other in _runs_in(folder)]:
        added, differing = merge_run(other, study.options.cassettes)
        print(f"{other.folder}: added {added} replies.")
        if differing:
            print(f"{differing} replies differ from those here, which stay. Replay may now need a few more recorded.")
    runs = _runs_in(study.options.cassettes)
    for one in runs if arguments.prune else ():
        print(*prune(study, one), sep="\n")
    faults: list[str] = []
    rows = [row for one in runs for row in _rows(one, faults)]
    print(terminal_table(("model", "dataset", "strategy", "queries", "replies", "prompt tokens", "reply tokens"), rows))
    if faults:
        raise BenchError("\n".join(faults))
    print("\nEvery file reads without damage.")


def _runs_in(folder: Path) -> list[Run]:
    if not (runs := Run.read_all(folder)):
        raise BenchError(f"{folder} holds no recordings. Give a folder that has a folder for each model.")
    return runs


def _rows(run: Run, faults: list[str]) -> Iterator[list[object]]:
    complete, present = run.largest_cells(), run.cassettes()
    faults += [
        f"{run.cassette_path(*key)} is missing. Restore it." for key in {*complete, *run.searches} if key not in present
    ]
    for key in present:
        try:
            replies = Cassette(run.cassette_path(*key)).replies.values()
        except BenchError as error:
            faults.append(str(error))
            continue
        cell = complete.get(key)
        queries = str(cell.limit or "all") if cell else "incomplete"
        if cell and cell.controls:
            queries += ", with controls"
        if key in run.searches:
            queries = f"{queries}, and a search" if any(begun.key == key for begun in run.begun) else "a search"
        prompt = sum(reply.prompt_tokens or 0 for reply in replies)
        completion = sum(reply.completion_tokens or 0 for reply in replies)
        yield [run.settings.name, *key, queries, f"{len(replies):,}", f"{prompt:,}", f"{completion:,}"]
