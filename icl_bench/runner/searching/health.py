"""Signs that a search's comparison with today's prompt would give a plausible wrong number."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from icl_bench.core import Outcome
from icl_bench.runner.cell import Cell
from icl_bench.runner.health import full_context, unusable_replies

_FEWEST_TO_JUDGE = 8
_MANY_LABELS = 20
_QUERIES_TO_MEASURE = 50
_LEAST_TOKENS_KEPT = 0.5  # of those that the further demos of today's prompt should add


def diagnose(cell: Cell, outcomes: Sequence[Outcome], tolerated: float = 0.5) -> str | None:
    """Only today's prompt must work. A candidate that does not is simply a poor one."""
    answered = [outcome for outcome in outcomes if outcome.score.status != "overflow"]
    todays = [outcome for outcome in answered if outcome.trial.demos == cell.sample.demos]
    if len(todays) < _FEWEST_TO_JUDGE:
        return None
    if full := full_context([outcome.reply for outcome in todays], cell.spec.run.settings.max_tokens):
        return full
    made_up = _made_up_labels(todays, cell.spec.source.task.answers.labels)
    if unusable := unusable_replies(todays, tolerated, excused=made_up):
        return f"with today's prompt, {unusable}"
    return _shortened(cell, todays, answered)


def _made_up_labels(todays: Sequence[Outcome], labels: Sequence[str]) -> set[str]:
    """The replies that have a label's form. A model that is shown many labels invents more, whatever the settings."""
    if len(labels) < _MANY_LABELS:
        return set()
    most_words = max(len(label.split()) for label in labels)
    unread = Counter(one.reply.text for one in todays if one.score.status == "unreadable")
    # One that is given to most queries, such as "N/A", is no attempt at them.
    return {text for text, count in unread.items() if 0 < len(text.split()) <= most_words and count <= len(todays) / 2}


def _shortened(cell: Cell, todays: Sequence[Outcome], outcomes: Sequence[Outcome]) -> str | None:
    """What is wrong, if the server counts far fewer tokens in today's prompt than its shorter prompts imply."""
    counted: dict[str, list[Outcome]] = {today.trial.query: [] for today in todays[:_QUERIES_TO_MEASURE]}
    for outcome in outcomes:
        if outcome.reply.prompt_tokens and outcome.trial.query in counted:
            counted[outcome.trial.query].append(outcome)
    kept = []
    for group in counted.values():
        tokens = {cell.request(one.trial).prompt_size()[0]: one.reply.prompt_tokens or 0 for one in group}
        today = next(
            (cell.request(one.trial).prompt_size()[0] for one in group if one.trial.demos == cell.sample.demos), 0
        )
        short = sorted(size for size in tokens if size <= today / 2)
        if len(short) > 1 and short[-1] >= 1.5 * short[0] and tokens[short[-1]] > tokens[short[0]]:
            tokens_per_byte = (tokens[short[-1]] - tokens[short[0]]) / (short[-1] - short[0])
            kept.append((tokens[today] - tokens[short[-1]]) / (tokens_per_byte * (today - short[-1])))
    if len(kept) < _FEWEST_TO_JUDGE or median(kept) >= _LEAST_TOKENS_KEPT:
        return None
    return (
        "the server silently shortens prompts: it counts far fewer tokens in today's prompt than its counts with "
        "fewer demos imply. Enlarge its context (Ollama: OLLAMA_CONTEXT_LENGTH), then record again under a new "
        "--icl-run name."
    )
