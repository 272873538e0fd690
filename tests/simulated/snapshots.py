"""Wording is tested whole, against a file beside the test."""

import os
from difflib import unified_diff


def assert_is_snapshot(text, path):
    """A text, or several by title. ICL_BENCH_NEW_SNAPSHOTS=1 writes the file anew: read it before you commit it."""
    if isinstance(text, dict):
        text = "\n".join(f"=== {title}\n{part.strip()}\n" for title, part in text.items())
    if os.environ.get("ICL_BENCH_NEW_SNAPSHOTS"):
        path.write_text(text, "utf-8", newline="\n")
    expected = path.read_text("utf-8")
    assert text == expected, "\n".join(unified_diff(expected.splitlines(), text.splitlines(), lineterm=""))
