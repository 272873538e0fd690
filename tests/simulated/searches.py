"""Short ways to get at a search."""

from icl_bench.api.folder import StudyFolder


def recorded_search(root):
    """The one search of a study folder, replayed."""
    folder = StudyFolder.open(root)
    (spec,) = folder.searches
    return folder.search(spec)
