"""The tables of the reports, as headers and rows of plain text."""

from collections.abc import Mapping, Sequence

from icl_bench.llm.prices import Tokens
from icl_bench.reporting.formats import Table, counted, percent, with_interval
from icl_bench.stats import Estimate
from icl_bench.study.analysis.advice import ShorterPrompt
from icl_bench.study.analysis.claims import Verdict
from icl_bench.study.analysis.single_demos import DemoRecord
from icl_bench.study.analysis.summary import Summary

Cells = Sequence[Summary]

_CELL = ("dataset", "strategy")
_HEADLINE = ("all_demos", "one_random", "one_expected", "one_positive")


def _name(cell: Summary) -> tuple[str, str]:
    return cell.info.dataset, cell.info.strategy


def _tokens(tokens: Tokens | None) -> tuple[str, str]:
    return (f"{tokens.prompt:,.0f}", f"{tokens.completion:,.0f}") if tokens else ("unknown", "unknown")


def _unusable(cell: Summary, experiment: str, k: int) -> tuple[int, int]:
    tally = cell.table.tally(experiment, k)
    return tally.unreadable, tally.truncated


def _change(estimate: Estimate) -> str:
    return with_interval(estimate, signed=True)


def samples(cells: Cells) -> Table:
    return (*_CELL, "answer kind", "queries", "demos", "trials", "unreadable", "truncated", "filtered"), [
        (*_name(c), c.info.kind, f"{c.info.queries:,} of {c.info.all_queries:,}", c.info.demos, *c.table.total)
        for c in cells
    ]


def headline(cells: Cells, metrics: Sequence[str] = _HEADLINE) -> Table:
    return (*_CELL, "queries", *metrics), [
        (*_name(cell), cell.info.queries, *(with_interval(cell.metric(name)) for name in metrics)) for cell in cells
    ]


def plain_headline(cells: Cells) -> Table:
    """For readers who do not know the metrics' names. terms.ORACLE goes with it."""
    _, rows = headline(cells, ("all_demos", "one_expected", "one_positive"))
    return (*_CELL, "queries", "all demos", "one random demo", "oracle"), rows


def one_against_all(cell: Summary) -> Table:
    prompts = {
        f"All {cell.info.demos} demos": cell.metric("all_demos"),
        "One random demo, on average": cell.metric("one_expected"),
        "No demos": cell.metric("random_k", 0),
        "The best single demo for each query (an oracle: it needs the right answer)": cell.metric("one_positive"),
    }
    accuracy = f"accuracy on {counted(cell.info.queries, 'query', 'queries')}"
    return ("prompt", accuracy), [(prompt, with_interval(estimate)) for prompt, estimate in prompts.items()]


def beside_the_paper(cells: Cells, metrics: Sequence[str]) -> Table:
    return ("dataset", "metric", "this model", "queries", "the paper", "its queries"), [
        (c.info.dataset, name, with_interval(c.metric(name)), c.info.queries, percent(figure), c.paper.queries)
        for c in cells
        for name in metrics
        if c.paper and (figure := getattr(c.paper, name)) is not None
    ]


def by_demo_count(cells: Cells) -> Table:
    return (*_CELL, "demos", "random_k", "prompt tokens", "reply tokens", "unreadable", "truncated"), [
        (*_name(c), k, with_interval(estimate), *_tokens(c.table.tokens("random_k", k)), *_unusable(c, "random_k", k))
        for c in cells
        for k, estimate in c.series("random_k").items()
    ]


def json_fields(cell: Summary) -> Table:
    with_one = {result.field: result.f1 for result in cell.table.fields("matrix")}
    return ("field", "in the golds", "in the replies", "right", "F1", "F1 with one demo"), [
        (*result, percent(result.f1), percent(with_one.get(result.field))) for result in cell.table.fields("all_demos")
    ]


def against_luck(cells: Cells) -> Table:
    def pair(cell: Summary, name: str) -> tuple[str, str]:
        luck = cell.luck if name.endswith("_share") else cell.accuracy_by_luck
        return with_interval(cell.metric(name)), percent(getattr(luck, name) if luck else None)

    metrics = ("easy_share", "hard_share", "one_positive")
    return (*_CELL, *(header for name in metrics for header in (name, "by luck"))), [
        (*_name(c), *(text for name in metrics for text in pair(c, name))) for c in cells if c.luck
    ]


