"""Files and datasets -> rows and prompts. No row is given a role here.

`own.assembly` and `own.prompt_formats` read a user's files. They are slow to import, so callers do that on first use.
"""

from icl_bench.tasks.hundred_rows import HUNDRED_ROWS
from icl_bench.tasks.own.cells import DECODER, is_json, joined
from icl_bench.tasks.own.description import reading_lines
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.rules import FIRST_WORDING, SECOND_WORDING, WORDING
from icl_bench.tasks.own.to_label import ask_for_labels, to_label_path
from icl_bench.tasks.published import PAPER_DATASETS, PUBLISHED
from icl_bench.tasks.questions import Question, letters_of, new_query
from icl_bench.tasks.sources import UnavailableError
from icl_bench.tasks.synthetic import SYNTHETIC, example_files

DATASETS = PUBLISHED | HUNDRED_ROWS | SYNTHETIC
BUILT_IN = tuple(DATASETS)

__all__ = [
    "BUILT_IN",
    "DATASETS",
    "DECODER",
    "FIRST_WORDING",
    "PAPER_DATASETS",
    "PUBLISHED",
    "SECOND_WORDING",
    "WORDING",
    "Question",
    "TaskFiles",
    "UnavailableError",
    "ask_for_labels",
    "example_files",
    "is_json",
    "joined",
    "letters_of",
    "new_query",
    "reading_lines",
    "to_label_path",
]
