"""From a user's files to a task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from icl_bench.core.errors import BenchError, unknown_name
from icl_bench.core.task import KINDS, ChatPrompt, Demo, Kind, Query, Task, Template
from icl_bench.tasks.own.cells import cell_text, fold, listed
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.demos import MIN_DEMOS, distinct, split_rows
from icl_bench.tasks.own.description import describe_source, notes_on_answers
from icl_bench.tasks.own.doubts import refuse_empty_inputs, refuse_odd_golds, refuse_unused_columns
from icl_bench.tasks.own.files import MAX_DEMOS, WORDING, TaskFiles
from icl_bench.tasks.own.gold_letters import find_choices_in_questions
from icl_bench.tasks.own.ids import derive_ids, settle_ids
from icl_bench.tasks.own.kinds import canonicalise, labels_of, own_yes_and_no, settle_kind
from icl_bench.tasks.own.prompt_demos import own_prompt
from icl_bench.tasks.own.prompt_file import PromptFile, check_prompt_file, read_prompt_file
from icl_bench.tasks.own.rationales import bare_rationale
from icl_bench.tasks.own.records import Record, TaskFile, read_records, read_sources
from icl_bench.tasks.own.template import check_template, read_template
from icl_bench.tasks.own.to_label import unlabelled_queries
from icl_bench.tasks.own.wording import placeholders_in, refuse_missing_inputs

_BARE = Template("{question}", "{answer}", "{answer}")
_FIRST_WORDING_NOTE = (
    "This task was recorded with the first release, so its files are read and worded as they were then. "
    "To have today's reading and checks, record it under a new name with --icl-run."
)


def load_own_task(files: TaskFiles, seed: int) -> Task:
    """Reads and checks the files. Every fault in them is a `BenchError`."""
    _check_settings(files)
    if not files.search and (files.pool or files.unlabelled):
        task = load_own_task(replace(files, pool=None, unlabelled=None), seed)
        return replace(task, notes=(*task.notes, "Only the search reads --icl-pool and --icl-unlabelled."))
    template, instruction = read_template(files.template) if files.template else (None, "")
    prompt = read_prompt_file(files.prompt, Columns(files.columns).ignored) if files.prompt else None
    sources, wording_notes = _read_sources(files, template, prompt)
    rows = _read_rows(sources, files)
    task = _task_of_answers(rows, files)
    task = replace(
        task,
        instruction=cell_text(files.instruction or instruction, "--icl-instruction", "instruction"),
        template=template,
        inputs=_inputs(sources["queries"]),
        sources=tuple(map(describe_source, sources.values())),
    )
    if prompt:
        own = own_prompt(prompt, rows["queries"] + rows["pool"] + rows["demos"], _source_of_demos(sources), task)
        task = replace(task, prompt=own.chat, template=own.template)
        rows["demos"] = rows["demos"] or own.demos[: files.demo_count]
        wording_notes += own.notes
    elif (opening := sources["queries"].opening) is not None:
        if not (template or files.instruction or sources["queries"].roles["choices"]):
            chat = ChatPrompt(tuple(opening), ({"role": "user", "content": "{question}"},))
            task = replace(task, prompt=chat, template=_BARE)
        if opening:
            use = "open every prompt" if task.prompt else "give way to your own wording"
            wording_notes.append(f"The messages that every row starts with ({len(opening)}) {use}.")

    split = split_rows(rows["queries"], rows["demos"], rows["pool"], files, task.kind, seed)
    _check_demos(split.demos, files)
    demos = _demos([*split.demos, *split.pool])
    task = replace(
        task,
        queries=tuple(
            Query(row.id, row.question, row.answer, row.choices or None, row.accepted, row.columns)
            for row in split.queries
        ),
        demos=demos[: len(split.demos)],
        pool=demos[len(split.demos) :],
        drawn=split.drawn,
    )
    notes = [*task.notes, *split.notes, *wording_notes]
    if files.unlabelled:
        known = {row.identity for row in chain(split.queries, split.demos, split.pool)}
        new = [row for row in distinct(rows["unlabelled"]) if row.identity not in known]
        task = replace(task, unlabelled=unlabelled_queries(task, new, files.unlabelled))
        if repeats := len(rows["unlabelled"]) - len(new):
            notes.append(f"Unlabelled rows that repeat another row of any file are left out: {repeats:,}.")
    return replace(task, notes=(*notes, *_closing_notes(task, sources, files)))


def _check_settings(files: TaskFiles) -> None:
    if files.kind not in (None, *KINDS):
        raise unknown_name("--icl-kind", str(files.kind), KINDS)
    if files.decimal not in (None, ".", ","):
        raise BenchError(f"--icl-decimal is '.' or ',', not {files.decimal!r}.")
    if files.wording > WORDING:
        raise BenchError(f"{files.name} was recorded by a later icl-bench. Upgrade to read it.")
    count = files.demo_count
    if count is not None and not (isinstance(count, int) and MIN_DEMOS <= count <= MAX_DEMOS):
        raise BenchError(f"--icl-demo-count is a number from {MIN_DEMOS} to {MAX_DEMOS}, not {count!r}.")
    if files.prompt and (files.template or files.instruction):
        other = "--icl-template" if files.template else "--icl-instruction"
        raise BenchError(f"--icl-prompt is the whole wording, so it cannot go with {other}. Leave one out.")
    if files.scorer == "set" and files.kind not in (None, "label"):
        raise BenchError(f"--icl-scorer set scores labels, so it cannot go with --icl-kind {files.kind}.")


def _read_sources(
    files: TaskFiles, template: Template | None, prompt: PromptFile | None
) -> tuple[dict[str, TaskFile], list[str]]:
    """The files with the columns that the wording asks for, and notes on the wording."""
    plain, notes = Columns(files.columns).ignored, []
    if prompt:
        if prompt.turns and files.demos:
            raise BenchError(f"{files.prompt} has demos of its own. Give {files.demos} as --icl-pool, or remove them.")
        sources = read_sources(files, prompt.placeholders, prompt.demo_placeholders)
        notes = check_prompt_file(prompt, sources["queries"], plain)
    elif template and files.template:
        in_answers = placeholders_in([template.answer, template.cot_answer])
        sources = read_sources(files, placeholders_in([template.query]), in_answers)
        check_template(files.template, template, sources["queries"], _source_of_demos(sources), plain)
    else:
        sources = read_sources(files, ["question"], [])
    refuse_missing_inputs(sources.values())
    return sources, notes


def _source_of_demos(sources: dict[str, TaskFile]) -> TaskFile:
    return sources.get("demos") or sources.get("pool") or sources["queries"]


def _read_rows(sources: dict[str, TaskFile], files: TaskFiles) -> dict[str, list[Record]]:
    rows: dict[str, list[Record]] = {"demos": [], "pool": [], "unlabelled": []}
    rows |= {part: read_records(source, files) for part, source in sources.items()}
    if not files.first_wording:
        for part, source in sources.items():
            if part == "queries":
                refuse_empty_inputs(source)
            refuse_unused_columns(source, rows[part], files)
            if part != "unlabelled":
                refuse_odd_golds(source, rows[part], rows["demos"] + rows["pool"])
    return rows


def _task_of_answers(rows: dict[str, list[Record]], files: TaskFiles) -> Task:
    """Settles the rows' answers and ids. Returns a task that has no rows yet, but all that the answers decide."""
    groups = [rows["queries"], rows["demos"], rows["pool"]]
    labelled = list(chain(*groups))
    may_be_choice = files.kind == "choice" or (files.kind is None and files.scorer in (None, "exact"))
    in_question = (
        may_be_choice
        and not files.first_wording
        and not any(row.choices for row in labelled)
        and find_choices_in_questions(labelled, surely=files.kind == "choice")
    )
    if in_question:
        find_choices_in_questions(rows["unlabelled"], surely=True)
    kind = settle_kind(labelled, files)
    yes_no = own_yes_and_no(labelled) if kind == "yesno" and not files.first_wording else ("yes", "no")
    canonicalise(kind, groups, files)
    for row in labelled:
        row.rationale = row.rationale and bare_rationale(row)
    settle_ids(rows["queries"])
    derive_ids(rows["pool"])

    source = "as set" if files.kind else "as inferred from the data; --icl-kind sets another"
    return Task(
        name=files.name,
        kind=kind,
        queries=(),
        demos=(),
        labels=_labels(labelled, kind, files),
        notes=(f"The answer kind is {kind}, {source}.",),
        scorer=files.scorer or "exact",
        decimal=None if files.first_wording else files.decimal,
        yes_no=yes_no,
        choices_in_question=in_question,
    )


