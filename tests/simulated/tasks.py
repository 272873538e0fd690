"""Short ways to build a task."""

import json
from dataclasses import fields, replace

from icl_bench.core import Answers, Demos, Drawn, Model, Prompt, Recipe, Task
from icl_bench.engine.requests import Requests
from icl_bench.engine.roles import STUDY_SPLIT, TaskSource
from icl_bench.search.selection import SEARCH_SPLIT
from icl_bench.tasks import TaskFiles

NOT_DRAWN = Drawn()
FILE_OPTIONS = ("queries", "demos", "pool", "unlabelled", "prompt", "template")


def with_fields(task, **changes):
    """The task with other values for any fields of its own, of its prompt or of its answers."""

    def of(kind):
        return {field.name: changes.pop(field.name) for field in fields(kind) if field.name in changes}

    prompt = replace(task.prompt, answers=replace(task.answers, **of(Answers)), **of(Prompt))
    return replace(task, prompt=prompt, **changes)


def make_task(name, kind, queries, demos, labels=(), **changes):
    return with_fields(Task(name, Prompt(Answers(kind, labels)), queries, demos), **changes)


def own_task(files, seed=0, search=False, **options):
    """The task in a user's files, with its roles."""
    return TaskSource(files.name, files, seed, split=SEARCH_SPLIT if search else STUDY_SPLIT, **options).task


def task_of_contents(folder, queries, seed=0, search=False, drawn=NOT_DRAWN, **options):
    """Loads a task from contents. A text is CSV and a list is JSON, unless a pair also gives the file's suffix."""

    def write(part, content):
        suffix, content = content if isinstance(content, tuple) else (None, content)
        if not isinstance(content, str):
            suffix, content = suffix or "json", json.dumps(content)
        path = folder / f"{part}.{suffix or ('toml' if part == 'template' else 'csv')}"
        path.write_text(content, encoding="utf-8")
        return path

    options["queries"] = queries
    paths = {part: write(part, options[part]) for part in FILE_OPTIONS if part in options}
    return own_task(TaskFiles("task", **options | paths), seed, search, drawn=drawn)


def prompt_of(task, query, demos, strategy="standard"):
    """The messages that ask a query after demos, which number `demos + pool` from 1."""
    recipe, rows = Recipe(Model("simulated"), replace(task.prompt, strategy=strategy), Demos()), task.demos + task.pool
    return Requests(recipe).request(query, [rows[number - 1] for number in demos]).body["messages"]
