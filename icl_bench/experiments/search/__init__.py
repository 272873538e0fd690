"""The search: choose two prompts on some queries, and confirm them against today's on the others.

In the order in which a search meets them:

    problem     what it is given             schedule    how many candidates and queries, and what that costs
    candidates  the prompts that it tries    retrieval   the nearest rows for each query
    ranking     what the scores say so far   choosing    who is asked next, and the picks
    confirming  the looks, and when to stop  rounds      the generators that ask: live, and along a stored path
    path        the record of all that       evidence    a path's outcomes, by candidate
    facts       what pages need of the task  decisions   path + facts + outcomes -> the two verdicts
    audit       demos that do harm in a set
"""

from icl_bench.experiments.search.decisions import Decision, decide, rows_to_label
from icl_bench.experiments.search.facts import Facts, facts_of
from icl_bench.experiments.search.path import Candidate, SearchPath
from icl_bench.experiments.search.problem import Problem
from icl_bench.experiments.search.retrieval import Embed, demos_for
from icl_bench.experiments.search.rounds import Rounds, departure, misfit, missing_rows, most_trials, replay, search
from icl_bench.experiments.search.schedule import Forecast, forecast

__all__ = [
    "Candidate",
    "Decision",
    "Embed",
    "Facts",
    "Forecast",
    "Problem",
    "Rounds",
    "SearchPath",
    "decide",
    "demos_for",
    "departure",
    "facts_of",
    "forecast",
    "misfit",
    "missing_rows",
    "most_trials",
    "replay",
    "rows_to_label",
    "search",
]
