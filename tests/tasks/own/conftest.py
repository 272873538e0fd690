from functools import partial

import pytest

from tests.simulated.tasks import task_of_contents


@pytest.fixture
def read(tmp_path):
    return partial(task_of_contents, tmp_path)
