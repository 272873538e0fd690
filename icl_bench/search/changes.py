"""Whether a stored path still fits its task, and how it takes in what has been added."""

from collections.abc import Sequence
from dataclasses import replace

from icl_bench.core import Outcome
from icl_bench.search import choosing
from icl_bench.search.contest import Contest
from icl_bench.search.evidence import Evidence, facts_of
from icl_bench.search.looks import most_to_confirm, with_more_queries
from icl_bench.search.path import TODAY, SearchPath
from icl_bench.search.problem import Problem
from icl_bench.search.race import Race
from icl_bench.search.sufficiency import notes_on_rows

_TOLERATED_COPIES = 0.1  # the share of an older search's queries that may have had a near-copy


def missing_rows(problem: Problem, path: SearchPath) -> str | None:
    """Why the path cannot be followed on this task, if it cannot."""
    if path.candidates[TODAY] != problem.today:
        return "today's demos have changed"
    if not path.variants.keys() <= (problem.grid.variants.keys() if problem.grid else set()):
        return "a model or a wording that it tried is gone"
    if any(query not in problem.by_id for query in path.used_queries()):
        return "a query that it used is gone"
    if any(row not in problem.rows for row in path.used_rows()):
        return "a pool row that it used is gone"
    return None


def misfit(problem: Problem, path: SearchPath) -> str | None:
    """Why a live search would start anew rather than go on with this path, if it would."""
    if reason := missing_rows(problem, path):
        return reason
    if any(query not in problem.by_id for query in path.confirming):
        return "a query that it planned to use is gone"
    if path.lessons.log and not {row.id for row in problem.pool.fresh_unlabelled}.issuperset(path.lessons.log):
        return "a row that the teacher answered is gone, or is now like a labelled one"
    if reason := unheeded_groups(problem, path):
        return reason
    setting = other_setting(problem, path)
    return setting and f"it was made with {setting}"


def other_setting(problem: Problem, path: SearchPath) -> str | None:
    """The path's, where searching under the present one would be a further try on the same rows."""
    if path.metric != problem.metric:
        return f"the metric {path.metric or 'mean'}"
    if path.grid != (problem.grid.digest if problem.grid else ""):
        return "other models or wordings, or another teacher"
    if path.margin != problem.margin and not path.raced:  # a race's bounds hold for every margin at once
        return f"a margin of {100 * path.margin:g}"
    if not path.uses_every_row:
        return None if path.inputs == problem.inputs else "another pool or other kinds of retrieval"
    if path.selectors != problem.selectors:
        return "other kinds of retrieval"
    return "a much smaller pool" if len(problem.task.pool) > 2 * path.pool else None


def unheeded_groups(problem: Problem, path: SearchPath) -> str | None:
    """Whether its tests took rows for unrelated that are now known to belong together."""
    if path.uses_every_row and not problem.has_named_groups:
        return None
    queries = [query for query in path.used_queries() if query in problem.pool.group_of]

    def group(query: str) -> object:
        return problem.by_id[query].group or query if path.uses_every_row else problem.pool.group_of[query]

    def was_shown_its_group(query: str) -> bool:
        shown = {row for nearest in path.retrieved.values() for row in nearest.get(query, ())}
        if path.uses_every_row:
            return any(problem.rows[row].group == group(query) for row in shown)
        return not shown.isdisjoint(problem.pool.left_out(query))

    counted_twice = len({(group(query), path.group_of(query)) for query in queries}) - len(set(map(group, queries)))
    unheeded = max(counted_twice, sum(map(was_shown_its_group, queries)))
    if unheeded > (0 if path.uses_every_row else _TOLERATED_COPIES * len(queries)):
        return f"it took {unheeded:,} of its {len(queries):,} queries for unrelated, which have a near-copy or a group"
    return None


def has_other_rows(problem: Problem, path: SearchPath) -> bool:
    return path.uses_every_row and path.rows_digest != problem.pool.digest


def serves_other_rows(problem: Problem, path: SearchPath) -> bool:
    """Whether a pick that is built from the task's files now would not be the one that was measured."""
    return has_other_rows(problem, path) if path.rows_digest else path.inputs != problem.inputs


def with_margin(path: SearchPath, margin: float) -> SearchPath:
    earlier = dict.fromkeys(each for each in (*path.earlier_margins, path.margin) if each != margin)
    return replace(path, margin=margin, earlier_margins=tuple(earlier))


def new_queries(problem: Problem, path: SearchPath) -> tuple[list[str], list[str]]:
    """The labelled and the unlabelled ones that the path does not plan to ask."""
    planned, most = [*path.choosing, *path.confirming], 3 * most_to_confirm(path.margin)
    labelled = problem.unused(problem.apart_from(path.choosing), planned)[:most]
    return labelled, problem.unused(problem.unlabelled, planned)[: most - len(labelled)]


def with_new_queries(problem: Problem, path: SearchPath) -> SearchPath:
    """All that was asked stands, so only the new queries cost calls."""
    labelled, unlabelled = new_queries(problem, path)
    groups = problem.groups_among([*path.confirming, *labelled], path.groups)
    if path.raced and not path.unlabelled:  # the whole menu is still in the race for the labelled ones
        path, labelled = replace(with_more_queries(path, labelled), raced=path.raced + len(labelled)), []
    return replace(
        with_more_queries(path, labelled + unlabelled),
        offered=problem.offered,
        groups=groups,
        unlabelled=path.unlabelled or bool(unlabelled),
        notes=notes_on_rows(problem),
    )


def departure(problem: Problem, path: SearchPath, outcomes: Sequence[Outcome]) -> str | None:
    """A sentence if a new search, seeing these scores, would leave the stored path."""
    if not path.uses_every_row:  # it was made by other rules
        return None
    facts, opening = facts_of(problem, path), "With today's grading and settings a new search would"
    for done in range(1, len(path.rounds)):
        known = 1 + max(index for heats in path.rounds[:done] for heat in heats for index in heat.candidates)
        earlier = replace(path, rounds=path.rounds[:done], candidates=path.candidates[:known], contenders=())
        anew = choosing.with_next_round(problem, Evidence(earlier, facts, outcomes, problem.prices))
        (heat,), (stored_heat,) = anew.rounds[done], path.rounds[done]
        if {anew.candidates[i] for i in heat.candidates} != {path.candidates[i] for i in stored_heat.candidates}:
            return f"{opening} try other candidates. The recorded picks are still tested fairly."
    evidence, picks = Evidence(path, facts, outcomes, problem.prices), {c.role: c.candidate for c in path.contenders}
    if picks and not path.raced and choosing.picks(evidence) != picks:
        return f"{opening} pick other prompts. The recorded picks are still tested fairly."
    if path.finished and not path.down and Race(Contest(evidence)).wanted_looks():
        return f"{opening} go on testing. Record again to let it."
    return None
