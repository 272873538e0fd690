"""A new question, in the form that a task's prompts take."""

from collections.abc import Mapping

from icl_bench.core import BenchError, Row, Task
from icl_bench.tasks.own.cells import fold, input_text, joined, literal
from icl_bench.tasks.own.choices import read_choices

Question = str | Mapping[str, object]


def new_query(task: Task, question: Question | None = None) -> Row:
    """The query for a text, or for a mapping from columns to their values. With neither, the placeholders stay."""
    letters = (
        ()
        if task.prompt.choices_in_question
        else (task.demos or task.queries)[0].choices or task.queries[0].choices or ()
    )
    choices = {letter: f"{{choice {letter}}}" for letter in letters}
    if question is None:
        values = {name: f"{{{name}}}" for name in task.prompt.inputs}
    elif isinstance(question, str) and not (_takes_columns(task) and isinstance(literal(question), dict)):
        if len(task.prompt.inputs) > 1:
            raise _lacking(task, "A text alone does not fill this prompt")
        values = dict.fromkeys(task.prompt.inputs, question)
    else:
        row = literal(question) if isinstance(question, str) else question
        cells = {fold(str(name)): cell for name, cell in row.items()} if isinstance(row, Mapping) else {}
        values = {name: _value(task, name, cells) for name in task.prompt.inputs}
        if choices and "choices" in cells:
            choices = read_choices([cells["choices"]], "The question", None, wide_marks=True)
    return Row("", joined(values.values()), "", choices=choices or None, columns=values)


def _takes_columns(task: Task) -> bool:
    """Whether one text is too little, so that a command line gives the columns as JSON."""
    return sum(map(len, task.prompt.inputs.values())) > 1 or task.answers.kind == "choice"


def _value(task: Task, name: str, cells: Mapping[str, object]) -> str:
    columns = task.prompt.inputs[name]
    if all(fold(column) in cells for column in columns):
        return joined(input_text(cells[fold(column)], "The question", column) for column in columns)
    if len(columns) == 1 and fold(name) in cells:
        return input_text(cells[fold(name)], "The question", name)
    raise _lacking(task, f"The question lacks {next(c for c in columns if fold(c) not in cells)!r}")


def _lacking(task: Task, cause: str) -> BenchError:
    example = ", ".join(f'"{column}": "..."' for columns in task.prompt.inputs.values() for column in columns)
    return BenchError(f"{cause}. Give each input column, as in {{{example}}}.")
