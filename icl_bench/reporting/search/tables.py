"""The tables under a decision, and decisions.csv."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from math import isnan

from icl_bench.analysis.search.labels import accuracy_by_label, confusions, uncovered
from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.core import Outcome
from icl_bench.experiments.search import Candidate
from icl_bench.reporting.formats import counted, percent, points, with_interval
from icl_bench.reporting.search.decision import Table
from icl_bench.reporting.search.names import SELECTORS, excerpt, label_list, prompt_name, row_name
from icl_bench.store.csv_files import csv_lines, safe_field

COLUMNS = "model,dataset,strategy,pick,selector,k,verdict,estimate,low,high,n,accuracy,prompt_tokens,calls"
_MOST_ROWS, _MOST_CONFUSIONS, _MOST_CANDIDATES, _MOST_ROWS_NAMED = 100, 5, 12, 8
_MOST_INVENTED_NAMED = 3
_LONGEST_DEMO = 1000  # characters


def decisions_csv(searches: Iterable[SearchSummary]) -> str:
    def figure(value: float, decimals: int = 6) -> str:
        return "" if isnan(value) else f"{value:z.{decimals}f}"

    rows = []
    for search in searches:
        for decision in search.decisions:
            selector, k, _ = decision.candidate or ("", "", ())
            estimate, low, high, n = decision.change
            names = [*map(safe_field, search.info.key), decision.pick, selector, k, decision.verdict]
            costs = [figure(decision.prompt_tokens, 1), decision.calls]
            rows.append([*names, *map(figure, (estimate, low, high)), n, figure(decision.accuracy), *costs])
    return f"{COLUMNS}\n{csv_lines(rows)}"


def fixed_picks(search: SearchSummary) -> dict[str, Candidate]:
    """The picks that have demos to list, by name. One prompt that is both picks stands once."""
    names: dict[Candidate, list[str]] = {}
    for decision in search.decisions:
        if decision.candidate and decision.candidate.rows:
            names.setdefault(decision.candidate, []).append(decision.pick)
    return {" and ".join(picks): candidate for candidate, picks in names.items()}


def demos(search: SearchSummary, candidate: Candidate) -> Table:
    rows = {name: search.facts.rows[name] for name in candidate.rows}
    if not any(row.question for row in rows.values()):
        return ["Demo", "Id"], [[row_name(search, name), name] for name in rows]
    return ["Demo", "Question", "Answer"], [
        [row_name(search, name), excerpt(row.question, _LONGEST_DEMO), excerpt(row.answer, _LONGEST_DEMO)]
        for name, row in rows.items()
    ]


def on_uncovered(search: SearchSummary, candidate: Candidate) -> str:
    missing = uncovered(candidate, search.facts)
    return f"None of them shows {label_list(missing)}." if missing else "They show every label."


def _tested(search: SearchSummary) -> dict[str, list[Outcome]]:
    """The outcomes that may be shown as each prompt's own. A pick's are never those that it was chosen on."""
    if search.path.unlabelled or not search.today_confirming:
        return {"yours": search.today_shown}
    shortest, best = ([pair.pick for pair in decision.pairs] for decision in search.decisions)
    picks = {"shortest and best": shortest} if shortest == best else {"shortest": shortest, "best": best}
    return {"yours": search.today_shown} | {name: outcomes for name, outcomes in picks.items() if outcomes}


def by_label(search: SearchSummary) -> Table:
    """The labels that today's prompt does worst on come first."""
    columns = {name: accuracy_by_label(outcomes, search.facts) for name, outcomes in _tested(search).items()}
    today, shown = columns["yours"], Counter(search.facts.rows[row].label for row in search.today.rows)
    rows = [
        [excerpt(label), str(shown[label])]
        + [f"{each[label].value:.0%} of {each[label].n:,}" if label in each else "" for each in columns.values()]
        for label in sorted(today, key=lambda label: (today[label].value, label))
    ]
    return ["Label", "Your demos", *(name.capitalize() for name in columns)], _shortened(rows)


def _shortened(rows: list[list[str]]) -> list[list[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], [f"{len(rows) - _MOST_ROWS:,} more", *[""] * (len(rows[0]) - 1)]]


def by_field(search: SearchSummary) -> Table:
    """The fields that today's prompt does worst on come first. Those that no gold has share the last row."""
    columns = {name: {result.field: result for result in results} for name, results in search.fields.items()}
    today = columns["yours"]
    fields = dict.fromkeys(chain(sorted(today, key=lambda field: today[field].f1), *columns.values()))

    def figures(field: str) -> Iterator[str]:
        for results in columns.values():
            one = results.get(field)
            yield f"{percent(one.f1)} ({one.right:,} of {one.expected:,})" if one else ""

    in_golds = {result.field for results in search.fields.values() for result in results if result.expected}
    rows = _shortened([[excerpt(field), *figures(field)] for field in fields if field in in_golds])
    if invented := [excerpt(field) for field in fields if field not in in_golds]:
        names = _first_few(invented, _MOST_INVENTED_NAMED)
        given = (sum(one.given for one in results if one.field not in in_golds) for results in search.fields.values())
        rows.append([f"In no gold: {names}", *(counted(values, "value") for values in given)])
    return ["Field", *map(str.capitalize, columns)], rows


def commonest_confusions(search: SearchSummary) -> Table:
    return ["Prompt", "Label", "Was answered", "Times"], [
        [name, excerpt(label), "(unreadable)" if answer is None else excerpt(answer), f"{times:,} of {queries:,}"]
        for name, outcomes in _tested(search).items()
        for label, answer, times, queries in confusions(outcomes, search.facts)[:_MOST_CONFUSIONS]
    ]


def candidates(search: SearchSummary) -> Table:
    return ["Candidate", "Demos", "Queries", "Likely gain", "Tokens against yours"], [
        [prompt_name(candidate), _rows_of(search, candidate), str(queries), points(gain), f"{tokens:+z,.0f}"]
        for candidate, _, queries, gain, tokens in search.tried[:_MOST_CANDIDATES]
    ]


def _rows_of(search: SearchSummary, candidate: Candidate) -> str:
    if candidate.selector != "fixed":
        return f"by {SELECTORS[candidate.selector]}"
    today = search.today.rows
    if candidate.k > _MOST_ROWS_NAMED and set(candidate.rows) <= set(today) and len(today) - candidate.k <= 1:
        left_out = [row_name(search, row) for row in today if row not in candidate.rows]
        return f"yours without {left_out[0]}" if left_out else "yours in another order"
    names = [row_name(search, row).removeprefix("demo ") for row in candidate.rows]
    return _first_few(names, _MOST_ROWS_NAMED)


def _first_few(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def exploratory_findings(search: SearchSummary) -> Iterator[str]:
    for k, of_today, change, answers_changed in search.reorderings:
        yield (
            f"Order alone: {'your' if of_today else 'a set of'} {k} demos in another order changed "
            f"{answers_changed:.0%} of {change.n} answers, and accuracy by {with_interval(change, signed=True)} points."
        )
    for selector, accuracy in search.nearest_label_in_choosing.items():
        yield (
            f"No model: copying the label of the nearest row by {SELECTORS[selector]} gets "
            f"{percent(accuracy.value)}% of {accuracy.n} queries right."
        )
    if search.today.k > 1 and not search.suspects:
        yield "None of your demos was shown to do harm within a set. A small harm would go unnoticed."
