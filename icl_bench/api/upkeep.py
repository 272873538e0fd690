"""Looking after recordings: joining those that were made apart, and deleting the replies that nothing can ask for."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError
from icl_bench.engine.scores import merge_scores
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.embeddings import Embeddings
from icl_bench.search.path import merge_paths
from icl_bench.search.picks import read_picks, write_picks
from icl_bench.search.run import run_search
from icl_bench.search.selection import check_search_is_alone
from icl_bench.store.results import CellKey, report_folder_name
from icl_bench.store.runs import Run, run_folder
from icl_bench.study.pruning import asked_digests, flagged_tasks, usable_digests
from icl_bench.study.result import StudyResult


class Merged(NamedTuple):
    added: int
    differing: int  # the other folder's replies to prompts that have another reply here


def merge_run(other: Run, cassettes: Path) -> Merged:
    """Add another folder's replies to the run of the same name."""
    folder = run_folder(cassettes, other.settings.name)
    run = Run.read(folder) or Run(folder, other.settings)
    if run.settings != other.settings:
        raise BenchError(f"{other.folder} and {folder} were recorded with other settings, so they are not one run.")
    added = differing = 0
    our_searches = set(run.searches)  # a search's line must be that of the path which stays
    with run.locked():
        if not Run.read(folder):
            run.store_settings()
        for key in other.cassettes():
            ours, theirs = Cassette(run.cassette_path(*key)), Cassette(other.cassette_path(*key))
            if foreign := next(filter(ours.is_of_another_version, theirs.replies.values()), None):
                raise BenchError(
                    f"{theirs.path} was answered by {foreign.served!r}, and {ours.path} by "
                    f"{ours.versions[foreign.model]!r}. Two versions of a model are not one run: keep them apart."
                )
            added += len(theirs.replies.keys() - ours.replies.keys())
            ours.merge(theirs)
            differing += sum(ours.replies[digest].text != reply.text for digest, reply in theirs.replies.items())
            if merge_paths(ours.path, theirs.path):
                our_searches.discard(key)
                if picks := read_picks(theirs.path):
                    write_picks(ours.path, picks)
        Embeddings(run.embeddings_path, "").merge(Embeddings(other.embeddings_path, ""))
        merge_scores(run, other)
        for cell in other.lines:
            if not cell.search or cell.key not in our_searches:
                run.remember(cell)
    return Merged(added, differing)


def prune(folder: StudyFolder, run: Run) -> Iterator[str]:
    """Says what became of each cassette."""
    reports = folder.options.reports / report_folder_name(folder.options.reports, run.settings.name)
    reported = {result.info.key: result for result in map(StudyResult.read, StudyResult.stored_in(reports, "."))}
    with run.locked():
        for key in (CellKey(run.settings.name, *names) for names in run.cassettes()):
            try:
                usable = _usable_digests(folder, run, key, reported.get(key))
            except BenchError as error:
                yield f"{', '.join(key)}: left whole. {error}"
                continue
            cassette = Cassette(run.cassette_path(key.dataset, key.strategy))
            unused = len(cassette.replies.keys() - usable)
            cassette.keep_only(usable)  # also drops repeated lines and a torn one
            yield f"{', '.join(key)}: pruned {unused} replies."


def _usable_digests(folder: StudyFolder, run: Run, key: CellKey, reported: StudyResult | None) -> set[str]:
    names, usable = (key.dataset, key.strategy), set[str]()
    if names in run.searches:
        check_search_is_alone(run, names, folder.options)
        cell = folder.cell(folder.spec_of(key, search=True))
        if not run_search(cell).path.finished:  # a resumed one may need other replies
            raise BenchError("Its search was stopped before its end, so record it in full first.")
        usable = cell.used_digests()
        if all(line.key != names for line in run.begun):
            return usable
    usable |= usable_digests(folder.study(folder.spec_of(key)), reported)
    for task in flagged_tasks(run, names, folder.options):
        usable |= asked_digests(folder.study(folder.under(tasks={key.dataset: task}).spec_of(key)))
    return usable
