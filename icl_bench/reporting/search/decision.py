"""The decision: a headline, a small table and the sentences that say what to do. All of it is plain text."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, isnan
from statistics import fmean

from tabulate import tabulate

from icl_bench.analysis.search.labels import uncovered
from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.core import Outcome
from icl_bench.experiments.search import Candidate, Decision, rows_to_label
from icl_bench.experiments.search.audit import Suspect
from icl_bench.experiments.search.evidence import overflowed
from icl_bench.reporting.findings import listed
from icl_bench.reporting.formats import counted, dollars, percent, points, terminal_text, with_interval
from icl_bench.reporting.search.names import SELECTORS, demo_count, excerpt, label_list, prompt_name, row_name
from icl_bench.store.results import CellKey

_TOO_MANY = 10_000  # a forecast of more queries rests on a gap too small to trust
_NOTABLY_UNREADABLE = 0.2
Table = tuple[list[str], list[list[str]]]

TERMS = (
    "Yours is the prompt that you use today. A search picks two others and tests them against it: shortest, the "
    "shortest fixed set of demos that looked as good, and best, the prompt that looked most accurate."
)
ON_INTERVALS = (
    "Brackets hold intervals in percentage points, widened because the search looks at its results several times. The "
    "chance that it wrongly calls any prompt better, or within the margin of loss that you accept, is at most 5%."
)


def decision_text(search: SearchSummary, flags: Sequence[str] = ()) -> str:
    """For the terminal. `flags` are those that `icl-bench prompt` needs to find the search."""
    headers, rows = table(search)
    next_step = [f"Next: {prompt_command(search, flags)}"] if search.recommended else []
    parts = [f"{search.info.dataset}: {headline(search)}", "\n".join([*sentences(search), *next_step])]
    if rows:
        parts.insert(1, tabulate(rows, headers, "plain", disable_numparse=True))
    return terminal_text("\n\n".join(parts))


def headline(search: SearchSummary) -> str:
    pick, today = search.recommended, search.today
    if not search.path.contenders:
        return "The search was stopped before it had chosen, so there is no decision yet."
    if pick is None or pick.candidate is None:
        return _why_not_fewer(search) if search.nothing_works else _why_keep_today(search)
    candidate, yours = pick.candidate, f"your {today.k}" if today.k else "your prompt with none"
    if not candidate.k:
        subject = "A prompt with no demos does"
    elif sorted(candidate.rows) == sorted(today.rows) and candidate.rows:
        subject, yours = "Another order of your demos does", "today's"
    else:
        subject = f"{prompt_name(candidate)} {'does' if candidate.k == 1 else 'do'}"
    if pick.verdict == "better":
        return f"{subject} better than {yours}."
    return f"{subject} as well as {yours}, to within {_margin(search)}."


def _why_not_fewer(search: SearchSummary) -> str:
    commonest = f'"{excerpt(search.commonest_label)}"' if search.commonest_label else "the commonest answer"
    accuracy, constant = search.today_accuracy, search.facts.commonest_share
    if round(accuracy.value, 6) > round(constant, 6):
        return f"Your prompt is not shown to beat always giving {commonest}, so there is no advice on demos."
    return f"Nothing works: your prompt does no better than always giving {commonest}."


def _why_keep_today(search: SearchSummary) -> str:
    if waiting := rows_to_label(search.decisions):
        return f"The decision waits for the labels of {counted(len(waiting), 'row')}."
    if search.shortest.verdict == "worse":
        return f"Keep your prompt: the closest shorter one loses more than {_margin(search)}."
    return "Keep your prompt for now: no other is confirmed."


def _margin(search: SearchSummary) -> str:
    margin = round(100 * search.path.margin, 6)
    return f"{margin:g} point{'' if margin == 1 else 's'}"


def table(search: SearchSummary) -> Table:
    """Without the columns that have no figures."""
    today = search.today_confirming
    if not today:
        return [], []
    accuracy = _percent(fmean(outcome.score.value for outcome in search.today_shown))
    rows = [["yours", str(search.today.k), accuracy, "", *_cost(search, today), ""]]
    for decision in search.decisions:
        if decision.candidate:
            change = _change(search, decision) if decision.pairs else ""
            verdict = f"within {_margin(search)}" if decision.verdict == "enough" else decision.verdict
            cost = _cost(search, [pair.pick for pair in decision.pairs])
            rows.append(
                [decision.pick, demo_count(decision.candidate), _percent(decision.accuracy), change, *cost, verdict]
            )
    if nearest := search.nearest_label(search.best):
        rows.append(["no model", "nearest row's label", _percent(nearest.value), "", "", "", ""])
    headers = ["", "demos", "accuracy", "against yours", "prompt tokens", "$ per 1,000", ""]
    return _filled(headers, rows)


def on_several(searches: Sequence[SearchSummary]) -> str:
    def state(search: SearchSummary) -> str:
        if not search.path.contenders:
            return "unfinished"
        return search.recommended.verdict if search.recommended else "unconfirmed"

    phrases = {
        "better": "found a better prompt",
        "enough": "found a shorter prompt that does as well",
        "unconfirmed": "found no confirmed change",
        "unfinished": "stopped before choosing",
    }
    counts = Counter(map(state, searches))
    tally = [f"{counts[name]} {phrase}" for name, phrase in phrases.items() if counts[name]]
    return f"Of {len(searches)} searches, {listed(tally)}."


def overview(searches: Sequence[SearchSummary]) -> Table:
    """A row for each search, with the pick that it recommends. The model is named only where there are several."""

    def figures(search: SearchSummary) -> list[str]:
        if pick := search.recommended:
            return [_percent(pick.today_accuracy), _percent(pick.accuracy), _change(search, pick)]
        return [_percent(fmean(o.score.value for o in search.today_shown)) if search.today_confirming else "", "", ""]

    headers = ["model", "dataset", "strategy", "decision", "your accuracy", "the pick's", "against yours"]
    rows = [[*search.info.key, headline(search), *figures(search)] for search in searches]
    first = 0 if len({search.info.key.run for search in searches}) > 1 else 1
    return _filled(headers[first:], [row[first:] for row in rows])


def _filled(headers: list[str], rows: list[list[str]]) -> Table:
    filled = [column for column in range(len(headers)) if any(row[column] for row in rows)]
    return [headers[column] for column in filled], [[row[column] for column in filled] for row in rows]


def _change(search: SearchSummary, decision: Decision) -> str:
    """With a second decimal where one would put a bound on its threshold, and seem to deny the verdict."""
    value, low, high, _ = decision.change
    thresholds = {points(0), points(-search.path.margin)}
    decimals = 2 if low < high and {points(low), points(high)} & thresholds else 1
    return f"{points(value)} ({100 * low:+z.{decimals}f} to {100 * high:+z.{decimals}f})"


def _percent(fraction: float) -> str:
    return "" if isnan(fraction) else f"{percent(fraction)}%"


def _cost(search: SearchSummary, outcomes: Sequence[Outcome]) -> list[str]:
    tokens = [outcome.reply.prompt_tokens for outcome in outcomes if outcome.reply.prompt_tokens]
    each = search.dollars_a_call(outcomes)
    price = "" if each is None else f"{1000 * each:,.{2 if 1000 * each >= 0.1 else 4}f}"
    return [f"{fmean(tokens):,.0f}" if tokens else "", price]


def sentences(search: SearchSummary) -> Iterator[str]:
    yield _what_was_tested(search)
    if search.today_confirming and any(0 < outcome.score.value < 1 for outcome in search.outcomes):
        yield "Replies get partial credit, so accuracy is their mean score, not the share that is wholly right."
    if search.facts.demos_are_drawn:
        yield f"You gave no demos, so yours stands for {search.today.k} that were drawn from your rows."
    if search.nothing_works:
        yield (
            f"Your prompt gets {with_interval(search.today_accuracy)}% on {search.today_accuracy.n:,} queries, and "
            f"always giving the commonest answer gets {percent(search.facts.commonest_share)}%. Check the "
            f"instruction, the labels and how replies are read, or try another model."
        )
    yield from _on_unreadable(search)
    yield from _on_the_picks(search)
    nearest = search.nearest_label(search.best)
    if nearest and nearest.value >= search.best.accuracy:
        yield "Copying the nearest row's label does at least as well as best on these queries, and needs no model."
    yield from (_on_suspect(search, suspect) for suspect in search.suspects)
    yield from _on_coverage(search)
    yield from _on_overflow(search)
    yield from search.notes
    yield from _how_to_go_on(search)


def _what_was_tested(search: SearchSummary) -> str:
    spent = counted(len(search.outcomes), "call") + ("" if search.dollars is None else f", {dollars(search.dollars)}")
    shortest, best = (decision.change.n for decision in search.decisions)
    if not shortest and not best:
        return f"Nothing has been tested yet. {spent}."
    if search.path.unlabelled:
        return (
            f"Tested on {max(shortest, best):,} rows that had no part in the choice. Unlabelled rows give a "
            f"difference and no accuracy; yours is from {search.today_accuracy.n:,} labelled queries. {spent}."
        )
    tested = f"Tested on {max(shortest, best):,} queries that had no part in the choice"
    if 0 < min(shortest, best) < max(shortest, best):
        early = search.shortest if shortest < best else search.best
        tested += f"; {early.pick} on the first {early.change.n:,}, where yours gets {_percent(early.today_accuracy)}"
    return f"{tested}. {spent}."


def _on_unreadable(search: SearchSummary) -> Iterator[str]:
    today = search.today_confirming
    unreadable = sum(outcome.score.status == "unreadable" for outcome in today)
    if unreadable > _NOTABLY_UNREADABLE * len(today):
        example = ", such as a label that does not exist" if search.facts.labels else ""
        yield (
            f"Of {len(today):,} replies to your prompt, {unreadable:,} score 0 because they hold no valid "
            f"answer{example}. Read some with icl-bench explore."
        )


def _on_the_picks(search: SearchSummary) -> Iterator[str]:
    shortest, best = search.decisions
    if shortest.replaces:
        yield f"A prompt with {prompt_name(shortest.replaces)} was tried first as shortest, and was not confirmed."
    if best.candidate and best.candidate.selector != "fixed":
        yield f"Best shows each query the nearest rows by {SELECTORS[best.candidate.selector]}, the nearest last."
    if shortest.candidate == best.candidate and shortest.change == best.change:
        yield from _on_undecided(search, shortest, "For the one prompt that is both picks")
    else:
        yield from _on_undecided(search, shortest, "For shortest")
        yield from _on_undecided(search, best, "For best")
    if (fallback := shortest.fallback) and fallback.candidate:
        tested = f"After shortest, a prompt with {prompt_name(fallback.candidate)} was tested"
        if fallback.pairs:
            tested += (
                f" on {fallback.change.n:,} queries: {_change(search, fallback)} against yours, {fallback.verdict}"
            )
        yield f"{tested}."
        yield from _on_undecided(search, fallback, "For that prompt")


def _on_undecided(search: SearchSummary, decision: Decision, lead: str) -> Iterator[str]:
    if decision.overflowed:
        yield f"{lead}, there is no verdict: it {_why_no_reply(search)} on a confirming query."
    elif decision.verdict == "undecided" and decision.pairs:
        # Rounded up, so that the sentence claims no more than the interval.
        loss = points(ceil(round(-1000 * decision.change.low, 6)) / 1000).lstrip("+")
        some_loss = "some loss is shown, but " if decision.change.high < 0 else ""
        ruled_out = f"{lead}, {some_loss}a loss of more than {loss} points is ruled out"
        if decision.awaited:
            yield f"{ruled_out}, whatever the labels of the {counted(len(decision.awaited), 'row')} where it differs."
        elif decision.queries_to_decide and decision.queries_to_decide <= _TOO_MANY:
            yield f"{ruled_out}. At these rates about {decision.queries_to_decide:,} confirming queries would decide."
        elif decision.gave_up:
            goal = "show that it is better" if decision.pick == "best" else "confirm it"
            yield f"{ruled_out}. Its test was stopped, since the other queries were unlikely to {goal}."
        else:
            yield f"{ruled_out}. Its change is too near the margin to say how many queries would decide."


def _on_suspect(search: SearchSummary, suspect: Suspect) -> str:
    row = search.facts.rows[suspect.row]
    text = f' ("{excerpt(row.question)}", answered {excerpt(row.answer)})' if row.question else ""
    queries = "all queries" if suspect.label is None else excerpt(suspect.label)
    return (
        f"{row_name(search, suspect.row).capitalize()} may be {'mislabelled' if suspect.mislabelled else 'harmful'}"
        f"{text}: prompts with it get {suspect.with_it:.0%} of {queries} right, and those without it "
        f"{suspect.without_it:.0%} (exploratory)."
    )


def _on_coverage(search: SearchSummary) -> Iterator[str]:
    if search.today.k and (missing := uncovered(search.today, search.facts)):
        share = missing.total() / len(search.facts.labels)
        yield f"None of your demos shows {label_list(missing)}: the answer to {share:.0%} of the queries."


def _on_overflow(search: SearchSummary) -> Iterator[str]:
    if dropped := [search.path.candidates[index] for index in search.evidence.overflowing]:
        yield (
            f"{counted(len(dropped), 'candidate')} {_why_no_reply(search)} and took no further part; the "
            f"smallest had {prompt_name(min(dropped, key=lambda candidate: candidate.k))}."
        )
    if too_long := search.too_long_for_today:
        queries = counted(too_long, "query", "queries")
        yield f"Your prompt {_why_no_reply(search)} on {queries}, which no figure counts."


def _why_no_reply(search: SearchSummary) -> str:
    by_filter = {outcome.reply.finish == "content_filter" for outcome in search.outcomes if overflowed(outcome)}
    causes = {False: "overflowed the model's context", True: "met a content filter's refusal"}
    return " or ".join(causes[each] for each in sorted(by_filter))


def _how_to_go_on(search: SearchSummary) -> Iterator[str]:
    if waiting := rows_to_label(search.decisions):
        yield (
            f"To narrow the intervals, fill in the answers of the {counted(len(waiting), 'row')} in the "
            f".to-label.csv file beside your unlabelled inputs, and run again. That takes no new calls."
        )
    has_forecast = any(one and one.queries_to_decide for one in (*search.decisions, search.shortest.fallback))
    if any(decision.cut_short for decision in search.decisions) and not search.path.finished:
        is_all_confirmed = all(decision.confirmed for decision in search.decisions)
        yield (
            f"The search was cut short{', though the verdicts above hold' if is_all_confirmed else ''}. "
            "With a larger cap, if one stopped it, recording again goes on from here."
        )
    elif not search.recommended and not search.nothing_works and has_forecast:
        yield "With more rows or a larger --icl-limit, recording again goes on confirming the same picks."


def on_outdated(key: CellKey) -> str:
    return (
        f"{', '.join(key)}: the task has changed since the search was recorded, so its decision was taken out of the "
        "reports. Record the search again, which uses every reply that still fits."
    )


def prompt_command(search: SearchSummary, flags: Sequence[str] = ()) -> str:
    pick = ["--pick", search.recommended.pick] if search.recommended else []
    return shlex.join(["icl-bench", "prompt", search.info.dataset, *pick, *flags])


def on_pick(search: SearchSummary, decision: Decision) -> str:
    """One pick, as `icl-bench prompt` introduces it."""
    verdicts = {
        "better": "is better than yours",
        "enough": f"is within {_margin(search)} of yours",
        "worse": f"loses more than {_margin(search)}",
        "undecided": "is not confirmed",
    }
    name = f"{decision.pick}, with {prompt_name(decision.candidate)}," if decision.candidate else decision.pick
    change = f": {_change(search, decision)} points on {decision.change.n:,} queries" if decision.pairs else ""
    caution = f" {_why_not_fewer(search)}" if search.nothing_works and decision != search.recommended else ""
    return f"{name} {verdicts[decision.verdict]}{change}.{caution}"


def how_to_serve(candidate: Candidate) -> str:
    return (
        f"Its demos differ for each question: the {counted(candidate.k, 'nearest row')} of your demos and pool by "
        f"{SELECTORS[candidate.selector]}, the nearest last. To serve it, ship the study folder with its task files "
        "and call icl_bench.load(STUDY).messages(question). --python writes that call with the folder's present path. "
        "Otherwise the prompt is shown for --question TEXT, or for a sample query."
    )
