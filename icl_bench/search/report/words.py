"""What a search decided, as plain text: its headline, and the forms in which commands and pages give it."""

import shlex
from collections import Counter
from collections.abc import Sequence
from math import isinf

from tabulate import tabulate

from icl_bench.core import Demos
from icl_bench.reporting.formats import Table, counted, listed, terminal_text
from icl_bench.search.contest import SAME_COST
from icl_bench.search.decision import Decision, rows_to_label
from icl_bench.search.evidence import has_no_score
from icl_bench.search.recommendation import is_likely_better
from icl_bench.search.report.names import (
    chance_text,
    change_text,
    excerpt,
    margin_text,
    nearness,
    percent_text,
    pick_name,
    prompt_name,
    rare_name,
    recipe_name,
)
from icl_bench.search.report.remarks import sentences
from icl_bench.search.report.table import decision_table, without_empty_columns
from icl_bench.search.result import SearchResult
from icl_bench.store.results import CellKey

TERMS = (
    "Yours is the prompt that you use today. A search picks two others and tests them against it: shortest, the "
    "shortest fixed set of demos that looked as good, and best, the prompt that looked most accurate."
)
_TERMS_OF_A_GRID = (
    "Yours is the model, wording and demos that you use today. A search picks other prompts and tests them against it: "
    "shortest, the shortest fixed set of demos that looked as good under your model and wording; best, the prompt that "
    "looked most accurate; and cheapest, the one with the fewest dollars a request among those likely within the "
    "margin of yours. Best and cheapest may have another model or wording."
)
ON_INTERVALS = (
    "Brackets hold intervals in percentage points, widened because the search tests several prompts several times. "
    "The last column is what the data prove: the chance that it wrongly calls any prompt better, or within the margin "
    "of loss that you accept, is at most 5%. The advice on what to ship goes by what is likely, proved or not."
)
_VERY_LIKELY = 0.95


def on_terms(searches: Sequence[SearchResult]) -> str:
    return _TERMS_OF_A_GRID if any(search.path.compares_variants for search in searches) else TERMS


def decision_text(search: SearchResult, flags: Sequence[str] = ()) -> str:
    """For the terminal. `flags` are those that `icl-bench prompt` needs to find the search."""
    headers, rows = decision_table(search)
    next_step = [f"Next: {prompt_command(search, flags)}"] if search.recommended else []
    parts = [f"{search.info.dataset}: {headline(search)}", "\n".join([*sentences(search), *next_step])]
    if rows:
        parts.insert(1, tabulate(rows, headers, "plain", disable_numparse=True))
    return terminal_text("\n\n".join(parts))


def decision_line(search: SearchResult) -> str:
    """For the terminal, where there are many."""
    pick = search.recommended
    change = f" {change_text(search, pick)} points on {pick.change.n:,} queries." if pick else ""
    return terminal_text(f"{search.info.dataset}: {headline(search)}{change}")


def headline(search: SearchResult) -> str:
    if not search.has_chosen:
        return "The search was stopped before it had chosen, so there is no decision yet."
    if (pick := search.recommended) is None or pick.candidate is None:
        return _why_not_fewer(search) if search.nothing_works else _why_keep_today(search)
    is_reordered = pick.candidate.is_plain_set and set(pick.candidate.rows) == set(search.today.rows)
    name = "the prompt with your demos in another order" if is_reordered else recipe_name(search, pick.candidate)
    return f"Ship {name}. It is {_how_sure(search, pick)}{_at_what_cost(search, pick)}."


def _how_sure(search: SearchResult, pick: Decision) -> str:
    if pick.verdict == "better":
        return "proved better than yours"
    if is_likely_better(pick):
        return f"{_likely(pick.chance_better)} better than yours"
    return f"{'proved' if pick.confirmed else _likely(pick.chance_within)} within {margin_text(search)} of yours"


def _likely(chance: float) -> str:
    return "very likely" if chance >= _VERY_LIKELY else "likely"


def _at_what_cost(search: SearchResult, pick: Decision) -> str:
    """By the whole bill. Without prices, a reply's token is taken to cost what it usually does."""
    if isinf(ratio := pick.cost_ratio):
        return ", at a cost that is not known"
    if not all(outcome.reply.prompt_tokens for pair in pick.pairs for outcome in pair if not has_no_score(outcome)):
        return ""
    if abs(ratio - 1) < SAME_COST:
        return ", at about the same cost"
    about = "" if search.info.prices else "about "
    return f", at {about}{f'{ratio:.0%} of' if ratio < 1 else f'{ratio:.1f} times'} the cost"


def _why_not_fewer(search: SearchResult) -> str:
    commonest = f'"{excerpt(search.commonest_label)}"' if search.commonest_label else "the commonest answer"
    accuracy, constant = search.today_accuracy, search.facts.commonest_share
    if round(accuracy.value, 6) > round(constant, 6):
        return f"Your prompt is not shown to beat always giving {commonest}, so there is no advice on demos."
    return f"Nothing works: your prompt does no better than always giving {commonest}."


