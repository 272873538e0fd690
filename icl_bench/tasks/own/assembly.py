"""From a user's files to a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from icl_bench.core import KINDS, Answers, BenchError, Prompt, Row, unknown_name
from icl_bench.tasks.own.answers import class_of, settle_answers
from icl_bench.tasks.own.cells import cell_text, labels_of
from icl_bench.tasks.own.choices import choices_in, have_choices_in_questions
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.conventions import with_conventions
from icl_bench.tasks.own.description import describe_source, notes_on_files
from icl_bench.tasks.own.doubts import refuse_likely_mistakes
from icl_bench.tasks.own.files import MAX_DEMOS, MIN_DEMOS, TaskFiles
from icl_bench.tasks.own.logic import fitted_to_rows
from icl_bench.tasks.own.prompt_demos import own_prompt
from icl_bench.tasks.own.prompt_file import read_prompt_file
from icl_bench.tasks.own.records import Record, distinct, with_derived_ids, with_given_ids
from icl_bench.tasks.own.rules import WORDING
from icl_bench.tasks.own.shared_prompt import with_shared_parts
from icl_bench.tasks.own.task_file import TaskFile, read_records, source_of_demos
from icl_bench.tasks.own.to_label import unlabelled_id, unlabelled_queries
from icl_bench.tasks.own.wording import read_template, read_worded_sources


@dataclass(frozen=True)
class OwnTask:
    """The rows as the user's files give them."""

    prompt: Prompt
    queries: list[Record]
    demos: list[Record]  # like the pool, empty unless some were given as such
    pool: list[Record]
    unlabelled: tuple[Row, ...]
    labelled_since: tuple[Row, ...]
    sources: tuple[str, ...]
    # What reading decided or left out. A report has its notes on the roles between these.
    kind_note: str
    reading_notes: list[str]
    closing_notes: list[str]


def load_own_task(files: TaskFiles) -> OwnTask:
    """Reads and checks the files. Every fault in them is a `BenchError`."""
    _check_settings(files)
    template, instruction = read_template(files.template) if files.template else (None, "")
    prompt_file = read_prompt_file(files.prompt, Columns(files.columns).ignored, files.rules) if files.prompt else None
    sources, notes = read_worded_sources(files, template, prompt_file)
    rows: dict[str, list[Record]] = {"demos": [], "pool": []}
    rows |= {part: read_records(source, files) for part, source in sources.items()}
    prompt_file = prompt_file and fitted_to_rows(prompt_file, list(chain(*rows.values())))
    if files.rules.refuses_likely_mistakes:
        for source in sources.values():
            refuse_likely_mistakes(source, rows[source.part], rows["demos"] + rows["pool"], files)

    in_question = _are_choices_in_questions([*rows["queries"], *rows["demos"], *rows["pool"]], files)
    if in_question:
        rows = {part: [replace(r, choices=choices_in(r.question) or None) for r in rows[part]] for part in rows}
    answers, (queries, demos, pool) = settle_answers([rows["queries"], rows["demos"], rows["pool"]], files)
    queries = with_given_ids(queries) if any(query.id for query in queries) else with_derived_ids(queries)

    prompt = Prompt(
        answers,
        instruction=cell_text(files.instruction or instruction, "--icl-instruction", "instruction"),
        template=template,
        choices_in_question=in_question,
        inputs=_inputs(sources["queries"]),
    )
    if prompt_file:
        own = own_prompt(prompt_file, queries + pool + demos, source_of_demos(sources), answers, files.rules)
        prompt = replace(prompt, chat=own.chat, template=own.template, request=prompt_file.request, reply=own.reply)
        prompt = replace(prompt, examples=own.examples)
        demos = demos or own.demos[: files.demo_count]
        notes += own.notes
    if sources["queries"].shared:
        prompt, shared_notes = with_shared_parts(prompt, sources["queries"], queries + pool + demos, files)
        notes += shared_notes

    answers, conventions = with_conventions(prompt, [*queries, *pool, *(demo for demo in demos if not demo.turns)])
    prompt, notes = replace(prompt, answers=answers), notes + conventions

    unlabelled: tuple[Row, ...] = ()
    if files.unlabelled:
        prompt = replace(prompt, answers=_with_labels_of(demos, answers))
        known = {row.identity for row in chain(queries, demos, pool)}
        new = [row for row in distinct(rows["unlabelled"]) if row.identity not in known]
        unlabelled = unlabelled_queries(files.name, prompt.answers, new, files.unlabelled)
        if repeats := len(rows["unlabelled"]) - len(new):
            notes.append(f"Unlabelled rows that repeat another row of any file are left out: {repeats:,}.")
    origin = "as set" if files.kind else "as inferred from the data; --icl-kind sets another"
    return OwnTask(
        prompt=prompt,
        queries=queries,
        demos=with_derived_ids(demos),
        pool=with_derived_ids(pool),
        unlabelled=unlabelled,
        labelled_since=tuple(row.as_row(unlabelled_id(row)) for row in queries + pool) if files.unlabelled else (),
        sources=tuple(map(describe_source, sources.values())),
        kind_note=f"The answer kind is {answers.kind}, {origin}.",
        reading_notes=notes,
        closing_notes=[*notes_on_files(sources.values()), *files.rules.notes],
    )


def _with_labels_of(demos: Sequence[Record], answers: Answers) -> Answers:
    """An unlabelled row may deserve a label that only the demos of a prompt file show."""
    if answers.kind != "label":
        return answers
    shown = (labels_of(demo.answer) if answers.scorer == "set" else [demo.answer] for demo in demos)
    by_class = {class_of(label): label for label in chain(*shown, answers.labels) if label and "\n" not in label}
    return replace(answers, labels=tuple(sorted({*answers.labels, *by_class.values()})))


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


def _are_choices_in_questions(rows: Sequence[Record], files: TaskFiles) -> bool:
    if not files.rules.finds_choices_in_questions or any(row.choices for row in rows):
        return False
    if files.kind:
        return files.kind == "choice"
    return files.scorer in (None, "exact") and have_choices_in_questions(rows)


def _inputs(queries: TaskFile) -> dict[str, tuple[str, ...]]:
    headers = queries.table.headers
    return {name: tuple(headers[column] for column in columns) for name, columns in queries.inputs.items()}