def _labels(rows: Sequence[Record], kind: Kind, files: TaskFiles) -> tuple[str, ...]:
    if kind != "label":
        return ()
    answers = {answer for row in rows for answer in (row.answer, *row.accepted)}
    return tuple(sorted(set(chain(*map(labels_of, answers))) if files.scorer == "set" else answers))


def _inputs(queries: TaskFile) -> dict[str, tuple[str, ...]]:
    headers = queries.table.headers
    return {name: tuple(headers[column] for column in columns) for name, columns in queries.inputs.items()}


def _demos(rows: Sequence[Record]) -> tuple[Demo, ...]:
    demos, seen = [], Counter[str]()
    for row in rows:
        demo = Demo(row.question, row.answer, row.rationale, row.choices or None, "", row.demo_columns, row.turns)
        seen[demo.id] += 1
        demos.append(demo if seen[demo.id] == 1 else replace(demo, id=f"{demo.id}-{seen[demo.id]}"))
    return tuple(demos)


def _check_demos(demos: Sequence[Record], files: TaskFiles) -> None:
    found = f"{files.demos or files.prompt}: it has {len(demos)} demo{'' if len(demos) == 1 else 's'}"
    if len(demos) < MIN_DEMOS and not files.search:
        raise BenchError(f"{found}, and a study needs at least {MIN_DEMOS}. Add more.")
    if len(demos) > MAX_DEMOS:
        raise BenchError(
            f"{found}, and the limit is {MAX_DEMOS}. Take its first N with --icl-demo-count N, "
            "or give it to --icl-search as --icl-pool."
        )
    if len(demos) < (files.demo_count or 0):
        raise BenchError(f"{found}, but --icl-demo-count is {files.demo_count}. Lower that, or add rows.")
    plain = [demo for demo in demos if not demo.rationale]
    if 0 < len(plain) < len(demos):
        raise BenchError(
            f"{plain[0].where}: this demo has no rationale, or one that only states the answer, while others "
            "have one. Give one to every demo, or to none."
        )


def _closing_notes(task: Task, sources: dict[str, TaskFile], files: TaskFiles) -> list[str]:
    notes = notes_on_answers(task, scorer_is_named=files.scorer is not None)
    if "cot" not in task.strategies and not task.prompt:
        cause = "some pool rows have no rationale" if task.demos[0].rationale else "there are no rationales"
        notes.append(f"Only standard runs, as {cause}.")
    unused = {fold(source.table.headers[column]) for source in sources.values() for column in source.unused}
    if unused - {""}:
        notes.append(f"These columns are ignored: {listed(sorted(unused - {''}))}.")
    if joined := sum(source.table.joined_rows for source in sources.values()):
        notes.append(
            f"Conversations that are not sent as they stand: {joined:,}. A system message or earlier turns that not "
            "all rows share are joined with the question into one user message."
        )
    if files.first_wording:
        notes.append(_FIRST_WORDING_NOTE)
    return notes
