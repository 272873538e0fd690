"""What is recorded of a search. Both functions also tell the cell which requests are known to get no reply."""

from dataclasses import replace

from icl_bench.core import Outcome, Trial
from icl_bench.engine.cell import Cell
from icl_bench.search.path import TODAY, SearchPath, read_path
from icl_bench.search.problem import problem_of
from icl_bench.search.rounds import misfit, trials_in


def path_to_resume(cell: Cell) -> tuple[SearchPath | None, str | None]:
    """The stored path if a recording would go on along it, or else the reason why it would start anew."""
    path, cell.unanswerable = read_path(cell.cassette.path), {}
    if path is None:
        return None, None
    if reason := misfit(problem_of(cell), path):
        return None, reason
    # Every round but the last was answered in full, so what they lack now is worded otherwise than it was.
    earlier = replace(path, rounds=path.rounds[:-1]).asked_in_choosing()
    trials = [Trial(query, cell.demos) for index, queries in earlier if index == TODAY for query in queries]
    digests = {cell.request(trial).digest() for trial in trials}
    if len(digests - cell.cassette.replies.keys() - path.unanswerable.keys()) > len(digests) / 2:
        return None, "the wording of today's prompt has changed"
    return path, None


def outcomes_along(cell: Cell, path: SearchPath | None) -> list[Outcome]:
    """Those that are recorded, and those whose request is known to get no reply."""
    if path is None:
        return []
    cell.unanswerable = dict(path.unanswerable)
    return cell.outcomes(trials_in(problem_of(cell), path))
