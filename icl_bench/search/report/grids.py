"""The parts of a page that only a search over several models or wordings has."""

from collections.abc import Iterator, Sequence

from icl_bench.llm.prices import describe_prices
from icl_bench.reporting.formats import Table, counted, listed, points
from icl_bench.reporting.pages import address
from icl_bench.search.grid import WITH_REASONING
from icl_bench.search.path import Variant
from icl_bench.search.report.comparisons import YOURS, comparisons
from icl_bench.search.report.details import Section, exploratory_findings, which_demos
from icl_bench.search.report.frontier import Entry, entries, frontier_of, on_left_out, view_of_entry
from icl_bench.search.report.names import demo_count, models_of, price_text, recipe_name, seconds_text
from icl_bench.search.report.savings import on_no_saving
from icl_bench.search.report.table import without_empty_columns
from icl_bench.search.report.troubles import troubles_text
from icl_bench.search.result import SearchResult

_MOST_ROWS_NAMED = 2
_ON_EXPLORATORY = (
    "A prompt that is no pick is exploratory, and may rest on fewer rows. It stands at its likely gain, which is drawn "
    "towards those of similar prompts, and not at the score that it got."
)
_ON_SECONDS = " Seconds are the median time of a reply, as measured during the search."


def frontier_section(search: SearchResult) -> Section | None:
    """None where nothing has a price."""
    if not (front := frontier_of(found := entries(search))):
        return None
    text = (
        "Each point is a prompt, at your accuracy plus its gain in points. The table lists the frontier: the prompts "
        f"that are expected to score higher than all cheaper ones. {_ON_EXPLORATORY}"
    )
    findings = [*on_left_out(search, found), *on_no_saving(search)]
    return _section(search, "Accuracy against dollars", text, front, findings, in_full=False)


def tried_section(search: SearchResult) -> Section | None:
    if not (found := entries(search)):
        return None
    text = f"A gain is in points over your prompt. {_ON_EXPLORATORY} It was dropped once it was unlikely to be a pick."
    findings = [] if search.path.raced else list(exploratory_findings(search))
    return _section(search, "All that was tried", text, found, findings, in_full=True)


def _section(
    search: SearchResult, title: str, text: str, found: Sequence[Entry], findings: Sequence[str], *, in_full: bool
) -> Section:
    text += _ON_SECONDS if search.facts.seconds else ""
    return Section(title, text, _table(search, found, in_full), findings, links_to(search, found))


def _table(search: SearchResult, found: Sequence[Entry], in_full: bool) -> Table:
    # Models count tokens differently, and charge differently for them.
    tokens = {one.candidate: one.extra_tokens for one in search.tried if in_full and len(models_of(search)) == 1}

    def row(entry: Entry) -> dict[str, str]:
        candidate = entry.candidate
        which = which_demos(search, candidate, _MOST_ROWS_NAMED) if in_full and candidate != search.today else ""
        return {
            "Prompt": " and ".join(entry.roles) or "exploratory",
            "Model": search.model_of(candidate),
            "Wording": search.wording_of(candidate) or YOURS,
            "Demos": demo_count(candidate),
            "Queries": f"{entry.gain.n:,}",
            "Likely gain": "" if candidate == search.today else points(entry.gain.value),
            "$ per 1,000": price_text(search, entry.usd_per_1000),
            "Seconds": seconds_text(search, candidate),
            "Tokens against yours": f"{tokens[candidate]:+z,.0f}" if candidate in tokens else "",
            "No answer": troubles_text(search.outcomes_under(candidate)) if in_full else "",
            "Which demos": which,
        }

    rows = list(map(row, found))
    return without_empty_columns(list(rows[0]), [list(one.values()) for one in rows])


def links_to(search: SearchResult, found: Sequence[Entry]) -> list[str]:
    """In the explorer: each one's first request, in the list of the rows that it gains and loses."""
    keys = {pick: one.decision.pick for one in comparisons(search) for pick in one.title.split(" and ")}

    def link(entry: Entry) -> str:
        view = view_of_entry(search, entry)
        trial = YOURS if entry.candidate == search.today else keys.get(view, view)
        return address(search.info.key, view, order="falling" if view != YOURS else "", trial=trial)

    return list(map(link, found))


def point_text(search: SearchResult, entry: Entry) -> str:
    """What a point of the figure is, for a reader who points at it or cannot see it."""
    gain = f"likely gain {points(entry.gain.value)} on {counted(entry.gain.n, 'query', 'queries')}"
    seconds = seconds_text(search, entry.candidate)
    figures = [
        gain if entry.candidate != search.today else "",
        f"${price_text(search, entry.usd_per_1000)} per 1,000",
        seconds and f"{seconds} seconds",
    ]
    name = f"{' and '.join(entry.roles) or 'exploratory'}: {recipe_name(search, entry.candidate)}"
    return "; ".join(filter(None, [name, *figures]))


def what_was_run(search: SearchResult) -> Iterator[str]:
    """Every model and every wording."""
    if not search.path.compares_variants:
        return
    for number, model in enumerate(models_of(search)):
        prices = search.facts.prices.get(model)
        down = " It failed, and took no further part." if model in search.path.down else ""
        role = "Another model" if number else "Your model"
        yield f"{role}, {model}: {describe_prices(prices) if prices else 'no price is known'}.{down}"
    wordings = {variant.wording: _wording_name(variant) for variant in search.path.variants.values()}
    todays = wordings.pop(search.path.variant_of(search.today).wording)
    yield f"Wordings: {listed([f'{todays} (yours)' if todays else YOURS, *wordings.values()])}."


def _wording_name(variant: Variant) -> str:
    if variant.wording == WITH_REASONING:
        return f"{WITH_REASONING} (yours, with the teacher's rationales)"
    return f"{variant.wording} (written by the teacher)" if variant.is_written else variant.wording
