"""What is likelier a mistake than meant. Each stops the run, and says how to tell that it is meant."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from icl_bench.core import BenchError
from icl_bench.tasks.own.answers import readings
from icl_bench.tasks.own.cells import Broken, quoted
from icl_bench.tasks.own.columns import ALIASES
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.records import Record
from icl_bench.tasks.own.table import header_key
from icl_bench.tasks.own.task_file import TaskFile

# These match the end of a header, so that `passage_id` and `answer_type` are neither.
_INPUT_NAME = re.compile(
    r"(context|passage|paragraph|document|article|story|body|content|premise|hypothesis|evidence|schema|title"
    r"|instruction|system|message|history|question|sentence|text|input|prompt|query|option|choice|ending"
    r"|doc|chunk|snippet|description|transcript|^code)s?[\dab]?$"
)
_GOLD_NAME = re.compile(
    r"(answer|label|target|gold|truth|expected|ideal|reference|correct|output)s?(text|name|value)?\d?$"
    r"|^(gold|expected|ideal|correct|true|reference)"
)
_BOOKKEEPING_NAME = re.compile(r"(?<![a-z])(u?id|index|date|time|timestamp|at|url|split|notes?)$|^unnamed")
_WEAK_GOLD_NAMES = ("response", "category", "class")  # as often a model's old reply, or a topic
_LONG_TEXT_BYTES = 40
_ASSERTION = re.compile(
    r"(not-)?(i?contains(-\w+)?|equals|regex|starts-with|llm-rubric|factuality|similar\([\d.]+\)):|is-json$"
)
_ANY_ASSERTION = re.compile(r"[a-z-]+(\([\d.]+\))?:(?!//)")
_NO_ANSWER = re.compile(
    r"[\W\d_]+|\W*(n/?a|nan|none|null|unknown|unlabell?ed|hidden|test|tbd|todo|x+)\W*", re.IGNORECASE
)
_TOTAL = re.compile(r"(grand |sub)?total:?", re.IGNORECASE)
_FEWEST_TO_DOUBT = 5


def refuse_likely_mistakes(
    source: TaskFile, records: Sequence[Record], others: Sequence[Record], files: TaskFiles
) -> None:
    """`others` are the rows that were given as demos and as the pool."""
    for name, columns in source.inputs.items():
        if source.part == "queries" and not any(column in row.cells for row in source.table.rows for column in columns):
            raise BenchError(f"{source.table.where}: the column for {{{name}}} is empty in every row. Fill it in.")
    _refuse_unused_columns(source, records, files)
    if source.part != "unlabelled":
        _refuse_odd_golds(source, records, others)


def _refuse_unused_columns(source: TaskFile, records: Sequence[Record], files: TaskFiles) -> None:
    headers = source.table.headers
    turned_off = [name for role in ALIASES if files.columns.get(role) == "" for name in [role, *ALIASES[role].split()]]
    for column in source.unused:
        key = header_key(headers[column])
        if column in source.roles["ignore"] or key in turned_off or _BOOKKEEPING_NAME.search(headers[column].lower()):
            continue
        cells = _texts(source, column)
        if any(cells == _texts(source, used) for used in _read(source)):
            continue  # a copy of a column that is read
        found = f"{source.table.where}: the column {quoted(headers[column])}"
        ignore = _flag("ignore", headers[column])
        gold = headers[source.roles["answer"][0]] if source.roles["answer"] else ""
        gold_is_open = gold and "answer" not in files.columns
        if _GOLD_NAME.search(key):
            could_be_gold = gold_is_open
        elif _INPUT_NAME.search(key) or _is_prose(cells) or _settles_answers(cells, records):
            raise BenchError(
                f"{found} looks like input, but no prompt would show it. {_how_to_show(source, column, files)} "
                f"If it is meant to stay out, say {ignore}."
            )
        else:
            could_be_gold = gold_is_open and header_key(gold) in _WEAK_GOLD_NAMES
        if could_be_gold:
            raise BenchError(
                f"{found} could hold the gold answers, and so could {quoted(gold)}. "
                f"Choose with {_flag('answer', headers[column])} or {_flag('answer', gold)}."
            )


def _texts(source: TaskFile, column: int) -> list[str]:
    cells = (row.cells.get(column, "") for row in source.table.rows)
    return ["" if isinstance(cell, Broken) else str(cell) for cell in cells]


def _read(source: TaskFile) -> list[int]:
    return [*source.roles["answer"], *(column for columns in source.inputs.values() for column in columns)]


def _is_prose(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    sizes = [len(cell.encode(errors="replace")) if " " in cell or not cell.isascii() else 0 for cell in filled]
    return len(filled) >= len(cells) / 2 and median(sizes) >= _LONG_TEXT_BYTES


def _settles_answers(cells: Sequence[str], records: Sequence[Record]) -> bool:
    """Whether most rows share their question with one that has another answer, and this column tells them apart."""
    answers, answers_with_cell = defaultdict(set), defaultdict(set)
    for cell, record in zip(cells, records, strict=True):
        answers[record.identity].add(record.answer)
        answers_with_cell[record.identity, cell].add(record.answer)
    open_rows = sum(len(answers[record.identity]) > 1 for record in records)
    return open_rows > len(records) / 2 and len(answers_with_cell) > len(answers)


def _how_to_show(source: TaskFile, column: int, files: TaskFiles) -> str:
    headers = source.table.headers
    if wording := files.prompt or files.template:
        return f"Put {{{headers[column]}}} in {wording.name}."
    together = ",".join(headers[each] for each in sorted([column, *source.roles["question"]]))
    return f"Join it to the question with {_flag('question', together)}."


def _flag(role: str, header: str) -> str:
    return f"--icl-column {shlex.quote(f'{role}={header}')}"


def _refuse_odd_golds(source: TaskFile, records: Sequence[Record], others: Sequence[Record]) -> None:
    is_test_file = source.table.headers[source.roles["answer"][0]].startswith("__expected")
    checks = [r for r in records if _ASSERTION.match(r.answer) or (is_test_file and _ANY_ASSERTION.match(r.answer))]
    if checks and (is_test_file or len(checks) > len(records) / 2):
        raise BenchError(
            f"{checks[0].where}: the answer {quoted(checks[0].answer)} is a check for another tool, and demos would "
            "show it. Keep only the answer in each cell, and say how to check it with --icl-scorer, such as contains."
        )
    if _TOTAL.fullmatch(records[-1].question) and readings(records[-1].answer):
        raise BenchError(
            f"{records[-1].where}: this looks like a spreadsheet's total. Delete it, or move it up if it is meant."
        )
    answers = {record.answer for record in records}
    is_known = any(record.answer in answers for record in others)
    are_hidden = len(answers) == 1 and len(records) >= _FEWEST_TO_DOUBT and _NO_ANSWER.fullmatch(records[0].answer)
    if source.part == "queries" and are_hidden and not is_known:
        raise BenchError(
            f"{source.path}: every answer is {quoted(records[0].answer)}, as in a test split whose labels are hidden. "
            "Use rows with real answers. If these are real, give demos with --icl-demos, one with this answer."
        )
