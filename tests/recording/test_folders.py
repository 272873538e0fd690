"""A model with a colon in its name has one folder on Windows and another elsewhere, and is found under either."""

import shutil

from tests.recording.support import honest

MODEL, ON_WINDOWS = "llama:3b", "llama--3b"


def record_as_on_windows(study, server):
    study.record_here(server, *study.task, model=MODEL)
    for parent in ("cassettes", "reports"):
        (folder,) = (study.folder / parent).glob("llama*")
        folder.rename(folder.with_name(ON_WINDOWS))


def folders(study):
    return sorted(f"{path.parent.name}/{path.name}" for path in study.folder.glob("*/llama*"))


def test_a_run_that_was_recorded_on_windows_is_not_paid_for_again(study, serve, clean, tmp_path):
    server = serve(honest)
    record_as_on_windows(study, server)
    shutil.copytree(study.folder / "cassettes" / ON_WINDOWS, tmp_path / "other" / MODEL)

    study.record_here(server, *study.task, model=MODEL)
    study.cli("cassettes", "--merge", tmp_path / "other")

    assert len(server.calls) == clean.calls
    assert folders(study) == [f"cassettes/{ON_WINDOWS}", f"reports/{ON_WINDOWS}"]
    assert f"({ON_WINDOWS}/accuracy.md)" in (study.folder / "reports/README.md").read_text()
    assert "Which number has query #1?" in study.cli("show", "planted", "q1", "--model", MODEL)


def test_another_run_that_happens_to_have_that_folder_is_left_alone(study, serve):
    server = serve(honest)
    for model in ("llama/3b", MODEL):
        study.record_here(server, *study.task, model=model)

    assert folders(study) == [f"{parent}/{name}" for parent in ("cassettes", "reports") for name in (ON_WINDOWS, MODEL)]
