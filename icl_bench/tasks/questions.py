"""A new question, in the form that a task's prompts take."""

from collections.abc import Mapping, Sequence

from icl_bench.core import BenchError, Prompt, Row, Task
from icl_bench.tasks.own.cells import fold, input_text, joined, literal
from icl_bench.tasks.own.choices import read_choices

Question = str | Mapping[str, object]


def letters_of(task: Task) -> tuple[str, ...]:
    """Those of a question's options, where it gives them apart from its text."""
    if task.prompt.choices_in_question:
        return ()
    return tuple((task.demos or task.queries)[0].choices or task.queries[0].choices or ())


def new_query(prompt: Prompt, letters: Sequence[str] = (), question: Question | None = None) -> Row:
    """The query for a text, or for a mapping from columns to their values. With neither, the placeholders stay."""
    choices = {letter: f"{{choice {letter}}}" for letter in letters}
    if question is None:
        values = {name: f"{{{name}}}" for name in prompt.inputs}
    elif isinstance(question, str) and not (takes_columns(prompt) and isinstance(literal(question), dict)):
        if len(prompt.inputs) > 1:
            raise _lacking(prompt, "A text alone does not fill this prompt")
        values = dict.fromkeys(prompt.inputs, question)
    else:
        row = literal(question) if isinstance(question, str) else question
        cells = {fold(str(name)): cell for name, cell in row.items()} if isinstance(row, Mapping) else {}
        values = {name: _value(prompt, name, cells) for name in prompt.inputs}
        if choices and "choices" in cells:
            choices = read_choices([cells["choices"]], "The question", None, wide_marks=True)
    return Row("", joined(values.values()), "", choices=choices or None, columns=values)


def takes_columns(prompt: Prompt) -> bool:
    """Whether one text is too little, so that a command line gives the columns as JSON."""
    return sum(map(len, prompt.inputs.values())) > 1 or prompt.answers.kind == "choice"


def _value(prompt: Prompt, name: str, cells: Mapping[str, object]) -> str:
    columns = prompt.inputs[name]
    if all(fold(column) in cells for column in columns):
        return joined(input_text(cells[fold(column)], "The question", column) for column in columns)
    if len(columns) == 1 and fold(name) in cells:
        return input_text(cells[fold(name)], "The question", name)
    raise _lacking(prompt, f"The question lacks {next(c for c in columns if fold(c) not in cells)!r}")


def _lacking(prompt: Prompt, cause: str) -> BenchError:
    example = ", ".join(f'"{column}": "..."' for columns in prompt.inputs.values() for column in columns)
    return BenchError(f"{cause}. Give each input column, as in {{{example}}}.")
