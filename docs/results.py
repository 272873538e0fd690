"""The manual's figures of the reference study, read from the reports. cog writes them into the pages."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd
from tabulate import tabulate

from icl_bench.analysis.paper import PAPER
from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.experiments.search import Decision
from icl_bench.reporting.formats import percent, with_interval
from icl_bench.reporting.search.decision import headline
from icl_bench.reporting.search.names import demo_count, prompt_name
from icl_bench.stats.intervals import Estimate
from icl_bench.store.searches import read_search, stored_search_paths

REPORTS = Path(__file__).parents[1] / "reports"
MODEL = "SmolLM2-1.7B-Instruct-Q4_0"
STRATEGIES = ("cot", "standard")

HEADLINES = {
    "one_demo_suffices": "All demos are less than 7 points above one random demo",
    "one_positive_beats_all": "One demo picked with the gold answer beats all demos",
    "easy_dominates": "Over half of the queries are easy",
}
IN_THE_PAPER = {
    "one_demo_suffices": "0 to 7 points apart",
    "easy_dominates": f"on {sum(figures.easy_share > 0.5 for figures in PAPER.values())} of {len(PAPER)} datasets",
    **dict.fromkeys(
        ["one_positive_beats_all", "positives_hurt", "negatives_help", "all_demos_help_hard_only"], "found"
    ),
}

_claims = pd.read_csv(REPORTS / MODEL / "claims.csv").rename(columns={"estimate": "value"})
_summary = pd.concat(map(pd.read_csv, sorted(REPORTS.glob("*/summary.csv"))))
_searches = [SearchSummary(read_search(path)) for path in stored_search_paths(REPORTS)]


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


def _search_name(search: SearchSummary) -> str:
    run, dataset, strategy = search.info.key
    remarks = [run.split("-")[1]] if run != MODEL else []
    remarks += [strategy] if strategy != "standard" else []
    return ", ".join([dataset, *remarks])


def decisions() -> str:
    def shown(search: SearchSummary) -> Decision:
        return search.recommended or search.shortest

    def figures(search: SearchSummary) -> list[str]:
        pick = shown(search)
        yours = fmean(tokens for pair in pick.pairs if (tokens := pair.today.reply.prompt_tokens))
        nearest = search.nearest_label(pick)
        return [
            f"{percent(pick.today_accuracy)}% → {percent(pick.accuracy)}%",
            with_interval(pick.change, signed=True),
            f"{yours:,.0f} → {pick.prompt_tokens:,.0f}",
            f"{percent(nearest.value)}%" if nearest else "",
        ]

    def decision(search: SearchSummary) -> str:
        if search.recommended or not (shortest := search.shortest.candidate):
            return headline(search)
        return f"{search.shortest.verdict.capitalize()}: {prompt_name(shortest)} against your {search.today.k}."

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


def headlines() -> str:
    rows = [(words, *(_pooled(claim, strategy) for strategy in STRATEGIES)) for claim, words in HEADLINES.items()]
    datasets = _claims["dataset"].nunique() - 1
    return _table((f"The paper's claim, pooled over {datasets} datasets", "Chain of thought", "Answer only"), rows)


def cells() -> str:
    accuracies = _summary.query("metric == 'all_demos'")
    retested = set(_summary.query("metric == 'pass_at'")[["model", "dataset", "strategy"]].itertuples(index=False))
    groups: dict[tuple[str, str, str], list[str]] = {}
    for cell in accuracies.itertuples():
        size = f"{cell.n}, with controls" if (cell.model, cell.dataset, cell.strategy) in retested else str(cell.n)
        groups.setdefault((str(cell.model), f"`{cell.strategy}`", size), []).append(str(cell.dataset))
    rows = [(*key, ", ".join(datasets)) for key, datasets in groups.items()]
    return _table(("Model", "Strategy", "Queries", "Datasets"), rows)


def claims() -> str:
    rows = [
        (f"`{claim}`", IN_THE_PAPER.get(claim, "not tested"), *(_pooled(claim, s) for s in STRATEGIES), _tally(claim))
        for claim in _claims["claim"].unique()
    ]
    return _table(("Claim", "The paper", "`cot`", "`standard`", "Cells that hold / fail / are undecided"), rows)


def shares() -> str:
    ours = _summary.query("model == @MODEL and strategy == 'cot'")
    rows = [
        [dataset]
        + [
            text
            for metric in ("easy_share", "hard_share")
            for text in (with_interval(_only(ours, dataset=dataset, metric=metric)), percent(getattr(paper, metric)))
        ]
        for dataset, paper in PAPER.items()
        if dataset in ours["dataset"].values
    ]
    return _table(("Dataset", "Easy", "Easy in the paper", "Hard", "Hard in the paper"), rows)
