"""A user's own task, read from the files that they already have."""

from icl_bench.tasks.own.assembly import load_own_task
from icl_bench.tasks.own.files import TaskFiles

__all__ = ["TaskFiles", "load_own_task"]
