"""A user's own task, read from the files that they already have."""

from icl_bench.tasks.own.assembly import load_own_task
from icl_bench.tasks.own.description import reading_lines
from icl_bench.tasks.own.files import FIRST_WORDING, WORDING, TaskFiles
from icl_bench.tasks.own.to_label import ask_for_labels, to_label_path

__all__ = ["FIRST_WORDING", "WORDING", "TaskFiles", "ask_for_labels", "load_own_task", "reading_lines", "to_label_path"]
