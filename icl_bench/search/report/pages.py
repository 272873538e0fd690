"""Searches -> their files in one run's report folder."""

from collections.abc import Iterable, Sequence
from math import isnan, nan
from pathlib import Path

from icl_bench.llm.prices import mean_tokens
from icl_bench.reporting.files import Files
from icl_bench.reporting.pages import renderer
from icl_bench.search.report import details, grids, names, remarks, table, words
from icl_bench.search.report.charts import frontier_chart, search_chart
from icl_bench.search.result import SearchResult
from icl_bench.store.outcomes import csv_lines, safe_field

COLUMNS = (
    "model,dataset,strategy,pick,selector,k,verdict,estimate,low,high,n,accuracy,prompt_tokens,calls,"
    "recommended,chance,pick_model,pick_prompt,usd_per_1000,metric"
)
# What is deleted from a run's folder once no search gives it.
SEARCH_FILES = (
    "searches/*/*.json",
    "searches/*/*.csv",
    "searches/*/*.md",
    "decisions.csv",
    "figures/search.svg",
    "figures/frontier.svg",
)

render = renderer(
    "icl_bench.search.report", details=details, grids=grids, names=names, remarks=remarks, table=table, words=words
)


def page_of(search: SearchResult) -> Path:
    return Path(search.FOLDER, search.info.dataset, f"{search.info.strategy}.md")


def search_files(searches: Sequence[SearchResult]) -> Files:
    files: Files = {page_of(search): render("search.md", search=search) for search in searches}
    charts = {"search.svg": search_chart(searches), "frontier.svg": frontier_chart(searches)}
    files |= {Path("figures", name): chart for name, chart in charts.items() if chart.panels}
    return files | {Path("decisions.csv"): decisions_csv(searches)}


def decisions_csv(searches: Iterable[SearchResult]) -> str:
    def figure(value: float, decimals: int = 6) -> str:
        return "" if isnan(value) else f"{value:z.{decimals}f}"

    rows = []
    for search in searches:
        for decision in search.decisions:
            selector, k, *_ = decision.candidate or ("", "")
            estimate, low, high, n = decision.change
            tokens = mean_tokens(outcome.reply for outcome in decision.outcomes)
            of_pick = [*map(safe_field, search.info.key), decision.pick, selector, k, decision.verdict]
            costs = [figure(tokens.prompt if tokens else nan, 1), len(search.outcomes)]
            advice = [str(decision is search.recommended).lower(), figure(decision.chance, 3)]
            candidate = decision.candidate or search.today
            recipe = map(safe_field, (search.model_of(candidate), search.wording_of(candidate)))
            price, metric = (
                figure(search.usd_per_1000(candidate, decision.outcomes)),
                safe_field(search.path.metric or "mean"),
            )
            figures = [*map(figure, (estimate, low, high)), n, figure(decision.accuracy)]
            rows.append([*of_pick, *figures, *costs, *advice, *recipe, price, metric])
    return f"{COLUMNS}\n{csv_lines(rows)}"
