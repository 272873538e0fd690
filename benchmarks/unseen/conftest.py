"""These benchmarks check the project's own searches on 100 rows. A study folder does not run them.

The fixtures import what they need, so that a replay of other cells does not wait for it.
"""

from functools import partial
from pathlib import Path

import pytest

from benchmarks.unseen.recorded import unseen_cassette, unseen_folder
from icl_bench.plugin.collection import cell_of

REPORTS = Path(__file__).parents[2] / "reports"


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "unseen_cell" not in item.fixturenames or _was_checked(cell_of(item))]


def _was_checked(spec):
    """A page whose recording is gone counts too, so that it fails."""
    if not spec:
        return False
    page = REPORTS / spec.run.folder.name / "unseen" / f"{spec.entry.dataset}.md"
    return unseen_folder(spec).is_dir() or page.is_file()


@pytest.fixture
def unseen_cell(search, study_folder, request):
    """The search's cell, with what a teacher wrote for it."""
    from icl_bench.search.preparing import stored_path

    cell = study_folder.cell(cell_of(request.node))
    stored_path(cell)  # adds the teacher's rows and wordings to the cell
    return cell


@pytest.fixture
def standings(search, unseen_cell, study_folder):
    from benchmarks.unseen.standings import standings_of

    cassette = unseen_cassette(unseen_cell.spec)
    if study_folder.options.replay == "vcr":
        from icl_bench.llm.interception import Playback

        return list(standings_of(unseen_cell, search, partial(Playback().replies, cassette)))
    return list(standings_of(unseen_cell, search, lambda asked: [cassette.replies.get(one.digest()) for one in asked]))


@pytest.fixture
def report(search, study_folder):
    """Writes the standings, or under --icl-check compares them with those on disk."""
    from benchmarks.unseen.report import unseen_files
    from icl_bench.reporting.files import differences, write_files
    from icl_bench.store.results import report_folder_name

    options = study_folder.options
    folder = options.reports / report_folder_name(options.reports, search.info.key.run)

    def write_or_check(standings):
        files = unseen_files(search, standings)
        if not options.check:
            write_files(folder, files, ())
        elif faults := list(differences(folder, files, ())):
            pytest.fail("\n".join([*faults, "To update it, run again without --icl-check."]), pytrace=False)

    return write_or_check