def by_positive_count(cell: Summary) -> Table:
    assert cell.luck  # it has the matrix
    rows = []
    for k, share in cell.series("positive_share").items():
        every, one = (with_interval(cell.metric(f"{name}_by_count", k)) for name in ("all_demos", "one_random"))
        by_luck = percent(cell.luck.next_try[k]) if share.value and cell.accuracy_by_luck else ""
        rows.append((k, with_interval(share), percent(cell.luck.shares[k]), every, by_luck, one))
    return ("positive demos", "share", "by luck", "all demos", "by luck", "one random"), rows


def curves(cell: Summary) -> Table:
    headers = ["curve", "demos", "queries", "accuracy", "by luck", "unreadable", "truncated"]
    if retested := cell.table.has("retest_matrix"):
        headers += ["retest", "retest of single demos"]
    rows, luck = [], cell.accuracy_by_luck
    for curve, singles in (("add_positive", "retest_single_positive"), ("add_negative", "retest_single_negative")):
        for k, estimate in cell.series(curve).items():
            by_luck = percent(luck.on_curve(curve, k)) if estimate.n and luck else ""
            row = [curve, k, estimate.n, with_interval(estimate), by_luck, *_unusable(cell, curve, k)]
            if retested:
                row += [with_interval(cell.metric(f"retest_{curve}", k)), with_interval(cell.metric(singles))]
            rows.append(row)
    return headers, rows


def resampling(cell: Summary) -> Table:
    return ("sampled replies", "pass_at"), [(k, with_interval(one)) for k, one in cell.series("pass_at").items()]


def verdicts(claims: Mapping[str, Verdict], paper: Mapping[str, str]) -> Table:
    def row(name: str, claim: Verdict) -> Sequence[object]:
        figures: list[object] = ["not recorded", "", ""]
        if claim.recorded:
            figures = [claim.verdict, with_interval(claim.estimate, signed=name != "easy_dominates"), claim.estimate.n]
        return [name, *figures, paper.get(name, "")] if paper else [name, *figures]

    headers = ["claim", "verdict", "estimate", "queries"]
    return [*headers, "the paper"] if paper else headers, [row(name, claim) for name, claim in claims.items()]


def candidates(cell: Summary) -> Table:
    """A chosen set is tested on half of the queries, so all demos' accuracy on those stands beside its own."""

    def row(one: ShorterPrompt) -> Sequence[object]:
        which = ", ".join(map(str, one.demos)) if one.demos else "random" if one.k else "none"
        figures = with_interval(one.accuracy), percent(one.accuracy.value - one.change.value), _change(one.change)
        return one.k, which, one.change.n, *figures, one.status, *_tokens(one.tokens)

    scores = ("accuracy", "all demos on the same queries", "against all")
    headers = ("demos", "which", "queries", *scores, "verdict", "prompt tokens", "reply tokens")
    shorter = cell.advice.candidates if cell.advice else []
    every = (cell.info.demos, "all", cell.info.queries, with_interval(cell.metric("all_demos")), "", "", "")
    return headers, [*map(row, shorter), (*every, *_tokens(cell.table.tokens("all_demos")))]


def demos(cell: Summary) -> Table:
    def verdict(record: DemoRecord) -> str:
        return f"redundant beside demo {record.redundant_with}" if record.verdict == "redundant" else record.verdict

    return ("demo", "accuracy alone", "against the others", "verdict"), [
        (record.demo, with_interval(record.accuracy), _change(record.lead), verdict(record)) for record in cell.demos
    ]


def selectors(cell: Summary) -> Table:
    return ("selector", "accuracy", "against a random demo", "% of the gap closed", "calls per query"), [
        ("one_expected", with_interval(cell.metric("one_expected")), "", "", 1),
        *(
            (name, with_interval(accuracy), _change(gain), percent(closed), cell.info.demos if "vote" in name else 1)
            for name, accuracy, gain, closed in cell.selectors
        ),
        ("one_positive (oracle)", with_interval(cell.metric("one_positive")), "", "", "needs the gold answer"),
    ]
