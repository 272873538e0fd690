"""The detail behind a decision, which its page and the explorer both show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from icl_bench.core import Outcome
from icl_bench.grading.json_values import FieldResult
from icl_bench.reporting.formats import Table, counted, percent, points, with_interval
from icl_bench.reporting.pages import address
from icl_bench.search.audit import reorderings
from icl_bench.search.evidence import Facts
from icl_bench.search.path import Candidate
from icl_bench.search.report.comparisons import YOURS, Column, Confusion, confusions, lineups, view_of
from icl_bench.search.report.names import excerpt, label_list, nearness, prompt_name, recipe_name, row_name
from icl_bench.search.report.table import without_empty_columns
from icl_bench.search.report.troubles import troubles_text
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate, mean

_MOST_ROWS, _MOST_CANDIDATES = 100, 12
_MOST_ROWS_NAMED, _MOST_INVENTED_NAMED, _MOST_IDS = 8, 3, 3
_FEWEST_FOR_A_PERCENTAGE = 10
_LONGEST_DEMO = 1000  # characters


class Section(NamedTuple):
    title: str
    text: str
    table: Table
    findings: Sequence[str] = ()
    links: Sequence[str] = ()  # for each row, the explorer's address of its queries


def sections(search: SearchResult, *, with_ids: bool = False) -> Iterator[Section]:
    """`with_ids` is for a page that cannot link to the queries."""
    tables = lineups(search)
    for columns in tables:
        picks = f": {columns[1].title} against yours" if len(tables) > 1 else ""
        yield from (one._replace(title=one.title + picks) for one in _on_errors(search, columns, with_ids))
    if search.path.compares_variants:
        return  # grids.py has its table
    if search.tried and search.path.raced:
        text = (
            "A likely gain is in points over your prompt. It is drawn towards those of similar prompts, the more so "
            "the fewer rows it rests on. A prompt was dropped once it was unlikely to become a pick."
        )
        yield Section("All that was tried", text, candidates(search))
    elif search.tried:
        text = (
            f"All of this comes from the {len(search.path.choosing)} queries on which the picks were chosen. It is not "
            f"confirmed, and it flatters the winners. Of {len(search.tried)} candidates, these went furthest. A likely "
            "gain is in points over your prompt, and is drawn towards those of similar candidates."
        )
        yield Section("Exploratory", text, candidates(search), list(exploratory_findings(search)))


def _on_errors(search: SearchResult, columns: Sequence[Column], with_ids: bool) -> Iterator[Section]:
    queries = f"{'the same ' if columns[1:] else ''}{counted(len(columns[0].outcomes), 'query', 'queries')}"
    if search.facts.labels:
        text = f"Each prompt's accuracy by label, on {queries}. The labels that yours does worst on come first."
        if search.path.raced and columns[1:]:
            text += (
                " These are plain counts on the rows that the picks were made on, so they flatter the picks a little."
            )
        yield Section("Errors by label", text, by_label(search, columns))
    if found := confusions(search, columns):
        text = f"The wrong answers that each prompt gave most often, on {queries}."
        text += " `icl-bench show` prints a query by its id." if with_ids else " Each count opens its queries."
        links = [_link(search, confusion, columns) for confusion in found]
        yield Section("The commonest confusions", text, _confusion_table(found, with_ids), links=links)
    if fields := _fields_of(search, columns):
        text = (
            f"Each field's F1 score in percent on {queries}, and how many of its gold values the replies gave in the "
            "same place. Your prompt's worst fields come first."
        )
        yield Section("Errors by JSON field", text, by_field(fields))


def fixed_picks(search: SearchResult) -> dict[str, Candidate]:
    """The picks that have demos to list, by name. One prompt that is both picks stands once."""
    names: dict[Candidate, list[str]] = {}
    for decision in search.shown_picks:
        if decision.candidate and decision.candidate.rows:
            names.setdefault(decision.candidate, []).append(decision.pick)
    return {" and ".join(picks): candidate for candidate, picks in names.items()}


def demos(search: SearchResult, candidate: Candidate) -> Table:
    rows = {name: search.facts.rows[name] for name in candidate.rows}
    if not any(row.question for row in rows.values()):
        return ["Demo", "Id"], [[row_name(search, name), name] for name in rows]
    return ["Demo", "Question", "Answer"], [
        [row_name(search, name), excerpt(row.question, _LONGEST_DEMO), excerpt(row.answer, _LONGEST_DEMO)]
        for name, row in rows.items()
    ]


def on_recipe(search: SearchResult, candidate: Candidate) -> str:
    """What a list of its fixed demos leaves unsaid, in a search over several models or wordings."""
    if not (search.path.compares_variants and (candidate.variant or candidate.nearest)):
        return ""
    return f"It is {recipe_name(search, candidate)}." + (
        " The retrieved ones follow these." if candidate.nearest else ""
    )


def on_uncovered(search: SearchResult, candidate: Candidate) -> str:
    missing = search.uncovered(candidate)
    return f"None of them shows {label_list(missing)}." if missing else "They show every label."


def by_label(search: SearchResult, prompts: Sequence[Column]) -> Table:
    """The labels that today's prompt does worst on come first."""
    columns = {prompt.title: _accuracy_by_label(prompt.outcomes, search.facts) for prompt in prompts}
    today, shown = columns[YOURS], Counter(search.facts.rows[row].label for row in search.today.rows)
    rows = [
        [excerpt(label), str(shown[label])] + [_share(each[label]) for each in columns.values()]
        for label in sorted(today, key=lambda label: (today[label].value, label))
    ]
    return ["Label", "Your demos", *(name.capitalize() for name in columns)], _shortened(rows)


