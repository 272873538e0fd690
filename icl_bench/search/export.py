"""A picked recipe as it ships: its prompt for any question, and the same as the source of a Python module."""

import keyword
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Demos, Recipe, Row
from icl_bench.engine.cell import Cell
from icl_bench.engine.options import Options
from icl_bench.engine.precedence import model_url
from icl_bench.engine.requests import Messages, Requests
from icl_bench.llm.embeddings import Embeddings
from icl_bench.search.path import Candidate, SearchPath, in_prompt_order, read_path
from icl_bench.search.problem import problem_of
from icl_bench.search.retrieval import Retrieve, retriever
from icl_bench.tasks import Question, joined, new_query

_QUERIES_TO_CHECK = 50
_GAP = re.compile("\0([^\0]*)\0")  # no task holds a NUL, so two of them can mark where an argument goes
_CHOICES = '" ".join(f"({letter}) {text}" for letter, text in choices.items())'


def recipe_of(cell: Cell, path: SearchPath, candidate: Candidate) -> Recipe:
    """It retrieves from all rows, though no row's test saw its own."""
    pool = problem_of(cell).pool
    fixed = tuple(pool.rows[row] for row in candidate.rows)
    others = tuple(pool.rows[row] for row in pool.names(with_queries=path.uses_every_row) if candidate.nearest)
    demos = Demos(fixed, candidate.nearest, others, candidate.selector, path.matching)
    return replace(cell.recipes[candidate.variant], demos=demos)


class Served:
    """Builds what was measured, with the same code."""

    def __init__(self, cell: Cell, recipe: Recipe, options: Options) -> None:
        self.cell, self.recipe, self._options, self._requests = cell, recipe, options, Requests(recipe)
        self._depth = len(recipe.demos.fixed) + recipe.demos.k  # the fixed rows may be among the nearest

    def prompt(self, question: Question | None = None) -> Messages | str:
        """With no question, a fixed pick keeps its placeholders, and a retrieved one shows a measured query."""
        if question is None and self.recipe.demos.k:
            return self.prompt_for(self.cell.queries[next(iter(self._measured))])
        return self.prompt_for(new_query(self.cell.task, question))

    def prompt_for(self, query: Row) -> Messages | str:
        demos, nearest = self.recipe.demos, list[Row]()
        if demos.k:
            nearest = self._measured.get(query.id) or [demos.pool[n] for n in self._retrieve([query], self._depth)[0]]
        body = self._requests.request(query, in_prompt_order(demos.fixed, nearest, demos.k)).body
        prompt: Messages | str = body.get("messages") or body["prompt"]
        return prompt

    @cached_property
    def _measured(self) -> dict[str, list[Row]]:
        """The rows that the search retrieved, for the queries on which it asked with this many."""
        path, rows, demos = read_path(self.cell.cassette.path), problem_of(self.cell).rows, self.recipe.demos
        retrieved = path.retrieved[demos.selector] if path else {}
        found = {query: [rows[row] for row in ids] for query, ids in retrieved.items()}
        deep = {query: own for query, own in found.items() if sum(row not in demos.fixed for row in own) >= demos.k}
        return deep or found

    @cached_property
    def _retrieve(self) -> Retrieve:
        demos = self.recipe.demos
        return retriever(demos.pool, demos.selector, self._embed, demos.matching)

    @cached_property
    def _embeddings(self) -> Embeddings:
        return Embeddings(self.cell.spec.run.embeddings_path, self.cell.spec.entry.embedding_model or "")

    def _embed(self, texts: Sequence[str]) -> NDArray[np.floating]:
        if not self._embeddings.missing(texts):
            return self._embeddings.vectors(texts)
        from icl_bench.engine.recording import Recording

        options, model = replace(self._options, max_calls=None, budget=None), self.recipe.model
        if options.embedding_url:  # the model's key must not follow it
            model = replace(model, url=model_url(options))
        with self.cell.spec.run.locked(), closing(Recording(options, model)) as recording:
            return recording.embed(self.cell.spec, self._embeddings, texts)


def python_module(picked: Served, study: Path, asked_for: Mapping[str, object]) -> str:
    """`asked_for` holds the arguments of `messages` that name this prompt."""
    function = "prompt" if picked.recipe.prompt.layout == "completion" else "messages"
    parameters = {"model": picked.recipe.model.name, **picked.recipe.model.fields}
    opening = f"# The other fields of the request that was measured.\nPARAMETERS = {parameters!r}\n"
    if not picked.recipe.demos.k:
        return f"{opening}\n\n{_fixed_function(picked, function)}"
    run, dataset, strategy = picked.cell.spec.key
    arguments = "".join(f", {name}={value!r}" for name, value in asked_for.items() if value)
    return (
        f"import icl_bench\n\n{opening}"
        f"_RESULT = icl_bench.load({str(study)!r}, model={run!r}, dataset={dataset!r}, strategy={strategy!r})\n\n\n"
        f"def {function}(question):\n"
        f"    return _RESULT.messages(question{arguments})\n"
    )


def _fixed_function(picked: Served, function: str) -> str:
    """It needs no package. The product's own wording is run once, with marks in place of the inputs."""
    blank = new_query(picked.cell.task)
    arguments = _argument_names(list(picked.recipe.prompt.inputs), taken={"choices"} if blank.choices else set())
    marks = {name: f"\0{argument}\0" for name, argument in arguments.items()}
    choices = {"": "\0choices\0"} if blank.choices else None
    prompt = picked.prompt_for(replace(blank, question=joined(marks.values()), choices=choices, columns=marks))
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

    for query in islice(picked.cell.task.queries, _QUERIES_TO_CHECK):
        if [filled(text, query) for text in texts(prompt)] != texts(picked.prompt_for(query)):
            raise BenchError(
                "This prompt does more with its inputs than insert them, so a plain function would not send what "
                "was measured. Call icl_bench.load(STUDY).messages(question) instead."
            )
