"""From a user's files to a task."""

from collections.abc import Sequence

from icl_bench.core.errors import BenchError, unknown_name
from icl_bench.core.task import KINDS, Demo, Query, Task
from icl_bench.tasks.own.cells import cell_text, listed
from icl_bench.tasks.own.demos import MIN_DEMOS, draw_demos
from icl_bench.tasks.own.files import MAX_DEMOS, MAX_ROWS, TaskFiles
from icl_bench.tasks.own.ids import settle_ids
from icl_bench.tasks.own.kinds import canonical_answers, infer_kind
from icl_bench.tasks.own.rationales import bare_rationale
from icl_bench.tasks.own.records import Record, read_records
from icl_bench.tasks.own.table import too_many_rows
from icl_bench.tasks.own.template import read_template


def load_own_task(files: TaskFiles, seed: int) -> Task:
    """Reads and checks the files. Every fault in them is a `BenchError`."""
    _check_settings(files)
    read = read_records(files)
    records = read.queries + read.demos
    kind = next((kind for kind in KINDS if kind == files.kind), None) or infer_kind(records)
    answers = canonical_answers(kind, read.queries, read.demos, files.decimal)
    for record, answer in zip(records, answers, strict=True):
        record.answer = answer
        record.rationale = bare_rationale(record)
    settle_ids(read.queries)

    demos = read.demos or draw_demos(read.queries, files, kind, seed)
    _check_demos(demos, files)
    queries, left_out = _without_demos(read.queries, demos, files)
    template, instruction = read_template(files.template, kind) if files.template else (None, "")

    source = "as set" if files.kind else "as inferred from the data; --icl-kind sets another"
    notes = [f"The answer kind is {kind}, {source}."]
    if not read.demos:
        among = " that have a rationale" if demos[0].rationale else ""
        notes.append(f"The {len(demos)} demos are drawn from the queries{among}, and are not asked.")
    if left_out:
        notes.append(f"Queries that are also demos are left out: {listed(left_out, MAX_DEMOS)}.")
    if not demos[0].rationale:
        notes.append("Only standard runs, as there are no rationales.")
    if read.ignored_columns:
        notes.append(f"These columns are ignored: {listed(read.ignored_columns)}.")
    return Task(
        name=files.name,
        kind=kind,
        queries=tuple(Query(row.id, row.question, row.answer, row.choices or None) for row in queries),
        demos=tuple(Demo(row.question, row.answer, row.rationale, row.choices or None) for row in demos),
        labels=tuple(sorted(set(answers))) if kind == "label" else (),
        instruction=cell_text(files.instruction or instruction, "--icl-instruction", "instruction"),
        template=template,
        notes=tuple(notes),
    )


def _check_settings(files: TaskFiles) -> None:
    if files.kind not in (None, *KINDS):
        raise unknown_name("--icl-kind", str(files.kind), KINDS)
    if files.decimal not in (None, ".", ","):
        raise BenchError(f"--icl-decimal is '.' or ',', not {files.decimal!r}.")
    count = files.demo_count
    if count is not None and not (isinstance(count, int) and MIN_DEMOS <= count <= MAX_DEMOS):
        raise BenchError(f"--icl-demo-count is a number from {MIN_DEMOS} to {MAX_DEMOS}, not {count!r}.")


def _check_demos(demos: Sequence[Record], files: TaskFiles) -> None:
    found = f"{files.demos}: it has {len(demos)} demo{'s' * (len(demos) != 1)}"
    if len(demos) < MIN_DEMOS:
        raise BenchError(f"{found}, and a study needs at least {MIN_DEMOS}. Add rows.")
    if len(demos) > MAX_DEMOS:
        raise BenchError(f"{found}, and the limit is {MAX_DEMOS}. Take its first N with --icl-demo-count N.")
    if len(demos) < (files.demo_count or 0):
        raise BenchError(f"{found}, but --icl-demo-count is {files.demo_count}. Lower that, or add rows.")
    plain = [demo for demo in demos if not demo.rationale]
    if 0 < len(plain) < len(demos):
        raise BenchError(
            f"{plain[0].where}: this demo has no rationale, or one that only states the answer, while others "
            "have one. Give one to every demo, or to none."
        )


def _without_demos(
    records: Sequence[Record], demos: Sequence[Record], files: TaskFiles
) -> tuple[list[Record], list[str]]:
    """The queries to ask, in the order of their ids, and the ids of those that repeat a demo."""
    shown, drawn = {demo.identity for demo in demos}, set(demos)
    queries, left_out = [], []
    for record in sorted(records, key=lambda record: (len(record.id), record.id)):  # 9 before 10
        if record.identity not in shown:
            queries.append(record)
        elif record not in drawn:
            left_out.append(record.id)
    if not queries:
        raise BenchError(f"{files.queries}: no queries are left, as each is also a demo. Add other questions.")
    if len(queries) > MAX_ROWS:
        raise too_many_rows(files.queries)
    return queries, left_out
