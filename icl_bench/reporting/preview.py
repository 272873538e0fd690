"""What `icl-bench tune` shows before it spends anything."""

from collections.abc import Iterator, Sequence

from icl_bench.core import Request
from icl_bench.reporting.formats import counted, dollars, terminal_text
from icl_bench.runner.plan import Plan
from icl_bench.runner.selection import CellSpec

_FIRST_LINES, _LAST_LINES, _WIDTH = 3, 2, 100


def preview_text(reading: Sequence[str], request: Request, spec: CellSpec, plan: Plan) -> str:
    demos = counted(len(spec.source.task.demos), "demo")
    prompt = [f"Your prompt, with {demos}:", *(f"  {line}" for line in _without_middle(list(_prompt_lines(request))))]
    parts = [reading, prompt, list(_cost_lines(spec, plan))]
    return terminal_text("\n\n".join("\n".join(part) for part in parts if part))


def _prompt_lines(request: Request) -> Iterator[str]:
    """One for each message, or for each line of a prompt that is plain text."""
    if "prompt" in request.body:
        yield from filter(None, request.body["prompt"].splitlines())
    for message in request.body.get("messages", ()):
        yield f"[{message['role']}] " + message["content"].replace("\n", "\\n")


def _without_middle(lines: list[str]) -> list[str]:
    if (left_out := len(lines) - _FIRST_LINES - _LAST_LINES) > 1:
        lines = [*lines[:_FIRST_LINES], f"... {left_out} more ...", *lines[-_LAST_LINES:]]
    half = _WIDTH // 2 - 3
    return [line if len(line) <= _WIDTH else f"{line[:half]} ... {line[-half:]}" for line in lines]


def _cost_lines(spec: CellSpec, plan: Plan) -> Iterator[str]:
    yield from plan.notes
    usual, most = plan.least, plan.most
    if not most.calls:
        return
    recorded = f" {plan.recorded:,} more are already recorded." if plan.recorded else ""
    yield (
        f"It usually takes {usual.calls:,.0f} calls and {usual.prompt_tokens:,.0f} prompt tokens, "
        f"and at most {most.calls:,.0f} calls.{recorded}"
    )
    if spec.prices:
        yield f"That usually costs {dollars(usual.cost)}, and at most {dollars(most.highest_cost)}."
        yield f"Prices: {spec.prices.describe()}."
    else:
        yield "For the cost in dollars, give --price-in and --price-out."
