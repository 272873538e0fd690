"""`icl-bench tune` and `icl-bench prompt`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from icl_bench.api.folder import NEW_STUDY, find_study, reading_of
from icl_bench.api.shipping import Wish, prompt_text, prompt_to_ship
from icl_bench.api.stored import Names
from icl_bench.api.tuning import Tuning
from icl_bench.cli import open_folder
from icl_bench.core import TOKEN_FIELDS, BenchError, Request, Trial, token_cap_in
from icl_bench.engine.options import DECLARED
from icl_bench.llm.faults import AboveAgreedError
from icl_bench.reporting.formats import counted, dollars, terminal_text
from icl_bench.reporting.plans import price_lines
from icl_bench.search.report.words import how_to_serve
from icl_bench.tasks.messages import said

_FIRST_LINES, _LAST_LINES, _WIDTH = 3, 2, 100


def tune(arguments: Namespace) -> None:
    try:
        _tune(arguments)
    except BenchError as error:
        raise BenchError(_without_prefixes(str(error))) from None
    except KeyboardInterrupt:
        raise BenchError("Interrupted. Every reply that arrived is kept, and the same command resumes.") from None


def _tune(arguments: Namespace) -> None:
    flags = {name: value for name in DECLARED if (value := getattr(arguments, f"icl_{name}", None)) is not None}
    folder = arguments.study or find_study(Path.cwd()) or Path(NEW_STUDY)
    tuning = Tuning(arguments.queries, folder.resolve(), flags)
    print(_without_prefixes(_preview(tuning)), end="\n\n", flush=True)
    if arguments.plan:
        return
    while True:
        if tuning.plan.most.calls and not arguments.yes:
            _ask_to_go_on()
        try:
            result = tuning.run()
            break
        except AboveAgreedError:
            if arguments.yes:
                raise
        tuning = Tuning(arguments.queries, folder.resolve(), flags)
        lines = ["The replies cost more than the plan took them to. For the rest:", *_cost_lines(tuning)]
        print(_without_prefixes(terminal_text("\n".join(lines))), end="\n\n", flush=True)
    reports = terminal_text(f"Reports: {os.path.relpath(result.reports / 'README.md')}")
    print("", _without_prefixes(repr(result)), *tuning.to_do, reports, sep="\n")


def _without_prefixes(text: str) -> str:
    """Messages name the flags as pytest takes them, which only a line with a pytest command needs here."""
    return "\n".join(line if "pytest " in line else line.replace("--icl-", "--") for line in text.split("\n"))


def _ask_to_go_on() -> None:
    if not sys.stdin.isatty():
        raise BenchError("Nothing was sent, since there is no terminal to ask on. Add --yes to go ahead.")
    print("Go ahead? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BenchError("Nothing was sent.")


def _preview(tuning: Tuning) -> str:
    """How the files were read, today's prompt, and the cost."""
    cell = tuning.folder.cell(tuning.spec)
    shown = _without_middle(list(_prompt_lines(cell.request(Trial(cell.sampled[0].id, cell.demos)))))
    prompt = [f"Your prompt, with {counted(len(cell.demos), 'demo')}:", *(f"  {line}" for line in shown)]
    parts = [reading_of([tuning.spec]), prompt, list(_cost_lines(tuning))]
    return terminal_text("\n\n".join("\n".join(part) for part in parts if part))


def _prompt_lines(request: Request) -> Iterator[str]:
    """One for each message, or for each line of a prompt that is plain text."""
    if "prompt" in request.body:
        yield from filter(None, request.body["prompt"].splitlines())
    for message in request.body.get("messages", ()):
        yield f"[{message['role']}] " + said(message).replace("\n", "\\n")


def _without_middle(lines: list[str]) -> list[str]:
    if (left_out := len(lines) - _FIRST_LINES - _LAST_LINES) > 1:
        lines = [*lines[:_FIRST_LINES], f"... {left_out} more ...", *lines[-_LAST_LINES:]]
    half = _WIDTH // 2 - 3
    return [line if len(line) <= _WIDTH else f"{line[:half]} ... {line[-half:]}" for line in lines]


def _cost_lines(tuning: Tuning) -> Iterator[str]:
    plan = tuning.plan
    yield from plan.notes
    usual, most = plan.least, plan.most
    if not most.calls:
        return
    recorded = f" {plan.recorded:,} more are already recorded." if plan.recorded else ""
    yield (
        f"It usually takes {usual.calls:,.0f} calls and {usual.prompt_tokens:,.0f} prompt tokens, "
        f"and at most {most.calls:,.0f} calls.{recorded}"
    )
    if tuning.spec.model.prices:
        fields = tuning.spec.model.fields
        is_open = tuning.spec.model.has_default_cap or not any(map(fields.get, TOKEN_FIELDS))
        can_grow = is_open and tuning.folder.options.budget is None
        unless = f" if no reply needs over {token_cap_in(fields):,} tokens" if can_grow else ""
        yield f"That usually costs {dollars(usual.cost)}, and at most {dollars(most.highest_cost)}{unless}."
        yield from price_lines(tuning.spec)
    else:
        yield "For the cost in dollars, give --price-in and --price-out."


def prompt(arguments: Namespace) -> None:
    folder, names = open_folder(arguments), Names(arguments.run, arguments.dataset, arguments.strategy)
    wish = Wish(arguments.pick, arguments.unconfirmed, arguments.confirmed)
    shipped = prompt_to_ship(folder, names, wish)
    picked = shipped.served
    text = prompt_text(picked, arguments.form or "json", arguments.question)
    print(terminal_text(shipped.remark), file=sys.stderr)
    if picked.recipe.demos.k:
        print(how_to_serve(picked.recipe.demos), file=sys.stderr)
    print(text, end="")
