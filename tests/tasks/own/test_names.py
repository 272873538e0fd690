"""Two tasks never share a name, and pruning keeps the replies of each."""

import shutil

import pytest

from tests.simulated.models import following, write_planted_task

pytestmark = pytest.mark.usefixtures("no_drawing")


def task_in(study, folder, queries):
    (study.folder / folder).mkdir()
    write_planted_task(study.folder / folder, queries, 2)
    return "--icl-queries", f"{folder}/planted.csv", "--icl-demos", f"{folder}/demos.csv"


def sizes(study, model="simulated"):
    return {row["dataset"]: row["n"] for row in study.rows("summary.csv", model) if row["metric"] == "all_demos"}


def test_files_of_one_name_in_two_folders_are_two_tasks(study, serve):
    server = serve(following(lambda asked: True))
    first, second = task_in(study, "a", 4), task_in(study, "b", 3)
    study.record_here(server, *first)
    study.record_here(server, *second)
    study.record_here(server, *second, model="other")
    cassettes = study.files("cassettes")

    study.cli("cassettes", "--prune")
    shutil.rmtree(study.folder / "a")
    study.replay_here(*second)

    assert sizes(study) == {"planted": "4", "b-planted": "3"}
    assert sizes(study, "other") == {"b-planted": "3"}
    assert study.files("cassettes") == cassettes


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_file_that_was_moved_or_copied_is_the_same_task(study, serve, carry):
    study.record_here(serve(following(lambda asked: True)), *task_in(study, "a", 4))
    carry(study.folder / "a", study.folder / "b")

    study.replay_here("--icl-queries", "b/planted.csv", "--icl-demos", "b/demos.csv")

    assert sizes(study) == {"planted": "4"}


def test_pruning_keeps_the_replies_to_other_demos_while_their_file_exists(study, serve):
    server = serve(following(lambda asked: True))
    first = task_in(study, "a", 4)
    (study.folder / "other.csv").write_text("question,answer\nWhat has demo @8?,8\nWhat has demo @9?,9\n")
    study.record_here(server, *first)
    study.record_here(server, *first[:3], "other.csv")

    assert "pruned 0 replies" in study.cli("cassettes", "--prune")
    (study.folder / "a/demos.csv").unlink()
    # Each of the four queries had two single demos and the pair.
    assert "pruned 12 replies" in study.cli("cassettes", "--prune")
