"""What a search decided, as plain text: its headline, and the forms in which commands and pages give it."""

import shlex
from collections import Counter
from collections.abc import Sequence

from tabulate import tabulate

from icl_bench.core import Demos
from icl_bench.reporting.formats import Table, counted, listed, terminal_text
from icl_bench.search.decision import Decision, rows_to_label
from icl_bench.search.report.names import SELECTORS, change_text, excerpt, margin_text, percent_text, prompt_name
from icl_bench.search.report.remarks import sentences
from icl_bench.search.report.table import decision_table, without_empty_columns
from icl_bench.search.result import SearchResult
from icl_bench.store.results import CellKey

TERMS = (
    "Yours is the prompt that you use today. A search picks two others and tests them against it: shortest, the "
    "shortest fixed set of demos that looked as good, and best, the prompt that looked most accurate."
)
ON_INTERVALS = (
    "Brackets hold intervals in percentage points, widened because the search looks at its results several times. The "
    "chance that it wrongly calls any prompt better, or within the margin of loss that you accept, is at most 5%."
)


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
    pick, today = search.recommended, search.today
    if not search.path.contenders:
        return "The search was stopped before it had chosen, so there is no decision yet."
    if pick is None or pick.candidate is None:
        return _why_not_fewer(search) if search.nothing_works else _why_keep_today(search)
    candidate, yours = pick.candidate, f"your {today.k}" if today.k else "your prompt with none"
    if not candidate.k:
        subject = f"A prompt with {prompt_name(candidate)} does"
    elif candidate.is_plain_set and set(candidate.rows) == set(today.rows):
        subject, yours = "Another order of your demos does", "today's"
    else:
        subject = f"{prompt_name(candidate)} {'does' if candidate.k == 1 else 'do'}"
    if pick.verdict == "better":
        return f"{subject} better than {yours}."
    return f"{subject} as well as {yours}, to within {margin_text(search)}."


def _why_not_fewer(search: SearchResult) -> str:
    commonest = f'"{excerpt(search.commonest_label)}"' if search.commonest_label else "the commonest answer"
    accuracy, constant = search.today_accuracy, search.facts.commonest_share
    if round(accuracy.value, 6) > round(constant, 6):
        return f"Your prompt is not shown to beat always giving {commonest}, so there is no advice on demos."
    return f"Nothing works: your prompt does no better than always giving {commonest}."


def _why_keep_today(search: SearchResult) -> str:
    if waiting := rows_to_label(search.decisions):
        return f"The decision waits for the labels of {counted(len(waiting), 'row')}."
    if search.shortest.verdict == "worse":
        return f"Keep your prompt: the closest shorter one loses more than {margin_text(search)}."
    return "Keep your prompt for now: no other is confirmed."


def on_several(searches: Sequence[SearchResult]) -> str:
    def state(search: SearchResult) -> str:
        if not search.path.contenders:
            return "unfinished"
        return search.recommended.verdict if search.recommended else "unconfirmed"

    phrases = {
        "better": "found a better prompt",
        "enough": "found a shorter prompt that does as well",
        "unconfirmed": "found no confirmed change",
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

    headers = ["model", "dataset", "strategy", "decision", "your accuracy", "the pick's", "against yours"]
    rows = [[*search.info.key, headline(search), *figures(search)] for search in searches]
    first = 0 if len({search.info.key.run for search in searches}) > 1 else 1
    return without_empty_columns(headers[first:], [row[first:] for row in rows])


def on_outdated(key: CellKey) -> str:
    return (
        f"{', '.join(key)}: the task has changed since the search was recorded, so its decision was taken out of the "
        "reports. Record the search again, which uses every reply that still fits."
    )


def prompt_command(search: SearchResult, flags: Sequence[str] = ()) -> str:
    pick = ["--pick", search.recommended.pick] if search.recommended else []
    return shlex.join(["icl-bench", "prompt", search.info.dataset, *pick, *flags])


def full_prompt_command(search: SearchResult) -> str:
    """For a page, which may be read when the study holds other searches too."""
    return prompt_command(search, ["--model", search.info.key.run, "--strategy", search.info.strategy])


def on_pick(search: SearchResult, decision: Decision) -> str:
    """One pick, as `icl-bench prompt` introduces it."""
    verdicts = {
        "better": "is better than yours",
        "enough": f"is within {margin_text(search)} of yours",
        "worse": f"loses more than {margin_text(search)}",
        "undecided": "is not confirmed",
    }
    name = f"{decision.pick}, with {prompt_name(decision.candidate)}," if decision.candidate else decision.pick
    change = f": {change_text(search, decision)} points on {decision.change.n:,} queries" if decision.pairs else ""
    caution = f" {_why_not_fewer(search)}" if search.nothing_works and decision != search.recommended else ""
    return f"{name} {verdicts[decision.verdict]}{change}.{caution}"


def how_to_serve(demos: Demos) -> str:
    fixed = f"{counted(len(demos.fixed), 'fixed demo')} and then " if demos.fixed else ""
    return (
        f"Its demos differ for each question: {fixed}the {counted(demos.k, 'nearest row')} of your demos and pool by "
        f"{SELECTORS[demos.selector]}, the nearest last. To serve it, ship the study folder with its task files "
        "and call icl_bench.load(STUDY).messages(question). --python writes that call with the folder's present path. "
        "Otherwise the prompt is shown for --question TEXT, or for a sample query."
    )
