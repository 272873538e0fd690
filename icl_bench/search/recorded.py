"""What is recorded of a search. Its outcomes also tell the cell which requests are known to get no reply."""

from dataclasses import replace

from icl_bench.core import Outcome, Trial
from icl_bench.engine.cell import Cell
from icl_bench.search.changes import misfit, other_setting
from icl_bench.search.evidence import trials_of
from icl_bench.search.path import TODAY, SearchPath, read_path
from icl_bench.search.preparing import stored_path
from icl_bench.search.problem import problem_of
from icl_bench.search.rounds import trials_in
from icl_bench.store.runs import Run

_PILOT_QUERIES = 8


def pilot_trials(cell: Cell) -> list[Trial]:
    """Every search asks today's prompt on its first queries. Asked first, they show a wrong setting and the cost."""
    problem = problem_of(cell)
    queries = [query for query in problem.labelled if problem.pool.left_out(query).isdisjoint(problem.today.rows)]
    return [Trial(query, cell.demos) for query in queries[:_PILOT_QUERIES]]


def path_to_resume(cell: Cell) -> tuple[SearchPath | None, str | None]:
    """The stored path if a recording would go on along it, or else the reason why it would start anew."""
    path, cell.unanswerable = stored_path(cell), {}
    if path is None:
        return None, None
    if path.down:  # it may be up again
        path = replace(path, down={}, finished=False)
    stored = cell.spec.run.searches.get(cell.spec.entry.key)
    if stored and stored.sets_rows_aside:
        return None, "an earlier icl-bench set some of your rows aside, and now all of them count"
    if reason := misfit(problem_of(cell), path):
        return None, reason
    return (None, "the wording of today's prompt has changed") if _is_reworded(cell, path) else (path, None)


def _is_reworded(cell: Cell, path: SearchPath) -> bool:
    """Every step but the last was answered in full, so what they lack now is worded otherwise than it was."""
    earlier = replace(path, rounds=path.rounds[:-1]).asked_in_choosing()
    queries = [query for index, queries in earlier if index == TODAY for query in queries]
    if path.raced and (path.finished or len(path.used_queries()) > path.contenders[0].looks[0].n):
        queries = path.used_queries()[: path.contenders[0].looks[0].n]
    trials = trials_of(path, problem_of(cell).pool.numbers, TODAY, queries)
    digests = {cell.cassette.key(cell.request(trial)) for trial in trials}
    return len(digests - cell.cassette.replies.keys() - path.unanswerable.keys()) > len(digests) / 2


def earlier_tries(cell: Cell) -> tuple[str, ...]:
    """The searches that have tested other prompts against this same one, as a new search would name them."""
    problem, spec, tries = problem_of(cell), cell.spec, list[str]()

    def has_tested(path: SearchPath | None) -> bool:
        return bool(path and any(each.asked for each in path.contenders))

    if (own := read_path(cell.cassette.path)) and own.candidates[TODAY] == problem.today:
        is_followable = not misfit(replace(problem, margin=own.margin, metric=own.metric), own)
        if not (is_followable and _is_reworded(cell, own)):
            tries += own.earlier_tries
            if has_tested(own) and (setting := other_setting(problem, own)):
                tries.append(setting)
    for run in Run.read_all(spec.run.folder.parent):
        is_alike = replace(run.settings, name=spec.run.settings.name, seed=cell.seed) == spec.run.settings
        entry = run.searches.get(spec.entry.key)
        if is_alike and run.folder != spec.run.folder and entry and entry.task == spec.entry.task:
            name = f"seed {run.settings.seed} in the run {run.settings.name}"
            if name not in tries and has_tested(read_path(run.cassette_path(*entry.key))):
                tries.append(name)
    return tuple(tries)


def outcomes_along(cell: Cell, path: SearchPath | None) -> list[Outcome]:
    """Those that are recorded, and those whose request is known to get no reply."""
    if path is None:
        return []
    cell.unanswerable, cell.down = dict(path.unanswerable), dict(path.down)
    return cell.outcomes(trials_in(problem_of(cell), path))
