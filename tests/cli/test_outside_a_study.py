"""A command that finds no result says so, and prints no prompt in its place."""

import pytest

import icl_bench
from tests.simulated.commands import run
from tests.simulated.models import following, write_planted_task


@pytest.mark.parametrize(
    "command",
    [
        "prompt synthetic_tickets",
        "prompt synthetic_tickets --model small --strategy standard --pick best",
        "explore --no-open",
        "compare small large",
    ],
)
def test_outside_a_study_folder_a_command_fails_and_says_where_to_run_it(tmp_path, command):
    output, errors = run(tmp_path, *command.split(), ok=False)
    assert not output
    assert "--study DIR" in errors


def test_a_pick_needs_a_search(study, serve_directly):
    study.record_here(serve_directly(following(lambda asked: True)), *write_planted_task(study.folder, 6, 2))
    output, errors = run(study.folder, "prompt", "planted", "--pick", "best", ok=False)
    assert not output
    assert "holds no search on planted" in errors
    assert "icl-bench tune" in errors
    with pytest.raises(icl_bench.BenchError, match="holds no search"):
        icl_bench.load(study.folder).messages("Why?", "best")
