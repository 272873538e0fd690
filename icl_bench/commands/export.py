import json
import sys
from argparse import Namespace
from collections.abc import Iterable

from icl_bench.analysis.table import OutcomeTable
from icl_bench.commands.context import open_study, results_of_one_task
from icl_bench.core.errors import BenchError
from icl_bench.core.task import Demo, Query, Task
from icl_bench.tasks.own.golds import is_json


def _row(example: Query | Demo, task: Task) -> dict[str, object]:
    golds = [example.answer, *example.accepted] if isinstance(example, Query) else [example.answer]
    # As text, 1.234 could be read as a thousand and more.
    answers = [json.loads(gold) if task.kind == "number" and is_json(gold) else gold for gold in golds]
    inputs = {name: example.columns[name] for name in task.inputs} if example.columns else {}
    optional = {
        "rationale": example.rationale if isinstance(example, Demo) else None,
        "choices": None if task.choices_in_question else example.choices,
    }
    return {
        **({"id": example.id} if isinstance(example, Query) else {}),
        **(inputs or {"question": example.question}),
        "label" if "answer" in inputs else "answer": answers if len(answers) > 1 else answers[0],
        **{name: value for name, value in optional.items() if value},
    }


def _json_lines(examples: Iterable[Query | Demo], task: Task) -> str:
    return "".join(json.dumps(_row(example, task)) + "\n" for example in examples)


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
        arguments.demos.write_text(_json_lines(task.demos, task))
    (arguments.output.write_text if arguments.output else sys.stdout.write)(_json_lines(chosen, task))
    print(f"Exported {len(chosen)} of {census}.", file=sys.stderr)
