"""What prompts, demos and labels are called in sentences."""

from collections import Counter
from textwrap import shorten

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.experiments.search import Candidate
from icl_bench.reporting.formats import counted

_MOST_LABELS = 8
SELECTORS = {"bm25": "BM25", "embedding": "embedding"}


def prompt_name(candidate: Candidate) -> str:
    if candidate.selector != "fixed":
        return counted(candidate.k, "retrieved demo")
    return counted(candidate.k, "demo") if candidate.k else "no demos"


def demo_count(candidate: Candidate) -> str:
    return str(candidate.k) if candidate.selector == "fixed" else f"{candidate.k} retrieved"


def row_name(search: SearchSummary, row: str) -> str:
    """Today's demos go by their place in the prompt, and pool rows by their ids."""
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
