"""The manual's figures of the shipped runs, read from the reports. cog writes them into the pages."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from icl_bench.reporting.formats import percent, with_interval
from icl_bench.search.report.names import demo_count
from icl_bench.search.report.words import decision_text
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate
from icl_bench.study.analysis.claims import PAPER

REPORTS = Path(__file__).parents[1] / "reports"
MODEL = "SmolLM2-1.7B-Instruct-Q4_0"
AGAINST_DSPY, TWO_MODELS = ("trec_at_100", "banking77_at_100", "snips_restaurant_at_100"), "trec_at_100_with_log"
SHORT_NAMES = {"KNNFewShot": "DSPy, `KNNFewShot`", "BootstrapFewShotWithRandomSearch": "DSPy, random search"}

IN_THE_PAPER = {
    "one_demo_suffices": "0 to 7 points apart",
    "easy_dominates": f"on {sum(figures.easy_share > 0.5 for figures in PAPER.values())} of {len(PAPER)} datasets",
    **dict.fromkeys(
        ["one_positive_beats_all", "positives_hurt", "negatives_help", "all_demos_help_hard_only"], "found"
    ),
}
CSQA_METRICS = {
    ("random_k", 0): "No demos",
    ("one_expected", None): "One random demo",
    ("all_demos", None): "All 7 demos",
    ("best_fixed", None): "The demo that did best on other queries",
    ("neighbours", None): "The demo that did best on similar queries",
    ("one_positive", None): "The best of the 7 demos, picked with the gold",
    ("pass_at", 7): "The best of 7 sampled replies to one random demo, picked with the gold",
}

_claims = pd.read_csv(REPORTS / MODEL / "claims.csv").rename(columns={"estimate": "value"})
_searches = {search.info.dataset: search for search in map(SearchResult.read, SearchResult.stored_in(REPORTS))}


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return f"\n{tabulate(rows, headers, 'github', disable_numparse=True)}\n"


def _only(frame: pd.DataFrame) -> Estimate:
    (row,) = frame[list(Estimate._fields)].values
    return Estimate(*row[:3], int(row[3]))


# At 100 labels


def decision(dataset: str) -> str:
    """The headline and the table, as `icl-bench tune` prints them."""
    headline, table, *_ = decision_text(_searches[dataset]).split("\n\n")
    return f"\n```text\n{headline}\n\n{table}\n```\n"


def _unseen(dataset: str) -> list:
    (path,) = REPORTS.glob(f"*/unseen/{dataset}.csv")
    return list(pd.read_csv(path).replace(SHORT_NAMES).itertuples())


def _lead(row) -> str:
    return (
        "" if pd.isna(row.lead) else with_interval(Estimate(row.lead, row.lead_low, row.lead_high, row.n), signed=True)
    )


def side_by_side() -> str:
    def cell(row) -> str:
        mark = " ↓" if row.lead_low > 0 else " ↑" if row.lead_high < 0 else ""
        return f"{percent(row.accuracy)}%{mark}" + (f" ({row.prompt_tokens:,.0f})" if row.prompt_tokens else "")

    columns = [{row.prompt: cell(row) for row in _unseen(dataset)} for dataset in AGAINST_DSPY]
    rows = [(prompt, *(column[prompt] for column in columns)) for prompt in columns[0]]
    return _table(("", *(name.removesuffix("_at_100") for name in AGAINST_DSPY)), rows)


def _figures(row) -> list[str]:
    shown = "" if pd.isna(row.shown) else percent(row.shown)
    accuracy = with_interval(Estimate(row.accuracy, row.low, row.high, row.n))
    return ["" if pd.isna(row.demos) else row.demos, shown, accuracy, _lead(row), f"{row.prompt_tokens:,.0f}"]


_FIGURES = ("Demos", "Shown", "Unseen rows", "icl-bench's lead", "Prompt tokens")


def against_dspy() -> str:
    rows = [
        (
            "" if row.Index else dataset.removesuffix("_at_100"),
            row.prompt,
            *_figures(row),
            "" if pd.isna(row.calls) else f"{row.calls:,.0f}",
        )
        for dataset in AGAINST_DSPY
        for row in _unseen(dataset)
    ]
    return _table(("Dataset", "Prompt", *_FIGURES, "Calls"), rows)


def two_models() -> str:
    rows = [
        (row.prompt, row.model.split("-")[1], *_figures(row), f"{row.uncached_tokens:.0f}", f"{row.usd_per_1000:.4f}")
        if pd.notna(row.model)
        else (row.prompt, "", *_figures(row), "", "")
        for row in _unseen(TWO_MODELS)
    ]
    return _table(("Prompt", "Model", *_FIGURES, "Not cached", "$ per 1,000"), rows)


# With more rows


def picks() -> str:
    rows = [
        (
            dataset,
            f"`{pick.pick}`",
            demo_count(pick.candidate),
            f"`{pick.verdict}`",
            percent(pick.accuracy),
            with_interval(pick.change, signed=True),
            f"{pick.change.n:,}",
            f"{len(search.outcomes):,}",
        )
        for dataset, search in _searches.items()
        for pick in search.decisions
        if not search.path.raced
    ]
    return _table(("Search", "Pick", "Demos", "Verdict", "Accuracy", "Against today's", "Queries", "Calls"), rows)


# The study


def csqa() -> str:
    summary = pd.read_csv(REPORTS / MODEL / "summary.csv").query("dataset == 'csqa' and strategy == 'standard'")
    rows = [
        (name, with_interval(_only(summary[(summary.metric == metric) & (summary.k.isna() | (summary.k == k))])))
        for (metric, k), name in CSQA_METRICS.items()
    ]
    return _table(("Prompt", "Accuracy"), rows)


def _verdict(claim: str, dataset: str, strategy: str) -> str:
    rows = _claims.query("dataset == @dataset and claim == @claim and strategy == @strategy")
    estimate = _only(rows)
    return f"{rows['verdict'].item()}: {with_interval(estimate, signed=claim != 'easy_dominates')}, n = {estimate.n}"


def claims() -> str:
    rows = [
        (
            f"`{claim}`",
            IN_THE_PAPER.get(claim, "not tested"),
            _verdict(claim, "csqa", "standard"),
            _verdict(claim, "pooled", "cot"),
        )
        for claim in _claims["claim"].unique()
    ]
    return _table(("Claim", "The paper", "csqa, `standard`", "Ten datasets, `cot`"), rows)
