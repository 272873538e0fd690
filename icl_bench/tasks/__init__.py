"""Files and datasets -> rows and prompts. No row is given a role here."""

from icl_bench.tasks.catalog import BUILT_IN
from icl_bench.tasks.examples import example_files
from icl_bench.tasks.own.assembly import load_own_task
from icl_bench.tasks.own.description import reading_lines
from icl_bench.tasks.own.files import FIRST_WORDING, WORDING, TaskFiles
from icl_bench.tasks.own.golds import is_json
from icl_bench.tasks.own.json_file import DECODER
from icl_bench.tasks.own.records import joined
from icl_bench.tasks.own.to_label import ask_for_labels, to_label_path
from icl_bench.tasks.published import PAPER_DATASETS, PUBLISHED
from icl_bench.tasks.questions import Question, new_query
from icl_bench.tasks.sources import UnavailableError

__all__ = [
    "BUILT_IN",
    "DECODER",
    "FIRST_WORDING",
    "PAPER_DATASETS",
    "PUBLISHED",
    "WORDING",
    "Question",
    "TaskFiles",
    "UnavailableError",
    "ask_for_labels",
    "example_files",
    "is_json",
    "joined",
    "load_own_task",
    "new_query",
    "reading_lines",
    "to_label_path",
]
