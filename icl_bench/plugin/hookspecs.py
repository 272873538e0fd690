"""The hook that a study's conftest.py may implement."""

import pytest


@pytest.hookspec(firstresult=True)
def pytest_icl_grade(dataset: str, question: str, gold: str, reply: str, answer: str | None) -> bool | float | None:
    """Score a reply with a bool or a number from 0 to 1, or return None to leave it to the scorer.

    `answer` is what the scorer read from the reply.
    """
