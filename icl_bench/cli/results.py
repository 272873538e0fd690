"""The commands that read stored results."""

import json
import sys
import webbrowser
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from icl_bench.api.exploring import explorer_page
from icl_bench.api.folder import StudyFolder
from icl_bench.api.reports import EXPLORER, Reports
from icl_bench.api.stored import Names, cell_behind, need_one, reopened, results_in, stored_results
from icl_bench.cli import open_folder
from icl_bench.core import BenchError, Outcome, Row, Task
from icl_bench.engine.cell import Cell
from icl_bench.reporting import comparison
from icl_bench.reporting.formats import terminal_text
from icl_bench.search.contest import PICKS
from icl_bench.search.result import SearchResult
from icl_bench.study.analysis.table import OutcomeTable
from icl_bench.study.result import StudyResult
from icl_bench.tasks import UnavailableError, is_json
from icl_bench.tasks.messages import said


def report(arguments: Namespace) -> None:
    folder = open_folder(arguments)
    stored_results(folder.options.reports, Names())  # says so if there are none
    print(*Reports.write(folder).outdated_lines(), f"Reports: {folder.options.reports / 'README.md'}", sep="\n")


def _named(arguments: Namespace) -> tuple[StudyFolder, list[StudyResult | SearchResult]]:
    folder = open_folder(arguments)
    return folder, stored_results(folder.options.reports, Names(arguments.run, arguments.dataset, arguments.strategy))


def show(arguments: Namespace) -> None:
    folder, results = _named(arguments)
    query, asked = arguments.query, {}
    for result in results:
        uses: dict[Outcome, list[str]] = defaultdict(list)
        for arm in result.info.arms:
            for outcome in result.outcomes_of(arm):
                asked[outcome.trial.query] = True
                if outcome.trial.query == query:
                    uses[outcome].append(str(arm))
        if uses:
            print(terminal_text("\n".join(_described(cell_behind(folder, result), query, uses))))
    if query not in asked:
        some = ", ".join(list(asked)[:12])
        raise BenchError(f"No query {query!r} of {arguments.dataset} was run. Some that were: {some}.")


def _described(cell: Cell, query: str, uses: dict[Outcome, list[str]]) -> Iterator[str]:
    yield f"=== {', '.join(cell.spec.key)}, query {query}; gold answer: {cell.queries[query].answer or 'none yet'}\n"
    for (trial, _, score), arms in uses.items():
        request = cell.request(trial)
        reply = cell.reply_to(trial)
        yield f"--- demos: {' '.join(map(str, trial.demos)) or 'none'} ({', '.join(arms)})"
        for message in request.body.get("messages") or [{"role": "prompt", "content": request.body["prompt"]}]:
            yield f"[{message['role']}] {said(message)}"
        yield f"[reply] {reply.text if reply else '(not in the cassette)'}"
        grade = score.status if score.value in (0, 1) else f"partial credit, with a score of {score.value:.2f}"
        yield f"=> {grade}; read as {score.answer or 'no answer'}\n"


def export(arguments: Namespace) -> None:
    for path in filter(None, (arguments.output, arguments.demos)):
        if path.suffix != ".jsonl" or path.exists():
            raise BenchError(f"Cannot export to {path}: give a new file whose name ends in .jsonl.")
    folder, results = _named(arguments)
    if not (studies := [result for result in results if isinstance(result, StudyResult)]):
        raise BenchError("Only a search is recorded for it. Record the study: `pytest benchmarks --icl-record`.")
    need_one("dataset", "DATASET", (result.info.dataset for result in studies))
    need_one("model", "--model", (result.info.settings.name for result in studies))
    result = studies[0]  # the paper's labels are those of `cot`, which sorts first
    table, cell = OutcomeTable(result), cell_behind(folder, result)
    if not table.has("matrix"):
        raise BenchError("The matrix was not run, so no query is easy or hard. Run `pytest benchmarks` in full.")
    # The sample is a seeded shuffle, so the first of each kind are a random draw.
    queries = cell.sampled
    easy, hard = ([q for q, member in zip(queries, group, strict=True) if member] for group in (table.easy, table.hard))
    balanced = [query for pair in zip(easy, hard, strict=False) for query in pair]
    chosen = {"easy": easy, "hard": hard, "balanced": balanced}[arguments.split]
    census = f"{len(easy)} easy and {len(hard)} hard queries under {result.info.strategy}"
    if not chosen:
        raise BenchError(f"The {arguments.split} split is empty: there are {census}. Record more queries.")
    if arguments.demos:
        arguments.demos.write_text(_json_lines(cell.task.demos, cell.task, as_demos=True))
    write = arguments.output.write_text if arguments.output else sys.stdout.write
    write(_json_lines(chosen, cell.task, as_demos=False))
    print(f"Exported {len(chosen)} queries. There are {census}.", file=sys.stderr)


def _json_lines(rows: Iterable[Row], task: Task, *, as_demos: bool) -> str:
    def exported(row: Row) -> dict[str, object]:
        golds = [row.answer] if as_demos else [row.answer, *row.accepted]
        # As text, 1.234 could be read as a thousand and more.
        answers = [json.loads(gold) if task.answers.kind == "number" and is_json(gold) else gold for gold in golds]
        inputs = {name: row.columns[name] for name in task.prompt.inputs} if row.columns else {}
        optional = {
            "rationale": as_demos and row.rationale,
            "choices": not task.prompt.choices_in_question and row.choices,
        }
        return {
            **({} if as_demos else {"id": row.id}),
            **(inputs or {"question": row.question}),
            "label" if "answer" in inputs else "answer": answers if len(answers) > 1 else answers[0],
            **{name: value for name, value in optional.items() if value},
        }

    return "".join(json.dumps(exported(row)) + "\n" for row in rows)


def compare(arguments: Namespace) -> None:
    reports, (a, b) = open_folder(arguments).options.reports, arguments.runs
    first, second = (results_in(Path(name)) or stored_results(reports, Names(name)) for name in (a, b))
    if not (comparisons := comparison.compare(first, second)):
        raise BenchError(f"{a} and {b} share no queries. Record both on one dataset and strategy, with one seed.")
    table = comparison.comparison_table(comparisons)
    print(f"A: {a}\nB: {b}\n\n{table}\n\nPercentages, and paired 95% intervals in brackets.")
    if any(one.metric in PICKS for one in comparisons):
        print(
            "Where a pick is neither confirmed nor recommended, its row shows the prompt that you would keep: today's."
        )
    for note in comparison.on_differences(first, second):
        print(note)


def explore(arguments: Namespace) -> None:
    (folder, results), cells = _named(arguments), []
    for result in results:
        try:
            cells.append(reopened(folder, result))
        except UnavailableError as error:
            print(f"Left out: {error}", file=sys.stderr)
    if not cells:
        raise BenchError("There is nothing to explore without the datasets. Get them with `icl-bench fetch`.")
    path = arguments.output or folder.options.reports / EXPLORER
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(explorer_page(cells, folder), "utf-8")
    print(f"Explorer: {path} (it holds dataset text, so keep it out of version control)")
    if not arguments.no_open:
        webbrowser.open(path.resolve().as_uri())
