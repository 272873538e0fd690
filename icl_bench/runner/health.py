"""Signs that a cell's replies would give a plausible wrong number."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence

from icl_bench.core import Outcome, Reply
from icl_bench.experiments.catalog import built_in_arms
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play

_CAUSES = {
    "empty": "An instruction-tuned model often says nothing in the `completion` layout: use --icl-layout chat.",
    "truncated": "Raise --icl-max-tokens or the server's context; a model that thinks first needs far more.",
    "filtered": "The endpoint's content filter stopped them: relax it.",
    "unreadable": (
        "The model does not answer in the form that the demos show: check the template and --icl-kind. "
        "If it makes up labels, list the real ones in the instruction."
    ),
}


def diagnose(cell: Cell, tolerated: float = 0.5) -> str | None:
    """What makes the replies that are recorded so far unfit to score, if anything."""
    core = _recorded(cell, "matrix", "all_demos")
    tokens: dict[str, dict[tuple[int, ...], int]] = defaultdict(dict)
    for trial, reply, _ in core + _recorded(cell, "random_k"):
        if reply.prompt_tokens:
            tokens[trial.query][trial.demos] = reply.prompt_tokens
    if dropped := next(filter(None, map(dropped_demos, tokens.values())), None):
        return dropped
    if full := full_context([outcome.reply for outcome in cell.outcomes_so_far()], cell.spec.run.settings.max_tokens):
        return full
    if len(given_up := list(cell.judging.given_up)) > len(core):
        return cell.judging.fault(given_up)
    # A few replies of a recording that stopped early are no evidence.
    is_enough = len(core) >= min(len(cell.sample.queries), 100)
    if is_enough and (unusable := unusable_replies(core, tolerated)):
        return unusable
    # Every prompt is measured against all demos, and their replies are too few to show among the matrix's.
    reference = _recorded(cell, "all_demos")
    if len(reference) >= min(len(cell.sample.queries), 16) and (unusable := unusable_replies(reference, tolerated)):
        return f"with all {len(cell.sample.demos)} demos, {unusable}"
    return None


def _recorded(cell: Cell, *experiments: str) -> list[Outcome]:
    players = play(cell, built_in_arms(experiments, len(cell.sample.demos)))
    return [outcome for player in players for outcome in player.result or cell.outcomes(player.trials)]


def _trouble(outcome: Outcome) -> str:
    if outcome.reply.finish == "content_filter":
        return "filtered"
    return outcome.score.status if outcome.score.status == "truncated" or outcome.reply.text.strip() else "empty"


def unusable_replies(outcomes: Sequence[Outcome], tolerated: float = 0.5, excused: Container[str] = ()) -> str | None:
    """What is wrong, if too many of the replies hold no answer. Those whose text is `excused` are only wrong."""
    unusable = [
        outcome
        for outcome in outcomes
        if outcome.score.status in ("unreadable", "truncated") and outcome.reply.text not in excused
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


def full_context(replies: Sequence[Reply], token_cap: int) -> str | None:
    """What is wrong, if the server cut replies because its context was full, which it reports as if at the cap.

    Such replies end below the cap, and all at one total of prompt and reply tokens, which no other exceeds.
    """

    def total(reply: Reply) -> int:
        return (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)

    counted = [reply for reply in replies if reply.prompt_tokens]
    short = [reply for reply in counted if reply.finish == "length" and (reply.completion_tokens or 0) < token_cap]
    if not short:
        return None
    context = max(map(total, counted))
    if any(total(reply) < context - 1 for reply in short) or len(short) < 2:
        return None
    return (
        f"the server's context is full at {context:,} tokens: it cut off {len(short)} replies there, below "
        "--icl-max-tokens. Enlarge it (llama.cpp: -c, which its slots share), then record again under a new "
        "--icl-run name."
    )


def dropped_demos(tokens: Mapping[tuple[int, ...], int]) -> str | None:
    """What is wrong, if one query's prompt tokens, by set of demos, show that the server left demos out.

    A prompt's tokens are a base plus a cost for each demo. The one-demo prompts and a prompt with several
    of those demos give the base, and with it what the next larger prompt must have.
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
                f"{len(demos)} demos, where its counts with fewer imply {least:.0f} or more. Enlarge its context "
                "(Ollama: OLLAMA_CONTEXT_LENGTH), then record again under a new --icl-run name."
            )
        base, base_from = (sum(singles) - tokens[demos]) / (len(demos) - 1), len(demos)
    return None
