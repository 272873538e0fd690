"""Joining recordings that were made apart."""

from pathlib import Path
from typing import NamedTuple

from icl_bench.core import BenchError
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.embeddings import Embeddings
from icl_bench.store.runs import Run, run_folder
from icl_bench.store.search_records import read_record, write_record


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
            _merge_search(ours.path, theirs.path)
        Embeddings(run.embeddings_path, "").merge(Embeddings(other.embeddings_path, ""))
        for cell in other.lines:
            if not cell.search or cell.key not in run.searches:
                run.remember(cell)
    return Merged(added, differing)


def _merge_search(our_cassette: Path, their_cassette: Path) -> None:
    """Our path stays, unless theirs has gone on with the same picks."""
    ours, theirs = read_record(our_cassette), read_record(their_cassette)
    if theirs is None:
        return
    if ours is None or (ours.path.rounds == theirs.path.rounds and theirs.path.calls > ours.path.calls):
        write_record(our_cassette, theirs)
