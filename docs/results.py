"""The manual's figures of the reference study, read from the reports. cog writes them into the pages."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from icl_bench.llm.prices import mean_tokens
from icl_bench.reporting.formats import percent, with_interval
from icl_bench.search.decision import Decision
from icl_bench.search.report.names import demo_count, prompt_name
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate
from icl_bench.study.analysis.claims import PAPER

REPORTS = Path(__file__).parents[1] / "reports"
MODEL = "SmolLM2-1.7B-Instruct-Q4_0"
STRATEGIES = ("cot", "standard")

IN_THE_PAPER = {
    "one_demo_suffices": "0 to 7 points apart",
    "easy_dominates": f"on {sum(figures.easy_share > 0.5 for figures in PAPER.values())} of {len(PAPER)} datasets",
    **dict.fromkeys(
        ["one_positive_beats_all", "positives_hurt", "negatives_help", "all_demos_help_hard_only"], "found"
    ),
}

_claims = pd.read_csv(REPORTS / MODEL / "claims.csv").rename(columns={"estimate": "value"})
_searches = [SearchResult.read(path) for path in SearchResult.stored_in(REPORTS)]


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return f"\n{tabulate(rows, headers, 'github', disable_numparse=True)}\n"


def _only(frame: pd.DataFrame, **values: str) -> Estimate:
    (row,) = frame[(frame[list(values)] == list(values.values())).all(axis="columns")][list(Estimate._fields)].values
    return Estimate(*row[:3], int(row[3]))


def _pooled(claim: str, strategy: str) -> str:
    rows = _claims.query("dataset == 'pooled' and claim == @claim and strategy == @strategy")
    estimate = _only(rows, claim=claim)
    if not estimate.n:
        return "no queries" if claim in IN_THE_PAPER else "not recorded"
    figure = with_interval(estimate, signed=claim != "easy_dominates")
    return f"{rows['verdict'].item()}: {figure}, n = {estimate.n}"


def _tally(claim: str) -> str:
    verdicts = _claims.query("dataset != 'pooled' and claim == @claim and n > 0")["verdict"].tolist()
    return " / ".join(str(verdicts.count(verdict)) for verdict in ("holds", "fails", "undecided"))


def _search_name(search: SearchResult) -> str:
    run, dataset, strategy = search.info.key
    remarks = [run.split("-")[1]] if run != MODEL else []
    remarks += [strategy] if strategy != "standard" else []
    return ", ".join([dataset, *remarks])


def decisions() -> str:
    def shown(search: SearchResult) -> Decision:
        return search.recommended or search.shortest

    def figures(search: SearchResult) -> list[str]:
        pick = shown(search)
        own, yours = (mean_tokens(outcome.reply for outcome in side).prompt for side in zip(*pick.pairs, strict=True))
        nearest = pick is search.best and search.without_a_model
        return [
            f"{percent(pick.today_accuracy)}% → {percent(pick.accuracy)}%",
            with_interval(pick.change, signed=True),
            f"{yours:,.0f} → {own:,.0f}",
            f"{percent(nearest.value)}%" if nearest else "",
        ]

    def decision(search: SearchResult) -> str:
        pick = shown(search)
        return f"{pick.verdict.capitalize()}: {prompt_name(pick.candidate)} against {search.today.k}."

    tested = [search for search in _searches if shown(search).pairs]
    rows = [(_search_name(search), decision(search), *figures(search)) for search in tested]
    return _table(("Dataset", "Decision", "Accuracy", "Change in points", "Prompt tokens", "No model"), rows)


def picks() -> str:
    rows = [
        (
            _search_name(search),
            f"`{pick.pick}`",
            demo_count(pick.candidate),
            f"`{pick.verdict}`",
            percent(pick.accuracy),
            with_interval(pick.change, signed=True),
            f"{pick.change.n:,}",
            f"{len(search.outcomes):,}",
        )
        for search in _searches
        for pick in search.decisions
        if pick.candidate and pick.pairs
    ]
    return _table(("Search", "Pick", "Demos", "Verdict", "Accuracy", "Against today's", "Queries", "Calls"), rows)


def claims() -> str:
    rows = [
        (f"`{claim}`", IN_THE_PAPER.get(claim, "not tested"), *(_pooled(claim, s) for s in STRATEGIES), _tally(claim))
        for claim in _claims["claim"].unique()
    ]
    return _table(("Claim", "The paper", "`cot`", "`standard`", "Cells that hold / fail / are undecided"), rows)
