"""What prompts, demos, labels and figures are called in sentences."""

from collections import Counter
from math import isnan
from textwrap import shorten

from icl_bench.core import Matching
from icl_bench.grading.recall import Recall
from icl_bench.reporting.formats import counted, percent, points
from icl_bench.search.decision import Decision
from icl_bench.search.grid import WITH_REASONING
from icl_bench.search.path import Candidate
from icl_bench.search.pool import OF_A_QUERY, OF_A_WORDING, OF_THE_TEACHER
from icl_bench.search.result import SearchResult

_MOST_LABELS = 8
_SOURCES = {"taught": "partly model-labelled"}


def nearness(selector: str, matching: Matching) -> str:
    return {"words": "BM25", "grams": "character n-grams"}[matching] if selector == "bm25" else selector


def prompt_name(candidate: Candidate) -> str:
    counts = {"demo": len(candidate.rows), "retrieved demo": candidate.nearest}
    demos = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return (demos or "no demos") + _in_brackets(candidate.variant, _SOURCES.get(candidate.source, ""))


def demo_count(candidate: Candidate) -> str:
    fixed = f"{len(candidate.rows)} + " if candidate.rows else ""
    count = f"{fixed}{candidate.nearest} retrieved" if candidate.nearest else str(candidate.k)
    return count + _in_brackets(_SOURCES.get(candidate.source, ""))


def _in_brackets(*parts: str) -> str:
    return f" ({', '.join(filter(None, parts))})" if any(parts) else ""


def recipe_name(search: SearchResult, candidate: Candidate) -> str:
    """Such as "small-model under terse.yaml with 4 retrieved demos". It names what differs from today's."""
    model, wording = search.model_of(candidate), search.wording_of(candidate)
    name = "the prompt" if model == search.model_of(search.today) else model
    if wording == WITH_REASONING:
        name = f"{name}, reasoning first,"
    elif wording != search.wording_of(search.today):
        name = wording if name == "the prompt" else f"{name} under {wording}"
    return f"{name} with {prompt_name(candidate._replace(variant=''))}"


def models_of(search: SearchResult) -> list[str]:
    """Today's first."""
    return list(dict.fromkeys([search.model_of(search.today), *(one.model for one in search.path.variants.values())]))


def pick_name(search: SearchResult, pick: str, candidate: Candidate) -> str:
    """Such as "best, with 4 demos" or "cheapest, small-model with 4 demos"."""
    return f"{pick}, {recipe_name(search, candidate) if candidate.variant else f'with {prompt_name(candidate)}'}"


def is_model_labelled(row: str) -> bool:
    """Of a labelled row, a teacher writes only the reasoning or other fields."""
    return row.startswith(OF_THE_TEACHER) and not row.startswith(OF_THE_TEACHER + OF_A_QUERY)


def row_name(search: SearchResult, row: str) -> str:
    """Today's demos go by their place in the prompt, and other rows by their ids."""
    if is_model_labelled(row):
        return f"model-labelled row {row.removeprefix(OF_THE_TEACHER)}"
    if row.startswith(OF_THE_TEACHER):
        return f"{row_name(search, row.removeprefix(OF_THE_TEACHER))} (filled in by the teacher)"
    if row.startswith(OF_A_QUERY):
        return f"row {row.removeprefix(OF_A_QUERY)}"
    if row.startswith(OF_A_WORDING):
        return f"a demo of {row.removeprefix(OF_A_WORDING).rpartition(':')[0]}"
    return f"demo {search.facts.rows[row].number}" if row in search.today.rows else f"pool row {row}"


def excerpt(text: str, width: int = 60) -> str:
    """One line, cut at a word if it has spaces to cut at."""
    cut = shorten(text, width, placeholder="…")
    return cut if len(cut) > width // 2 or not cut.endswith("…") else " ".join(text.split())[: width - 1] + "…"


def label_list(labels: Counter[str]) -> str:
    """The commonest first."""
    names = [excerpt(label) for label, _ in sorted(labels.items(), key=lambda item: (-item[1], item[0]))]
    more = f" and {len(names) - _MOST_LABELS} more" if len(names) > _MOST_LABELS else ""
    return ", ".join(names[:_MOST_LABELS]) + more


def margin_text(search: SearchResult) -> str:
    margin = round(100 * search.path.margin, 6)
    return f"{margin:g} point{'' if margin == 1 else 's'}"


def change_text(search: SearchResult, decision: Decision) -> str:
    """With a second decimal where one would put a bound on its threshold, and seem to deny the verdict."""
    value, low, high, _ = decision.change
    thresholds = {points(0), points(-search.path.margin)}
    decimals = 2 if low < high and {points(low), points(high)} & thresholds else 1
    return f"{points(value)} ({100 * low:+z.{decimals}f} to {100 * high:+z.{decimals}f})"


def percent_text(fraction: float) -> str:
    return "" if isnan(fraction) else f"{percent(fraction)}%"


def price_text(search: SearchResult, usd_per_1000: float) -> str:
    if isnan(usd_per_1000):
        return "unknown" if any(search.facts.prices.values()) else ""
    return f"{usd_per_1000:,.{2 if usd_per_1000 >= 0.1 else 4}f}"


def seconds_text(search: SearchResult, candidate: Candidate) -> str:
    return "" if (seconds := search.seconds_of(candidate)) is None else f"{seconds:.2f}"


def chance_text(chance: float) -> str:
    """It rests on a model of the gains, so it is never given as certain."""
    return "" if isnan(chance) else "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def rare_name(recall: Recall) -> str:
    return excerpt(recall.labels[0], 30) if len(recall.labels) == 1 else "rare labels"
