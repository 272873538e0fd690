"""The sentences under a decision: what was tested, what to beware of, and how to go on."""

from collections import defaultdict
from collections.abc import Iterator

from icl_bench.llm.prices import spent_on
from icl_bench.reporting.formats import counted, dollars, listed, percent, with_interval
from icl_bench.search.audit import Suspect
from icl_bench.search.decision import Decision, rows_to_label
from icl_bench.search.evidence import overflowed
from icl_bench.search.report import sureness
from icl_bench.search.report.names import (
    change_text,
    excerpt,
    label_list,
    nearness,
    percent_text,
    prompt_name,
    recipe_name,
    row_name,
)
from icl_bench.search.report.savings import on_the_grid
from icl_bench.search.report.troubles import troubles_text
from icl_bench.search.result import SearchResult

_ROLES = {"model": "the model", "judge": "the judge", "embedding": "embeddings", "teacher": "the teacher"}
_NOTABLY_UNREADABLE = 0.2
_POOR_RETRIEVAL = 0.5


def sentences(search: SearchResult) -> Iterator[str]:
    yield _what_was_tested(search)
    yield from sureness.on_sureness(search)
    yield from sureness.on_passed_over(search)
    if search.today_confirming and any(0 < outcome.score.value < 1 for outcome in search.outcomes):
        yield "Replies get partial credit, so accuracy is their mean score, not the share that is wholly right."
    if search.facts.demos_are_drawn:
        yield f"You gave no demos, so yours stands for {search.today.k} that were drawn from your rows."
    if search.nothing_works and not search.recommended:
        yield (
            f"Your prompt gets {with_interval(search.today_accuracy)}% on {search.today_accuracy.n:,} queries, and "
            f"always giving the commonest answer gets {percent(search.facts.commonest_share)}%. Check the "
            f"instruction, the labels and how replies are read, or try another model."
        )
    yield from on_the_grid(search)
    yield from _on_unreadable(search)
    yield from _on_the_picks(search)
    nearest = search.without_a_model
    if nearest and nearest.value >= search.evidence.mean_score(search.best.outcomes).value:
        yield "Copying the nearest row's label does at least as well as best on these queries, and needs no model."
    yield from (_on_suspect(search, suspect) for suspect in search.suspects)
    yield from _on_coverage(search)
    yield from _on_overflow(search)
    yield from sureness.on_earlier_tries(search)
    yield from (*search.path.notes, *search.notes)
    yield from _how_to_go_on(search)


def _what_was_tested(search: SearchResult) -> str:
    spent = _bill_text(search)
    shortest, best = search.shortest.change.n, max(decision.change.n for decision in search.decisions[1:])
    if not shortest and not best:
        return f"Nothing has been tested yet. {spent}."
    if search.path.raced:
        return f"{_what_was_raced(search)} {spent}."
    if search.path.unlabelled:
        return (
            f"Tested on {max(shortest, best):,} rows that had no part in the choice. Unlabelled rows give a "
            f"difference and no accuracy; yours is from {search.today_accuracy.n:,} labelled queries. {spent}."
        )
    tested = f"Tested on {max(shortest, best):,} queries that had no part in the choice"
    if 0 < min(shortest, best) < max(shortest, best):
        early = search.shortest if shortest < best else search.best
        tested += (
            f"; {early.pick} on the first {early.change.n:,}, where yours gets {percent_text(early.today_accuracy)}"
        )
    return f"{tested}. {spent}."


def _bill_text(search: SearchResult) -> str:
    answered = [outcome.reply for outcome in search.outcomes if not overflowed(outcome)]
    bill = search.facts.bill or {"model": spent_on(answered, search.info.prices)}
    names = _ROLES | ({"model": search.info.settings.model} if len(search.facts.prices) > 1 else {})
    bill = {
        names.get(role, role.removeprefix("model ")): spent
        for role, spent in bill.items()
        if spent.calls or role == "embedding"
    }
    calls = counted(sum(spent.calls for spent in bill.values()), "call")
    priced = {role: spent.dollars for role, spent in bill.items() if spent.dollars is not None}
    if not any(priced.values()) and names["model"] not in priced:
        return calls
    text = f"{calls}, {dollars(sum(priced.values()))}"
    if len(priced) > 1:
        text += f" ({', '.join(f'{dollars(amount)} for {role}' for role, amount in priced.items())})"
    unpriced = [role for role in bill if role not in priced]
    return f"{text}, and an unknown sum for {listed(unpriced)}" if unpriced else text


def _what_was_raced(search: SearchResult) -> str:
    labelled, furthest = len(search.today_labelled), max(each.change.n for each in search.decisions)
    if labelled + len(search.left_out) < search.path.raced:
        tested = f"Tested on {labelled:,} of your rows"
    else:
        tested = f"Tested on your {max(labelled, search.path.raced):,} rows"
    tested += ", each left out of its own prompt"
    if furthest > labelled:
        tested += f", and on {furthest - labelled:,} unlabelled ones"
    for early in (each for each in search.shown_picks if 0 < each.change.n < min(labelled, furthest)):
        tested += f"; {early.pick} on the first {early.change.n:,}"
    prompts = counted(len(search.path.candidates) - 1, "prompt")
    return f"{tested}. The picks' figures are corrected for being picked from {prompts}."


def _on_unreadable(search: SearchResult) -> Iterator[str]:
    today = search.today_confirming
    unreadable = sum(outcome.score.status == "unreadable" for outcome in today)
    if unreadable > _NOTABLY_UNREADABLE * len(today):
        example = ", such as a label that does not exist" if search.facts.labels else ""
        yield (
            f"Of {len(today):,} replies to your prompt, {unreadable:,} score 0 because they hold no valid "
            f"answer{example}. Read some with icl-bench explore."
        )