def _share(accuracy: Estimate) -> str:
    """A percentage of a few rows would claim more than they show."""
    if accuracy.n < _FEWEST_FOR_A_PERCENTAGE:
        return f"{round(accuracy.value * accuracy.n, 1):g} of {accuracy.n}"
    return f"{accuracy.value:.0%} of {accuracy.n:,}"


def _accuracy_by_label(outcomes: Iterable[Outcome], facts: Facts) -> dict[str, Estimate]:
    scores = defaultdict(list)
    for outcome in outcomes:
        if label := facts.labels.get(outcome.trial.query):
            scores[label].append(outcome.score.value)
    return {label: mean(values) for label, values in scores.items()}


def _shortened(rows: list[list[str]]) -> list[list[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], [f"{len(rows) - _MOST_ROWS:,} more", *[""] * (len(rows[0]) - 1)]]


def _fields_of(search: SearchResult, columns: Sequence[Column]) -> dict[str, list[FieldResult]]:
    """By the columns' titles. Empty unless all are stored for these very queries."""
    today, *picks = columns
    is_furthest = {one.trial for one in today.outcomes} == {one.trial for one in search.today_confirming}
    stored_as = {YOURS: YOURS if is_furthest else f"{YOURS} beside {columns[-1].name}"}
    stored_as |= {pick.title: pick.name for pick in picks}
    is_stored = all(name in search.fields for name in stored_as.values())
    return {title: search.fields[name] for title, name in stored_as.items()} if is_stored else {}


def by_field(prompts: Mapping[str, list[FieldResult]]) -> Table:
    """The fields that today's prompt does worst on come first. Those that no gold has share the last row."""
    columns = {name: {result.field: result for result in results} for name, results in prompts.items()}
    today = columns[YOURS]
    fields = dict.fromkeys(chain(sorted(today, key=lambda field: today[field].f1), *columns.values()))

    def figures(field: str) -> Iterator[str]:
        for results in columns.values():
            one = results.get(field)
            yield f"{percent(one.f1)} ({one.right:,} of {one.expected:,})" if one else ""

    in_golds = {result.field for results in prompts.values() for result in results if result.expected}
    rows = _shortened([[excerpt(field), *figures(field)] for field in fields if field in in_golds])
    if invented := [excerpt(field) for field in fields if field not in in_golds]:
        names = _first_few(invented, _MOST_INVENTED_NAMED)
        given = (sum(one.given for one in results if one.field not in in_golds) for results in prompts.values())
        rows.append([f"In no gold: {names}", *(counted(values, "value") for values in given)])
    return ["Field", *map(str.capitalize, columns)], rows


def _confusion_table(found: Sequence[Confusion], with_ids: bool) -> Table:
    def row(one: Confusion) -> list[str]:
        times, ids = f"{len(one.queries):,} of {one.of_label:,}", [_first_few(one.queries, _MOST_IDS)]
        said = [excerpt(text, 40) + (f" ×{count}" if count > 1 else "") for text, count in one.non_labels.most_common()]
        answer = f"{excerpt(one.answer)} {_first_few(said, _MOST_INVENTED_NAMED)}".strip()
        return [one.column.title, excerpt(one.label), answer, times, *(ids if with_ids else ())]

    return ["Prompt", "Label", "Was answered", "Times", *(["Queries"] if with_ids else ())], list(map(row, found))


def _link(search: SearchResult, confusion: Confusion, columns: Sequence[Column]) -> str:
    view = view_of(confusion.column, columns)
    return address(search.info.key, view, group=confusion.name, trial=confusion.column.name)


def candidates(search: SearchResult) -> Table:
    def row(candidate: Candidate, queries: int, gain: float, tokens: float) -> list[str]:
        figures = [str(queries), points(gain), f"{tokens:+z,.0f}", troubles_text(search.outcomes_under(candidate))]
        return [prompt_name(candidate), which_demos(search, candidate), *figures]

    headers = ["Candidate", "Demos", "Queries", "Likely gain", "Tokens against yours", "No answer"]
    return without_empty_columns(headers, [row(*tried) for tried in search.tried[:_MOST_CANDIDATES]])


def which_demos(search: SearchResult, candidate: Candidate, most_named: int = _MOST_ROWS_NAMED) -> str:
    today = search.today.rows
    if candidate.nearest:
        fixed = f"{which_demos(search, Candidate.fixed(candidate.rows), most_named)}, then " if candidate.rows else ""
        return f"{fixed}by {nearness(candidate.selector, search.path.matching)}"
    if candidate.rows and candidate.rows == today:
        return "yours"
    if candidate.k > _MOST_ROWS_NAMED and set(candidate.rows) <= set(today) and len(today) - candidate.k <= 1:
        left_out = [row_name(search, row) for row in today if row not in candidate.rows]
        return f"yours without {left_out[0]}" if left_out else "yours in another order"
    names = [row_name(search, row).removeprefix("demo ") for row in candidate.rows]
    return _first_few(names, most_named)


def _first_few(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def exploratory_findings(search: SearchResult) -> Iterator[str]:
    for k, of_today, change, answers_changed in reorderings(search.evidence):
        yield (
            f"Order alone: {'your' if of_today else 'a set of'} {k} demos in another order changed "
            f"{answers_changed:.0%} of {change.n} answers, and accuracy by {with_interval(change, signed=True)} points."
        )
    for selector in sorted(search.path.retrieved):
        if accuracy := search.nearest_label(selector, search.path.choosing):
            yield (
                f"No model: copying the label of the nearest row by {nearness(selector, search.path.matching)} gets "
                f"{percent(accuracy.value)}% of {accuracy.n} queries right."
            )
    if search.today.k > 1 and not search.suspects:
        yield "None of your demos was shown to do harm within a set. A small harm would go unnoticed."
