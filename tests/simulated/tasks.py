"""Short ways to build a task."""

from dataclasses import fields, replace

from icl_bench.core import Answers, Prompt, Task
from icl_bench.engine.roles import SEARCH_SPLIT, STUDY_SPLIT, TaskSource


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
