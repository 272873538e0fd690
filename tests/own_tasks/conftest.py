import json

import pytest

from icl_bench.core import Drawn
from icl_bench.tasks import TaskFiles
from tests.simulated.tasks import own_task

NOT_DRAWN = Drawn()
FILE_OPTIONS = ("queries", "demos", "pool", "unlabelled", "prompt", "template")


@pytest.fixture
def read(tmp_path):
    """Loads a task from contents. A text is CSV and a list is JSON, unless a pair also gives the file's suffix."""

    def write(part, content):
        suffix, content = content if isinstance(content, tuple) else (None, content)
        if not isinstance(content, str):
            suffix, content = suffix or "json", json.dumps(content)
        path = tmp_path / f"{part}.{suffix or ('toml' if part == 'template' else 'csv')}"
        path.write_text(content, encoding="utf-8")
        return path

    def read(queries, seed=0, search=False, drawn=NOT_DRAWN, **options):
        options["queries"] = queries
        paths = {part: write(part, options[part]) for part in FILE_OPTIONS if part in options}
        return own_task(TaskFiles("task", **options | paths), seed, search, drawn=drawn)

    return read
