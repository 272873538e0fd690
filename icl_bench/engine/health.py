"""Signs that a cell's replies would give a plausible wrong number."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from statistics import median

from icl_bench.core import Outcome, Reply, Trial, token_cap_in
from icl_bench.engine.cell import Cell
from icl_bench.llm.responses import REFUSED

TOLERATED = 0.5  # the share of replies that may hold no answer
# A wrong setting should show in the first replies, before the rest is paid for. A few bad queries should stop nothing.
TOLERATED_AT_FIRST = 0.9
_FEW = 0.05
_MANY_LABELS = 20
_FEWEST_TO_MEASURE, _MOST_TO_MEASURE = 8, 50
_LEAST_TOKENS_KEPT = 0.5  # of those that the further demos of today's prompt should add
_ENLARGE = "Enlarge its context (Ollama: OLLAMA_CONTEXT_LENGTH), then record again under a new --icl-run name."
_CAUSES = {
    "empty": "An instruction-tuned model often says nothing in the `completion` layout: use --icl-layout chat.",
    "truncated": "Raise --icl-max-tokens or the server's context; a model that thinks first needs far more.",
    "filtered": "The endpoint's content filter stopped them: relax it.",
    "unreadable": (
        "The model does not answer in the form that the demos show: check the template and --icl-kind. "
        "If it makes up labels, list the real ones in the instruction."
    ),
}


def diagnose(
    cell: Cell, outcomes: Sequence[Outcome], queries: int, tolerated: float = TOLERATED, *, only_todays: bool = False
) -> str | None:
    """What makes the replies to a sample of so many queries unfit to score, if anything.

    A study needs today's prompt and each with one demo to work. A search passes `only_todays`: another prompt that
    fails is then simply a poor one, and a made-up label is a wrong answer, which other demos may mend.
    """
    if _is_judge_unfit(cell, outcomes, queries, only_todays=only_todays):
        return cell.judging.fault()
    answered = [outcome for outcome in outcomes if outcome.score.status != "overflow"]
    todays = [outcome for outcome in answered if outcome.trial.demos == cell.demos and not outcome.trial.variant]
    vital = todays if only_todays else [outcome for outcome in answered if len(outcome.trial.demos) == 1] + todays
    if fault := _shortened(cell, answered, exactly=not only_todays):
        return fault
    if fault := _full_context(cell, todays if only_todays else answered):
        return fault
    # A few replies of a recording that stopped early are no evidence.
    if not only_todays and len(vital) >= min(queries, 100) and (fault := _unusable(vital, tolerated)):
        return fault
    # Every prompt is measured against today's, whose replies are too few to show among the others.
    excused = _made_up_labels(todays, cell.task.answers.labels) if only_todays else set()
    if only_todays and not cell.demos:  # nothing has shown the model the form of an answer yet
        excused = {
            one.reply.text for one in todays if one.score.status == "unreadable" and _trouble(one) == "unreadable"
        }
    if len(todays) >= min(queries, 8 if only_todays else 16) and (fault := _unusable(todays, tolerated, excused)):
        return f"with {f'all {len(cell.demos)}' if cell.demos else 'no'} demos, {fault}"
    return None


def are_few(queries: int, of: int) -> bool:
    """Whether a study can count so many queries against their prompts, and still be about the demos."""
    return queries <= max(1, _FEW * of)


def _is_judge_unfit(cell: Cell, outcomes: Sequence[Outcome], queries: int, *, only_todays: bool) -> bool:
    if only_todays:
        return len(cell.judging.given_up) > TOLERATED * len(outcomes)
    return not are_few(len({trial.query for trial in cell.judging.given_up}), queries)


def _unusable(outcomes: Sequence[Outcome], tolerated: float, excused: Container[str] = ()) -> str | None:
    unusable = [
        one for one in outcomes if one.score.status in ("unreadable", "truncated") and one.reply.text not in excused
    ]
    if len(unusable) <= tolerated * len(outcomes):
        return None
    troubles = Counter(map(_trouble, unusable)).most_common()
    commonest = troubles[0][0]
    example = next(outcome.reply.text for outcome in unusable if _trouble(outcome) == commonest)
    return (
        f"{len(unusable)} of {len(outcomes)} replies hold no answer "
        f"({', '.join(f'{count} {trouble}' for trouble, count in troubles)}), such as {example[:120]!r}. "
        f"{_CAUSES[commonest]} Other settings need a new --icl-run name."
    )


def _trouble(outcome: Outcome) -> str:
    if outcome.reply.finish in ("content_filter", REFUSED):
        return "filtered"
    return outcome.score.status if outcome.score.status == "truncated" or outcome.reply.text.strip() else "empty"


def _made_up_labels(outcomes: Sequence[Outcome], labels: Sequence[str]) -> set[str]:
    """The replies that have a label's form. A model that is shown many labels invents more, whatever the settings."""
    if len(labels) < _MANY_LABELS:
        return set()
    most_words = max(len(label.split()) for label in labels)
    unread = Counter(one.reply.text for one in outcomes if one.score.status == "unreadable")
    # One that is given to most queries, such as "N/A", is no attempt at them.
    return {
        text for text, count in unread.items() if 0 < len(text.split()) <= most_words and count <= len(outcomes) / 2
    }