def _on_the_picks(search: SearchResult) -> Iterator[str]:
    shortest = search.shortest
    if shortest.replaces:
        yield f"A prompt with {prompt_name(shortest.replaces)} was tried first as shortest, and was not confirmed."
    retrieving = defaultdict(list)
    for pick in search.decisions[1:]:
        if pick.candidate and pick.candidate.nearest:
            retrieving[nearness(pick.candidate.selector, search.path.matching)].append(pick.pick)
    for by, picks in retrieving.items():
        shows = "show" if picks[1:] else "shows"
        yield f"{listed(picks).capitalize()} {shows} each query the nearest rows by {by}, the nearest last."
    explained = search.recommended and not search.recommended.awaited and search.recommended.candidate
    for pick in {(each.candidate, each.change): each for each in search.shown_picks}.values():
        if pick.candidate != explained:
            yield from _on_undecided(search, pick)
    if (fallback := shortest.fallback) and fallback.candidate:
        tested = f"After shortest, a prompt with {prompt_name(fallback.candidate)} was tested"
        if fallback.pairs:
            tested += (
                f" on {fallback.change.n:,} queries: {change_text(search, fallback)} against yours, {fallback.verdict}"
            )
        yield f"{tested}."
        yield from _on_undecided(search, fallback)


def _on_undecided(search: SearchResult, decision: Decision) -> Iterator[str]:
    if not (candidate := decision.candidate):
        return
    name = recipe_name(search, candidate)
    if name.startswith("the prompt"):  # the name of a model or a file keeps its case
        name = f"T{name[1:]}"
    if candidate.rows and candidate.is_plain_set:
        name = f"The {candidate.k}-demo prompt"
    picks = (other.candidate for other in search.decisions)
    if any(other and other != candidate and other.k == candidate.k for other in picks):
        name += f" ({decision.pick})"
    if decision.overflowed:
        yield f"{name} has no verdict: it {_why_no_reply(search)} on many confirming queries."
    elif decision.verdict == "undecided" and decision.pairs:
        known = f"{name} is {sureness.range_text(decision.change)} than yours"
        if decision.awaited:
            labels = f"the labels of the {counted(len(decision.awaited), 'row')} where it differs"
            yield f"{known}, {'before' if search.path.raced else 'whatever'} {labels}."
        elif forecast := sureness.rows_to_decide(search, decision, "decide"):
            yield f"{known}. {forecast}"
        elif decision.gave_up:
            goal = "show that it is better" if decision.pick == "best" else "confirm it"
            yield f"{known}. Its test was stopped, since the other queries were unlikely to {goal}."
        else:
            yield f"{known}."


def _on_suspect(search: SearchResult, suspect: Suspect) -> str:
    row = search.facts.rows[suspect.row]
    text = f' ("{excerpt(row.question)}", answered {excerpt(row.answer)})' if row.question else ""
    queries = "all queries" if suspect.label is None else excerpt(suspect.label)
    return (
        f"{row_name(search, suspect.row).capitalize()} may be {'mislabelled' if suspect.mislabelled else 'harmful'}"
        f"{text}: prompts with it get {suspect.with_it:.0%} of {queries} right, and those without it "
        f"{suspect.without_it:.0%} (exploratory)."
    )


def _on_coverage(search: SearchResult) -> Iterator[str]:
    if search.today.k and (missing := search.uncovered(search.today)):
        share = missing.total() / len(search.facts.labels)
        yield f"None of your demos shows {label_list(missing)}: the answer to {share:.0%} of the queries."


def _on_overflow(search: SearchResult) -> Iterator[str]:
    if dropped := search.overflowing:
        yield (
            f"{counted(len(dropped), 'candidate')} {_why_no_reply(search)} and took no further part; the "
            f"smallest had {prompt_name(min(dropped, key=lambda candidate: candidate.k))}."
        )
    if left_out := search.left_out:
        queries = counted(len(left_out), "query", "queries")
        yield f"No figure counts the {queries} on which your prompt has no score ({troubles_text(left_out)})."


def _why_no_reply(search: SearchResult) -> str:
    is_refusal = {outcome.reply.finish != "overflow" for outcome in search.outcomes if overflowed(outcome)}
    causes = {False: "overflowed the model's context", True: "met the server's refusal"}
    return " or ".join(causes[each] for each in sorted(is_refusal))


def _how_to_go_on(search: SearchResult) -> Iterator[str]:
    if waiting := rows_to_label(search.decisions):
        yield (
            f"To narrow the intervals, fill in the answers of the {counted(len(waiting), 'row')} in the "
            f".to-label.csv file beside your unlabelled inputs, and run again. That takes no new calls."
        )
    has_forecast = any(one and one.queries_to_decide for one in (*search.decisions, search.shortest.fallback))
    if any(decision.cut_short for decision in search.decisions) and not search.path.finished:
        holds = "The verdicts above hold. " if all(decision.confirmed for decision in search.decisions) else ""
        if cap := search.path.stopped_at:
            yield f"{holds}Stopped, since the next step does not fit {cap}. Raise it and run again to go on."
        else:
            yield f"{holds}Stopped before its end. Run it again to go on, and raise any cap."
    elif not search.recommended and not search.nothing_works and has_forecast:
        more = "Raise --icl-limit" if search.info.queries < search.info.all_queries else "Add rows"
        yield f"{more} and run again. Only the new rows, and requests that show them, cost calls."
    if not search.recommended and search.path.selectors == ("bm25",):
        nearest = search.nearest_label("bm25", search.path.used_queries())
        if nearest and nearest.value < _POOR_RETRIEVAL:
            yield (
                f"The nearest row by its characters has the right label for only {nearest.value:.0%} of the rows. "
                "--icl-embedding-model also tries retrieval by meaning."
            )
