"""A picked recipe as it ships: its prompt for any question, and the same as the source of a Python module."""

import keyword
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from icl_bench.core import BenchError, Row
from icl_bench.engine.requests import Messages
from icl_bench.search.serving import Served
from icl_bench.tasks import joined, new_query

_QUERIES_TO_CHECK = 50
_GAP = re.compile("\0([^\0]*)\0")  # no task holds a NUL, so two of them can mark where an argument goes
_CHOICES = '" ".join(f"({letter}) {text}" for letter, text in choices.items())'


def python_module(picked: Served) -> str:
    function = "prompt" if picked.recipe.prompt.layout == "completion" else "messages"
    parameters = {name: value for name, value in picked.request().items() if name != function}
    opening = f"# The other fields of the request that was measured.\nPARAMETERS = {parameters!r}\n"
    return f"{opening}\n\n{_fixed_function(picked, function)}"


def _fixed_function(picked: Served, function: str) -> str:
    """It needs no package. The product's own wording is run once, with marks in place of the inputs."""
    blank = new_query(picked.recipe.prompt, picked.letters)
    arguments = _argument_names(list(picked.recipe.prompt.inputs), taken={"choices"} if blank.choices else set())
    marks = {name: f"\0{argument}\0" for name, argument in arguments.items()}
    choices = {"": "\0choices\0"} if blank.choices else None
    prompt = picked.request_for(replace(blank, question=joined(marks.values()), choices=choices, columns=marks))[
        function
    ]
    _check_that_inputs_are_only_inserted(picked, prompt, arguments)

    signature = ", ".join([*arguments.values(), *(["choices"] if choices else [])])
    lines = [f"def {function}({signature}):"]
    if choices:
        lines += ['    """`choices` maps each letter to its text."""', f"    choices = {_CHOICES}"]
    if isinstance(prompt, str):
        return "\n".join([*lines, f"    return {_expression(prompt)}\n"])
    messages = (", ".join(f"{key!r}: {_expression(value)}" for key, value in each.items()) for each in prompt)
    return "\n".join([*lines, "    return [", *(f"        {{{message}}}," for message in messages), "    ]\n"])


def _argument_names(placeholders: list[str], taken: set[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for placeholder in placeholders:
        name = re.sub(r"\W", "_", placeholder, flags=re.ASCII)
        name = name if name.isidentifier() else f"_{name}"
        while keyword.iskeyword(name) or name in (*taken, *names.values()):
            name += "_"
        names[placeholder] = name
    return names


def _pieces(text: str) -> list[str]:
    """Fixed texts and arguments' names, in turns."""
    return _GAP.split(text.replace("() \0choices\0", "\0choices\0"))


def _expression(value: object) -> str:
    if not isinstance(value, str):
        return repr(value)
    terms = (piece if place % 2 else repr(piece) for place, piece in enumerate(_pieces(value)) if piece)
    return " + ".join(terms) or "''"


def _check_that_inputs_are_only_inserted(picked: Served, prompt: Messages | str, arguments: Mapping[str, str]) -> None:
    def texts(of: Messages | str) -> list[str]:
        return [of] if isinstance(of, str) else [message["content"] for message in of]

    def filled(text: str, query: Row) -> str:
        inputs = {"question": query.question, **(query.columns or {})}
        values = {"choices": " ".join(f"({letter}) {option}" for letter, option in (query.choices or {}).items())}
        values |= {argument: inputs.get(name, "") for name, argument in arguments.items()}
        return "".join(values.get(piece, "\0") if place % 2 else piece for place, piece in enumerate(_pieces(text)))

    for query in islice(picked.recipe.demos.fixed, _QUERIES_TO_CHECK):
        if [filled(text, query) for text in texts(prompt)] != texts(picked.request_for(query)["messages"]):
            raise BenchError(
                "This prompt does more with its inputs than insert them, so a plain function would not send what "
                "was measured. Call icl_bench.load(STUDY).messages(question) instead."
            )
