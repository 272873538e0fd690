from argparse import Namespace
from collections.abc import Iterator

from icl_bench.commands.context import cell_behind, stored_results, study_options
from icl_bench.core.errors import BenchError
from icl_bench.reporting.formats import terminal_text
from icl_bench.study.cell import Cell
from icl_bench.study.results import CellResult, StoredOutcome


def _describe(cell: Cell, uses: list[StoredOutcome]) -> Iterator[str]:
    trial, request = uses[0].trial, cell.request(uses[0].trial)
    reply = cell.cassette.replies.get(request.digest())
    yield f"--- demos: {' '.join(map(str, trial.demos)) or 'none'} ({', '.join(str(use.part) for use in uses)})"
    for message in request.body.get("messages") or [{"role": "prompt", "content": request.body["prompt"]}]:
        yield f"[{message['role']}] {message['content']}"
    yield f"[reply] {reply.text if reply else '(not in the cassette)'}"
    yield f"=> {uses[0].verdict}; read as {uses[0].answer or 'no answer'}\n"


def _of_query(cell: Cell, result: CellResult, query: str) -> Iterator[str]:
    yield f"=== {', '.join(result.info.key)}, query {query}; gold answer: {cell.sample.queries[query].answer}\n"
    uses: dict[object, list[StoredOutcome]] = {}
    for outcome in result.outcomes():
        if outcome.trial.query == query:
            uses.setdefault(outcome.trial, []).append(outcome)
    for alike in uses.values():
        yield from _describe(cell, alike)


def run(arguments: Namespace) -> None:
    options, query = study_options(arguments), arguments.query
    results = stored_results(options, arguments.run, arguments.dataset, arguments.strategy)
    asked: list[str] = []
    for result in results:
        cell = cell_behind(options, result)
        asked += cell.queries
        if query in cell.sample.queries:
            print(terminal_text("\n".join(_of_query(cell, result, query))))
    if query not in asked:
        some = ", ".join(list(dict.fromkeys(asked))[:12])
        raise BenchError(f"No query {query!r} of {arguments.dataset} was run. Some that were: {some}.")
