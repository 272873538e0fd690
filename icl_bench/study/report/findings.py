"""What the data say, in plain sentences."""

from collections.abc import Iterator, Sequence

from icl_bench.reporting.formats import counted, dollars, listed, percent, points
from icl_bench.study.analysis.advice import Advice, Saving, ShorterPrompt
from icl_bench.study.analysis.summary import Summary


def _numbered(demos: Sequence[int]) -> str:
    return f"{'demos' if len(demos) > 1 else 'demo'} {listed(demos)}"


def one_or_all(cell: Summary) -> str:
    gap = cell.claims["one_demo_suffices"]
    if not gap.recorded:
        return "the comparison was not run"
    if gap.estimate.low > 0:
        return "all demos are better"
    return "one is better" if gap.estimate.high < 0 else "no difference is shown"


def on_accuracy(cell: Summary) -> str:
    every, one, oracle = (cell.metric(name) for name in ("all_demos", "one_expected", "one_positive"))
    if not (every and one and oracle):
        return "Incomplete, so one demo cannot be compared with all."
    gap = cell.claims["one_demo_suffices"].estimate
    queries = counted(every.n, "query", "queries")
    result = f"{percent(every.value)}% of {queries} right"
    if cell.table.has_fractions:
        result = f"a mean score of {percent(every.value)}% on {queries}"
    return (
        f"All {cell.info.demos} demos get {result}, and one random demo {percent(one.value)}% on average: "
        f"{one_or_all(cell)} ({points(gap.low)} to {points(gap.high)} points for all demos). "
        f"An oracle, which picks each query's demo by its right answer, gets {percent(oracle.value)}%."
    )


def on_unseen_tokens(cell: Summary) -> str:
    """What was billed beyond the text of the prompts and the replies, if anything."""
    thinking, written = map(cell.table.mean_tokens, ("reasoning_tokens", "cache_write_tokens"))
    clauses = []
    if thinking:
        whole = cell.table.mean_tokens("completion_tokens")
        clauses.append(f"{thinking:,.0f} of the {whole:,.0f} reply tokens were reasoning tokens")
    if written:
        clauses.append(f"{written:,.0f} prompt tokens were written to the server's cache")
    return f"in an average call, {' and '.join(clauses)}." if clauses else ""


def on_grading(cell: Summary) -> str:
    """Empty for the usual grading, on which the pages need no remark."""
    info, sentences = cell.info, []
    if info.grading != "exact":
        sentences.append(f"Scored by {info.grading}. A demo is positive from a score of {info.pass_score:g} up.")
    if cell.table.has_fractions:
        sentences.append("Every accuracy is a mean score, for which luck gives no prediction.")
    not_bare, labels_read = cell.table.label_replies()
    if not_bare:
        sentences.append(
            f"Of the {labels_read:,} replies to one demo or to all that gave a label, {not_bare:,} said more than the "
            "bare label. Only English negations are understood, so read some of them in the explorer."
        )
    return " ".join(sentences)


def on_unusable_replies(cells: Sequence[Summary]) -> str:
    """Empty if every reply held an answer."""
    totals = [cell.table.total for cell in cells]
    counts = []
    if truncated := sum(total.truncated for total in totals):
        counts.append(f"{truncated:,} cut off (see --icl-max-tokens)")
    if unreadable := sum(total.unreadable for total in totals):
        counts.append(f"{unreadable:,} unreadable")
    replies = counted(sum(total.replies for total in totals), "reply", "replies")
    return f"Of {replies}, these held no answer and scored 0: {' and '.join(counts)}." if counts else ""


def on_difficulty(cell: Summary) -> str:
    table = cell.table
    if not table.has("matrix"):
        return "Incomplete: the matrix was not run."
    queries = counted(len(table.easy), "query", "queries")
    sentences = [f"Of {queries}, {table.easy.sum()} easy and {table.hard.sum()} hard."]
    for curve, group, demos in (("add_positive", "easy", "positive"), ("add_negative", "hard", "negative")):
        k, end = max(cell.series(curve).items(), default=(0, None))
        if end and k > 1:
            luck = cell.accuracy_by_luck
            by_luck = f", where luck alone predicts {percent(luck.on_curve(curve, k))}%" if luck else ""
            sentences.append(
                f"With {k} {demos} demos, {group} queries get {percent(end.value)}%{by_luck}."
                if end.n
                else f"No query is {group}, so its curve is empty."
            )
    return " ".join(sentences)


def on_claims(cell: Summary) -> str:
    groups: dict[str, list[str]] = {"holds": [], "fails": [], "undecided": [], "not recorded": []}
    for name, claim in cell.claims.items():
        groups[claim.state].append(name)
    decided = [f"{verdict.title()}: {', '.join(groups[verdict])}." for verdict in ("holds", "fails") if groups[verdict]]
    rest = [f"{len(groups[state])} {state}" for state in ("undecided", "not recorded") if groups[state]]
    return " ".join([*decided, f"Claims left: {', '.join(rest)}."] if rest else decided)


