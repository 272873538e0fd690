"""The search's part of recommendation.md."""

from collections.abc import Iterable, Sequence

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.reporting.formats import markdown_text
from icl_bench.reporting.pages import templates
from icl_bench.reporting.search import decision, tables


def search_section(searches: Sequence[SearchSummary], figures: Iterable[str]) -> str:
    context = {"decision": decision, "search_tables": tables, "figures": list(figures), "code": _code}
    return templates.get_template("search.md.jinja").render(context, searches=searches)


def _code(command: str) -> str:
    """A command that can be copied. One with a name that could end a code span is escaped as text."""
    plain = command.isprintable() and not set(command) & set("`<>")
    return f"`{command}`" if plain else markdown_text(command)
