import json
import sys
from argparse import Namespace
from collections.abc import Iterable

from icl_bench.analysis.table import OutcomeTable
from icl_bench.commands.context import open_study, results_of_one_task
from icl_bench.core import BenchError, Row, Task
from icl_bench.tasks import is_json


def _row(example: Row, task: Task, is_query: bool) -> dict[str, object]:
    golds = [example.answer, *example.accepted] if is_query else [example.answer]
    # As text, 1.234 could be read as a thousand and more.
    answers = [json.loads(gold) if task.answers.kind == "number" and is_json(gold) else gold for gold in golds]
    inputs = {name: example.columns[name] for name in task.prompt.inputs} if example.columns else {}
    optional = {
        "rationale": example.rationale if not is_query else None,
        "choices": None if task.prompt.choices_in_question else example.choices,
    }
    return {
        **({"id": example.id} if is_query else {}),
        **(inputs or {"question": example.question}),
        "label" if "answer" in inputs else "answer": answers if len(answers) > 1 else answers[0],
        **{name: value for name, value in optional.items() if value},
    }


def _json_lines(examples: Iterable[Row], task: Task, *, is_query: bool) -> str:
    return "".join(json.dumps(_row(example, task, is_query)) + "\n" for example in examples)


def run(arguments: Namespace) -> None:
    for path in filter(None, (arguments.output, arguments.demos)):
        if path.suffix != ".jsonl" or path.exists():
            raise BenchError(f"Cannot export to {path}: give a new file whose name ends in .jsonl.")
    study = open_study(arguments)
    # The paper's labels are those of `cot`, which sorts first.
    result = results_of_one_task(study, arguments)[0]
    table, cell = OutcomeTable(result), study.cell_behind(result)
    if not table.has("matrix"):
        raise BenchError("The matrix was not run, so no query is easy or hard. Run `pytest benchmarks` in full.")
    # The sample is a seeded shuffle, so the first of each kind are a random draw.
    queries = cell.sample.queries.values()
    easy, hard = ([q for q, member in zip(queries, group, strict=True) if member] for group in (table.easy, table.hard))
    balanced = [query for pair in zip(easy, hard, strict=False) for query in pair]
    chosen = {"easy": easy, "hard": hard, "balanced": balanced}[arguments.split]
    census = f"{len(easy)} easy and {len(hard)} hard queries under {result.info.strategy}"
    if not chosen:
        raise BenchError(f"The {arguments.split} split is empty: there are {census}. Record more queries.")
    task = cell.sample.task
    if arguments.demos:
        arguments.demos.write_text(_json_lines(task.demos, task, is_query=False))
    (arguments.output.write_text if arguments.output else sys.stdout.write)(_json_lines(chosen, task, is_query=True))
    print(f"Exported {len(chosen)} of {census}.", file=sys.stderr)
