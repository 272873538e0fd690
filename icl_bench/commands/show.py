from argparse import Namespace
from collections.abc import Iterator

from icl_bench.commands.context import open_study
from icl_bench.core.errors import BenchError
from icl_bench.reporting.formats import terminal_text
from icl_bench.runner.cell import Cell
from icl_bench.store.outcomes import StoredOutcome
from icl_bench.store.results import CellResult


def _describe(cell: Cell, uses: list[StoredOutcome]) -> Iterator[str]:
    trial, request = uses[0].trial, cell.request(uses[0].trial)
    reply = cell.cassette.replies.get(request.digest())
    yield f"--- demos: {' '.join(map(str, trial.demos)) or 'none'} ({', '.join(str(use.arm) for use in uses)})"
    for message in request.body.get("messages") or [{"role": "prompt", "content": request.body["prompt"]}]:
        yield f"[{message['role']}] {message['content']}"
    yield f"[reply] {reply.text if reply else '(not in the cassette)'}"
    score = "" if uses[0].score in (0, 1) else f", with a score of {uses[0].score:.2f}"
    yield f"=> {uses[0].status}{score}; read as {uses[0].answer or 'no answer'}\n"


def _of_query(cell: Cell, result: CellResult, query: str) -> Iterator[str]:
    yield f"=== {', '.join(result.info.key)}, query {query}; gold answer: {cell.sample.queries[query].answer}\n"
    uses: dict[object, list[StoredOutcome]] = {}
    for outcome in result.outcomes():
        if outcome.trial.query == query:
            uses.setdefault(outcome.trial, []).append(outcome)
    for alike in uses.values():
        yield from _describe(cell, alike)


def run(arguments: Namespace) -> None:
    study, query = open_study(arguments), arguments.query
    results = study.stored_results(arguments.run, arguments.dataset, arguments.strategy)
    asked: list[str] = []
    for result in results:
        cell = study.cell_behind(result)
        asked += cell.sample.queries
        if query in cell.sample.queries:
            print(terminal_text("\n".join(_of_query(cell, result, query))))
    if query not in asked:
        some = ", ".join(list(dict.fromkeys(asked))[:12])
        raise BenchError(f"No query {query!r} of {arguments.dataset} was run. Some that were: {some}.")