def _why_keep_today(search: SearchResult) -> str:
    if waiting := rows_to_label(search.decisions):
        return f"The decision waits for the labels of {counted(len(waiting), 'row')}."
    if loser := next((each for each in search.shown_picks if each.lost_labels), None):
        assert loser.candidate
        label = rare_name(loser.lost_labels[-1])
        name = f"the one with {prompt_name(loser.candidate)}"
        name = recipe_name(search, loser.candidate) if loser.candidate.variant else name
        return f"Keep your prompt: {name} misses rows of {label} that yours finds."
    if search.shortest.verdict == "worse" and not search.path.variants:
        return f"Keep your prompt: the closest shorter one loses more than {margin_text(search)}."
    return f"Keep your prompt: no other is likely to be better, or cheaper and within {margin_text(search)}."


def on_several(searches: Sequence[SearchResult]) -> str:
    def state(search: SearchResult) -> str:
        if not search.has_chosen:
            return "unfinished"
        if not (pick := search.recommended):
            return "keep"
        return "better" if pick.verdict == "better" else "likely" if is_likely_better(pick) else "cheaper"

    phrases = {
        "better": "found a better prompt",
        "likely": "found one that is likely better",
        "cheaper": "found a cheaper prompt that should do as well",
        "keep": "found no change to advise",
        "unfinished": "stopped before choosing",
    }
    counts = Counter(map(state, searches))
    tally = [f"{counts[name]} {phrase}" for name, phrase in phrases.items() if counts[name]]
    return f"Of {len(searches)} searches, {listed(tally)}."


def overview(searches: Sequence[SearchResult]) -> Table:
    """A row for each search, with the pick that it recommends. The model is named only where there are several."""

    def figures(search: SearchResult) -> list[str]:
        if pick := search.recommended:
            return [percent_text(pick.today_accuracy), percent_text(pick.accuracy), change_text(search, pick)]
        return [percent_text(search.today_shown_accuracy.value) if search.today_confirming else "", "", ""]

    figure = "your score" if any(search.path.metric for search in searches) else "your accuracy"
    headers = ["model", "dataset", "strategy", "decision", figure, "the pick's", "against yours"]
    rows = [[*search.info.key, headline(search), *figures(search)] for search in searches]
    first = 0 if len({search.info.key.run for search in searches}) > 1 else 1
    return without_empty_columns(headers[first:], [row[first:] for row in rows])


def on_outdated(key: CellKey) -> str:
    return (
        f"{', '.join(key)}: the task has changed since the search was recorded, so its decision was taken out of the "
        "reports. Record the search again, which uses every reply that still fits."
    )


def prompt_command(search: SearchResult, flags: Sequence[str] = ()) -> str:
    return shlex.join(["icl-bench", "prompt", search.info.dataset, *flags])


def full_prompt_command(search: SearchResult) -> str:
    """For a page, whose reader may have other searches too. With the pick, it fails where there is no search."""
    pick = ["--pick", search.recommended.pick] if search.recommended else []
    return prompt_command(search, ["--model", search.info.key.run, "--strategy", search.info.strategy, *pick])


def on_pick(search: SearchResult, decision: Decision) -> str:
    """One pick, as `icl-bench prompt` introduces it."""
    verdicts = {
        "better": "is better than yours",
        "enough": f"is within {margin_text(search)} of yours",
        "worse": f"loses more than {margin_text(search)}",
        "undecided": "is not confirmed",
    }
    name = f"{pick_name(search, decision.pick, decision.candidate)}," if decision.candidate else decision.pick
    change = f": {change_text(search, decision)} points on {decision.change.n:,} queries" if decision.pairs else ""
    caution = f" {_why_not_fewer(search)}" if search.nothing_works and decision != search.recommended else ""
    if decision.lost_labels:
        caution += f" It loses {rare_name(decision.lost_labels[-1])}."
    elif decision == search.recommended and not decision.confirmed:
        goal = "being better" if decision.pick == "best" else f"being within {margin_text(search)}"
        caution += f" It is recommended, since its chance of {goal} is {chance_text(decision.chance)}."
    return f"{name} {verdicts[decision.verdict]}{change}.{caution}"


def how_to_serve(demos: Demos) -> str:
    fixed = f"{counted(len(demos.fixed), 'fixed demo')} and then " if demos.fixed else ""
    embed = " That file takes an `embed` function from you." if demos.selector == "embedding" else ""
    return (
        f"Its demos differ for each question: {fixed}the {counted(demos.k, 'nearest row')} by "
        f"{nearness(demos.selector, demos.matching)}, the nearest last. To serve it, use --python or --javascript, "
        f"which print one file with its rows.{embed} Otherwise the prompt is shown for --question TEXT, or for a "
        "sample query."
    )
