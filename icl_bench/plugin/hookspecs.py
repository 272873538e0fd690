"""The hook that a study's conftest.py may implement."""

import pytest


@pytest.hookspec(firstresult=True)
def pytest_icl_grade(dataset: str, question: str, gold: str, reply: str, answer: str | None) -> bool | None:
    """Say whether a reply is right, or return None to leave it to the built-in grading.

    `answer` is what the built-in extractor read from the reply.
    """
