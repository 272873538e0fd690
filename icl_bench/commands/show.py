from argparse import Namespace
from collections.abc import Iterable, Iterator

from icl_bench.commands.context import open_study
from icl_bench.core import BenchError
from icl_bench.experiments.experiment import SEARCH
from icl_bench.reporting.formats import terminal_text
from icl_bench.runner.cell import Cell
from icl_bench.store.outcomes import StoredOutcome, columns_for, read_rows
from icl_bench.store.results import CellResult
from icl_bench.store.searches import SearchResult


def _describe(cell: Cell, uses: list[StoredOutcome]) -> Iterator[str]:
    trial, request = uses[0].trial, cell.request(uses[0].trial)
    reply = cell.cassette.replies.get(request.digest())
    yield f"--- demos: {' '.join(map(str, trial.demos)) or 'none'} ({', '.join(str(use.arm) for use in uses)})"
    for message in request.body.get("messages") or [{"role": "prompt", "content": request.body["prompt"]}]:
        yield f"[{message['role']}] {message['content']}"
    yield f"[reply] {reply.text if reply else '(not in the cassette)'}"
    score = "" if uses[0].score in (0, 1) else f", with a score of {uses[0].score:.2f}"
    yield f"=> {uses[0].status}{score}; read as {uses[0].answer or 'no answer'}\n"


def _of_query(cell: Cell, query: str, outcomes: list[StoredOutcome]) -> Iterator[str]:
    yield f"=== {', '.join(cell.spec.key)}, query {query}; gold answer: {cell.queries[query].answer or 'none yet'}\n"
    uses: dict[object, list[StoredOutcome]] = {}
    for outcome in outcomes:
        uses.setdefault(outcome.trial, []).append(outcome)
    for alike in uses.values():
        yield from _describe(cell, alike)


def _outcomes_of(result: CellResult | SearchResult) -> Iterable[StoredOutcome]:
    if isinstance(result, CellResult):
        return result.outcomes()
    return read_rows(SEARCH, result.rows, columns_for(result.info.grading))


def run(arguments: Namespace) -> None:
    study, query = open_study(arguments), arguments.query
    asked: dict[str, None] = {}
    for result in study.stored(arguments.run, arguments.dataset, arguments.strategy):
        outcomes = list(_outcomes_of(result))
        asked |= dict.fromkeys(outcome.trial.query for outcome in outcomes)
        if own := [outcome for outcome in outcomes if outcome.trial.query == query]:
            print(terminal_text("\n".join(_of_query(study.cell_behind(result), query, own))))
    if query not in asked:
        some = ", ".join(list(asked)[:12])
        raise BenchError(f"No query {query!r} of {arguments.dataset} was run. Some that were: {some}.")
