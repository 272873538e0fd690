"""Joining recordings that were made apart."""

from pathlib import Path
from typing import NamedTuple

from icl_bench.core.errors import BenchError
from icl_bench.llm.cassette import Cassette
from icl_bench.store.runs import Run, run_folder


class Merged(NamedTuple):
    added: int
    differing: int  # the other folder's replies to prompts that have another reply here


def merge_run(other: Run, cassettes: Path) -> Merged:
    """Add another folder's replies to the run of the same name."""
    folder = run_folder(cassettes, other.settings.name)
    run = Run.read(folder) or Run(folder, other.settings, [], stored=False)
    if run.settings != other.settings:
        raise BenchError(f"{other.folder} and {folder} were recorded with other settings, so they are not one run.")
    added = differing = 0
    with run.locked():
        for key in other.cassettes():
            ours, theirs = Cassette(run.cassette_path(*key)), Cassette(other.cassette_path(*key))
            run.store_settings()
            added += len(theirs.replies.keys() - ours.replies.keys())
            for digest, reply in theirs.replies.items():
                ours.add(digest, reply)
                differing += ours.replies[digest].text != reply.text
        for cell in other.begun:
            run.remember(cell)
    return Merged(added, differing)