def _full_context(cell: Cell, outcomes: Sequence[Outcome]) -> str | None:
    """A server that cuts replies because its context is full reports that as if they had reached the cap.

    Such replies end below the cap, and all at one total of prompt and reply tokens, which no other exceeds.
    """

    def total(reply: Reply) -> int:
        return (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)

    counted, cap = [one.reply for one in outcomes if one.reply.prompt_tokens], token_cap_in(cell.spec.model.fields)
    short = [reply for reply in counted if reply.finish == "length" and (reply.completion_tokens or 0) < cap]
    if len(short) < 2 or min(map(total, short)) < (context := max(map(total, counted))) - 1:
        return None
    return (
        f"the server's context is full at {context:,} tokens: it cut off {len(short)} replies there, below "
        "--icl-max-tokens. Enlarge it (llama.cpp: -c, which its slots share), then record again under a new "
        "--icl-run name."
    )


def _shortened(cell: Cell, outcomes: Sequence[Outcome], *, exactly: bool) -> str | None:
    """A server can leave demos out in silence. Each query's prompt tokens, by set of demos, then show it.

    `exactly`, they must add up where a query was asked with each single demo. Others are compared with lengths.
    """
    tokens: dict[str, dict[tuple[int, ...], int]] = defaultdict(dict)
    for trial, reply, _ in outcomes:
        if reply.prompt_tokens and not trial.variant:
            tokens[trial.query][trial.demos] = reply.prompt_tokens
    singles, others = {(demo,) for demo in cell.demos}, []
    for query, counts in tokens.items():
        if not exactly or len(singles) < 2 or not singles <= counts.keys():
            others.append(query)
        elif fault := dropped_demos(counts):
            return fault
    measured = [query for query in others if cell.demos in tokens[query]][:_MOST_TO_MEASURE]
    kept = [share for query in measured if (share := _share_kept(cell, query, tokens[query])) is not None]
    if len(kept) < _FEWEST_TO_MEASURE or median(kept) >= _LEAST_TOKENS_KEPT:
        return None
    return (
        "the server silently shortens prompts: it counts far fewer tokens in today's prompt than its counts with "
        f"fewer demos imply. {_ENLARGE}"
    )


def _share_kept(cell: Cell, query: str, counts: Mapping[tuple[int, ...], int]) -> float | None:
    """Of the tokens that today's prompt should have beyond the shorter ones, going by their tokens a byte."""
    sizes = {demos: cell.request(Trial(query, demos)).prompt_size()[0] for demos in counts}
    today, tokens = sizes[cell.demos], {size: counts[demos] for demos, size in sizes.items()}
    short = sorted(size for size in tokens if size <= today / 2)
    if len(short) < 2 or short[-1] < 1.5 * short[0] or tokens[short[-1]] <= tokens[short[0]]:
        return None
    tokens_per_byte = (tokens[short[-1]] - tokens[short[0]]) / (short[-1] - short[0])
    return (tokens[today] - tokens[short[-1]]) / (tokens_per_byte * (today - short[-1]))


def dropped_demos(tokens: Mapping[tuple[int, ...], int]) -> str | None:
    """A prompt's tokens are a base plus a cost for each demo.

    The one-demo prompts and a prompt with several of those demos give the base, and so what a larger prompt must have.
    """
    alone = {demos[0]: count for demos, count in tokens.items() if len(demos) == 1}
    base, base_from = 0.0, 0
    for demos in sorted(tokens, key=len):
        if len(demos) < 2 or not alone.keys() >= set(demos):
            continue
        singles = [alone[demo] for demo in demos]
        least: float = max(singles) + 1
        if base_from:
            # Each count may be off by a token, and extending from a small prompt multiplies that.
            rounding = base_from * (len(demos) - base_from) / (base_from - 1) + 1
            slack = max(rounding, (min(singles) - base) / 2)
            least = max(least, sum(singles) - (len(demos) - 1) * base - slack)
        if tokens[demos] < least:
            return (
                f"the server silently shortens prompts: it counted {tokens[demos]} prompt tokens with "
                f"{len(demos)} demos, where its counts with fewer imply {least:.0f} or more. {_ENLARGE}"
            )
        base, base_from = (sum(singles) - tokens[demos]) / (len(demos) - 1), len(demos)
    return None
