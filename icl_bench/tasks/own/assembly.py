"""From a user's files to a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from icl_bench.core import KINDS, Answers, BenchError, Chat, Kind, Prompt, Row, Template, unknown_name
from icl_bench.tasks.own.cells import cell_text, fold, listed
from icl_bench.tasks.own.choices import choices_in
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.description import describe_source
from icl_bench.tasks.own.doubts import refuse_empty_inputs, refuse_odd_golds, refuse_unused_columns
from icl_bench.tasks.own.files import MAX_DEMOS, MIN_DEMOS, WORDING, TaskFiles
from icl_bench.tasks.own.gold_letters import have_choices_in_questions
from icl_bench.tasks.own.ids import derived_ids, query_ids
from icl_bench.tasks.own.kinds import canonicalised, labels_of, own_yes_and_no, settle_kind
from icl_bench.tasks.own.prompt_demos import own_prompt
from icl_bench.tasks.own.prompt_file import PromptFile, check_prompt_file, read_prompt_file
from icl_bench.tasks.own.rationales import bare_rationale
from icl_bench.tasks.own.records import Record, TaskFile, distinct, read_records, read_sources
from icl_bench.tasks.own.template import check_template, read_template
from icl_bench.tasks.own.to_label import unlabelled_queries
from icl_bench.tasks.own.wording import placeholders_in, refuse_missing_inputs

_BARE = Template("{question}", "{answer}", "{answer}")
_FIRST_WORDING_NOTE = (
    "This task was recorded with the first release, so its files are read and worded as they were then. "
    "To have today's reading and checks, record it under a new name with --icl-run."
)


@dataclass(frozen=True)
class OwnTask:
    """The rows as the user's files give them."""

    prompt: Prompt
    queries: list[Record]
    demos: list[Record]  # like the pool, empty unless some were given as such
    pool: list[Record]
    unlabelled: tuple[Row, ...]
    sources: tuple[str, ...]
    # What reading decided or left out. A report has its notes on the roles between these.
    kind_note: str
    reading_notes: list[str]
    closing_notes: list[str]


def load_own_task(files: TaskFiles) -> OwnTask:
    """Reads and checks the files. Every fault in them is a `BenchError`."""
    _check_settings(files)
    template, instruction = read_template(files.template) if files.template else (None, "")
    prompt_file = read_prompt_file(files.prompt, Columns(files.columns).ignored) if files.prompt else None
    sources, notes = _read_sources(files, template, prompt_file)
    rows = _read_rows(sources, files)
    in_question = _are_choices_in_questions([*rows["queries"], *rows["demos"], *rows["pool"]], files)
    if in_question:
        rows = {part: [replace(r, choices=choices_in(r.question) or None) for r in rows[part]] for part in rows}
    answers, (queries, demos, pool) = _settle_answers([rows["queries"], rows["demos"], rows["pool"]], files)
    queries = _with_ids(queries, query_ids(queries))
    prompt = Prompt(
        answers,
        instruction=cell_text(files.instruction or instruction, "--icl-instruction", "instruction"),
        template=template,
        choices_in_question=in_question,
        inputs=_inputs(sources["queries"]),
    )
    if prompt_file:
        own = own_prompt(prompt_file, queries + pool + demos, _source_of_demos(sources), answers)
        prompt = replace(prompt, chat=own.chat, template=own.template)
        demos = demos or own.demos[: files.demo_count]
        notes += own.notes
    elif (opening := sources["queries"].opening) is not None:
        if not (template or files.instruction or sources["queries"].roles["choices"]):
            chat = Chat(tuple(opening), ({"role": "user", "content": "{question}"},))
            prompt = replace(prompt, chat=chat, template=_BARE)
        if opening:
            use = "open every prompt" if prompt.chat else "give way to your own wording"
            notes.append(f"The messages that every row starts with ({len(opening)}) {use}.")

    unlabelled: tuple[Row, ...] = ()
    if files.unlabelled:
        known = {row.identity for row in chain(queries, demos, pool)}
        new = [row for row in distinct(rows["unlabelled"]) if row.identity not in known]
        unlabelled = unlabelled_queries(files.name, answers, new, files.unlabelled)
        if repeats := len(rows["unlabelled"]) - len(new):
            notes.append(f"Unlabelled rows that repeat another row of any file are left out: {repeats:,}.")
    origin = "as set" if files.kind else "as inferred from the data; --icl-kind sets another"
    return OwnTask(
        prompt=prompt,
        queries=queries,
        demos=_with_ids(demos, derived_ids(demos)),
        pool=_with_ids(pool, derived_ids(pool)),
        unlabelled=unlabelled,
        sources=tuple(map(describe_source, sources.values())),
        kind_note=f"The answer kind is {answers.kind}, {origin}.",
        reading_notes=notes,
        closing_notes=_closing_notes(sources, files),
    )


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


def _are_choices_in_questions(rows: Sequence[Record], files: TaskFiles) -> bool:
    if files.first_wording or any(row.choices for row in rows):
        return False
    if files.kind:
        return files.kind == "choice"
    return files.scorer in (None, "exact") and have_choices_in_questions(rows)


def _settle_answers(groups: list[list[Record]], files: TaskFiles) -> tuple[Answers, list[list[Record]]]:
    """What the answers are like, and each file's rows with theirs in that form."""
    written = list(chain(*groups))
    kind = settle_kind(written, files)
    groups = [
        [replace(row, rationale=bare_rationale(row)) if row.rationale else row for row in group]
        for group in canonicalised(kind, groups, files)
    ]
    answers = Answers(
        kind,
        labels=_labels(list(chain(*groups)), kind, files),
        scorer=files.scorer or "exact",
        decimal=None if files.first_wording else files.decimal,
        yes_no=own_yes_and_no(written) if kind == "yesno" and not files.first_wording else ("yes", "no"),
    )
    return answers, groups


def _with_ids(rows: Sequence[Record], ids: Sequence[str]) -> list[Record]:
    return [replace(row, id=row_id) for row, row_id in zip(rows, ids, strict=True)]


def _labels(rows: Sequence[Record], kind: Kind, files: TaskFiles) -> tuple[str, ...]:
    if kind != "label":
        return ()
    answers = {answer for row in rows for answer in (row.answer, *row.accepted)}
    return tuple(sorted(set(chain(*map(labels_of, answers))) if files.scorer == "set" else answers))


def _inputs(queries: TaskFile) -> dict[str, tuple[str, ...]]:
    headers = queries.table.headers
    return {name: tuple(headers[column] for column in columns) for name, columns in queries.inputs.items()}


def _closing_notes(sources: dict[str, TaskFile], files: TaskFiles) -> list[str]:
    notes = []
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