def on_cut_off_arms(cell: Summary) -> str:
    """Empty unless most replies of some experiment were cut off."""
    if not (arms := cell.table.cut_off_arms):
        return ""
    return (
        f"Most replies of {listed(arms)} were cut off, so those figures say little about the demos. "
        "Raise --icl-max-tokens or the server's context, and record under a new --icl-run name."
    )


def _at_worst(candidate: ShorterPrompt) -> str:
    if candidate.change.low > 0:
        return f"at least {percent(candidate.change.low)} points higher"
    return f"at worst {percent(candidate.worst_loss)} points lower"


def _prompt_of(candidate: ShorterPrompt) -> str:
    if candidate.demos is None:
        return counted(candidate.k, "random demo")
    return _numbered(candidate.demos) if candidate.demos else "no demos"


def _on_saving(saving: Saving | None) -> str:
    if saving is None:
        return "The server reported no token counts, so the saving is unknown."
    shorter = round(saving.completion_tokens)
    reply = f"{abs(shorter):,} {'more' if shorter < 0 else 'fewer'}" if shorter else "as many"
    prompt = f"{'saves' if saving.prompt_tokens >= 0 else 'adds'} {abs(saving.prompt_tokens):,.0f} prompt tokens"
    priced = ", and ".join(
        f"{'saves' if amount >= 0 else 'costs an extra'} {dollars(abs(amount))}{when}"
        for amount, when in ((saving.dollars, ""), (saving.dollars_with_cache, " with the provider's automatic cache"))
        if amount is not None
    )
    in_tokens = f"Per 1,000 queries it {prompt}, with {reply} reply tokens."
    return f"{in_tokens} That {priced}." if priced else in_tokens


def _on_fewer_demos(cell: Summary, advice: Advice, confirmed: ShorterPrompt) -> Iterator[str]:
    n, sample = cell.info.demos, counted(confirmed.change.n, "query", "queries")
    if advice.demos:
        yield f"Use {confirmed.k} of the {n} demos ({_numbered(advice.demos)})."
        sample += " that had no part in the choice"
    else:
        yield "Use no demos."
    with_all = confirmed.accuracy.value - confirmed.change.value
    yield f"That prompt scores {percent(confirmed.accuracy.value)}% on {sample}."
    yield f"All {n} demos score {percent(with_all)}% on the same queries. The shorter prompt is {_at_worst(confirmed)}."
    yield _on_saving(advice.saving)
    if any(one.k < confirmed.k and one.status != "worse" for one in advice.candidates):
        yield "Fewer may do: --icl-search tries more sets."


def _on_all_demos(cell: Summary, advice: Advice) -> Iterator[str]:
    n, margin, nearest = cell.info.demos, f"{cell.info.margin:g} points", advice.nearest
    scores = cell.table.scores("all_demos")
    yield f"Keep all {n} demos." if advice.is_settled else f"Keep all {n} demos for now."
    yield f"They score {percent(scores.mean())}% on {counted(len(scores), 'query', 'queries')}."
    if advice.is_settled:
        yield f"Every shorter prompt that was tried loses more than {margin}."
    else:
        yield f"No shorter prompt is confirmed to stay within {margin}."
    yield f"The nearest has {_prompt_of(nearest)}, and is {_at_worst(nearest)}."
    if nearest.status == "enough":
        yield "That is an average over many sets, and any one of them may do worse."
    elif nearest.queries_needed:
        yield f"About {nearest.queries_needed:,} queries in all would decide, if the rates stay as they are."
    yield "--icl-search looks for a shorter set and tests it."


def on_advice(cell: Summary) -> str:
    advice, n = cell.advice_or_obstacle, cell.info.demos
    if isinstance(advice, Advice):
        sentences = _on_fewer_demos(cell, advice, advice.confirmed) if advice.confirmed else _on_all_demos(cell, advice)
        return " ".join(sentences)
    if advice == "incomplete":
        return "There is no advice, since the study is incomplete."
    if advice == "no answers":
        return f"There is no advice, since most replies to all {n} demos were cut off or unreadable."
    if advice == "nothing works":
        why = f"so even a prompt that is never right is within {cell.info.margin:g} points, and none"
    else:
        why = "which always giving the commonest answer would match, and no shorter prompt"
    return (
        f"There is no advice. All {n} demos score {percent(cell.table.scores('all_demos').mean())}%, {why} "
        "is shown to be better. Read some replies beside their gold answers with the command icl-bench explore."
    )


def on_demos(cell: Summary) -> str:
    sentences = []
    for verdict in ("keep", "stronger alone", "weaker alone", "worse than no demo", "redundant"):
        if demos := [record.demo for record in cell.demos if record.verdict == verdict]:
            sentences.append(f"{verdict.capitalize()}: {_numbered(demos)}.")
    if not any(record.lead.low > 0 for record in cell.demos):
        sentences.append("No demo is shown to be best.")
    gaining = [record.name for record in cell.selectors if record.gain.low > 0]
    sentences.append(
        f"Better than a random demo: {listed(gaining)}." if gaining else "No selector is shown to beat a random demo."
    )
    return " ".join(sentences)
