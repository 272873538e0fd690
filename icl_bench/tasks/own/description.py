"""How a task's files were read, in words."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from icl_bench.core import Kind, Task
from icl_bench.tasks.own.cells import fold, is_structured, listed, literal, one_line, unfenced
from icl_bench.tasks.own.task_file import TaskFile

_LONG_TEXT_WORDS, _LONG_TEXT_BYTES = 8, 80
_MOST_LABELS_SHOWN = 30


def reading_lines(task: Task, function: str = "", notes: Sequence[str] = ()) -> list[str]:
    """What the user should see before any call. It is empty for a task that does not come from their files."""
    if not task.sources:
        return []
    sizes = {"queries": task.queries, "demos": task.demos, "pool rows": task.pool, "unlabelled rows": task.unlabelled}
    counts = ", ".join(f"{len(rows):,} {name}" for name, rows in sizes.items() if rows)
    labels = (
        [f"Labels ({len(task.answers.labels)}): {listed_labels(task.answers.labels)}."] if task.answers.labels else []
    )
    details = [*task.sources, *labels, *task.notes, *notes]
    lines = [
        f"{task.name}: {counts}; kind {task.answers.kind}, scorer {function or task.answers.scorer}.",
        *(f"  {line}" for line in details),
    ]
    return ["".join(char if char.isprintable() else repr(char)[1:-1] for char in line) for line in lines]


def describe_source(source: TaskFile) -> str:
    def names(columns: Sequence[int]) -> list[str]:
        headers = source.table.headers
        return [repr(headers[c]) if headers[c] and source.table.has_header else f"column {c + 1}" for c in columns]

    placeholders = {f"{{{name}}}": columns for name, columns in (source.inputs | source.demo_only).items()}
    placeholders.pop("{question}", None)
    roles = {role: columns for role, columns in source.roles.items() if role != "ignore"}
    uses = [f"{use} = {' + '.join(names(columns))}" for use, columns in (placeholders | roles).items() if columns]
    if source.shared is not None:
        uses.insert(0, "each row is a conversation")
    if not source.table.has_header:
        uses.insert(0, "no header")
    if unused := source.unused:
        uses.append(f"unused: {listed(names(unused))}")
    return f"{source.path.name} ({source.part}): {'; '.join(uses)}."


def notes_on_files(sources: Collection[TaskFile]) -> list[str]:
    notes = []
    unused = {fold(source.table.headers[column]) for source in sources for column in source.unused} - {""}
    if unused:
        notes.append(f"These columns are ignored: {listed(sorted(unused))}.")
    for source in sources:
        if rows := [where.rpartition(", ")[2] for where in source.empty_rows]:
            notes.append(
                f"Rows of {source.path.name} with an empty question or answer are left out: {len(rows):,} "
                f"({listed(rows)})."
            )
    if joined := sum(source.table.joined_rows for source in sources):
        notes.append(
            f"Conversations that are not sent as they stand: {joined:,}. A system message or earlier turns that not "
            "all rows share are joined with the question into one user message."
        )
    return notes


def listed_labels(labels: Sequence[str]) -> str:
    return listed([repr(label) if "," in label else label for label in labels], _MOST_LABELS_SHOWN)


def scorer_advice(kind: Kind, golds: Sequence[str]) -> str:
    """Why the scorer exact may not suit these golds; empty if it does."""
    if kind not in ("label", "text"):
        return ""
    several = len(golds) / 10  # one odd gold does not call for another scorer
    if sum(map(is_structured, golds)) > several:
        return (
            "The golds are JSON. The scorer exact gives 1 only to a reply in which every value is right, and else 0. "
            "--icl-scorer json gives credit for each field. If one field is the answer, name it with "
            "--icl-column answer=HEADER.FIELD."
        )
    if sum(literal(unfenced(gold)) is not None for gold in golds) > several:
        return (
            "The golds are JSON in code fences, or values as Python prints them. The scorer exact compares them as "
            "text, so the same value as plain JSON gets 0. --icl-scorer json compares the values."
        )
    if _are_label_sets(golds):
        return (
            "The golds look like several labels each. The scorer exact takes each combination for one label, in its "
            "order. --icl-scorer set takes the labels in any order, and gives credit for each."
        )
    long = sum(len(gold.split()) > _LONG_TEXT_WORDS or len(gold.encode()) > _LONG_TEXT_BYTES for gold in golds)
    has_lines = sum("\n" in gold for gold in golds) > several
    if kind == "text" and (has_lines or long > several):
        return (
            f"The golds are {'texts of several lines' if has_lines else 'long texts'}. The scorer exact gives 1 only "
            "to a reply that is the whole gold, so a right one in other words gets 0. --icl-scorer f1 or chrf gives "
            "credit for overlap, and judge for meaning."
        )
    return ""


def _are_label_sets(golds: Sequence[str]) -> bool:
    """Whether most of what stands between commas also stands in other combinations."""
    sets = [{one_line(part).casefold() for part in re.split("[,;|]", gold)} for gold in set(golds)]
    uses = Counter(part for parts in sets for part in parts)
    combined = {part for parts in sets if len(parts) > 1 for part in parts}
    return sum(uses[part] > 1 for part in combined) > len(combined) / 2
