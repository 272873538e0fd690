"""A model with a colon in its name has one folder on Windows and another elsewhere, and is found under either."""

import shutil

from tests.simulated.planted import honest

MODEL, ON_WINDOWS = "llama:3b", "llama--3b"


def record_as_on_windows(planted, server):
    planted.record_here(server, *planted.task, model=MODEL)
    for parent in ("cassettes", "reports"):
        (folder,) = (planted.folder / parent).glob("llama*")
        folder.rename(folder.with_name(ON_WINDOWS))


def folders(planted):
    return sorted(f"{path.parent.name}/{path.name}" for path in planted.folder.glob("*/llama*"))


def test_a_run_that_was_recorded_on_windows_is_not_paid_for_again(planted, serve, clean, tmp_path):
    server = serve(honest)
    record_as_on_windows(planted, server)
    shutil.copytree(planted.folder / "cassettes" / ON_WINDOWS, tmp_path / "other" / MODEL)

    planted.record_here(server, *planted.task, model=MODEL)
    planted.cli("cassettes", "--merge", tmp_path / "other")

    assert len(server.calls) == clean.calls
    assert folders(planted) == [f"cassettes/{ON_WINDOWS}", f"reports/{ON_WINDOWS}"]
    assert f"({ON_WINDOWS}/accuracy.md)" in (planted.folder / "reports/README.md").read_text()
    assert "Which number has query #1?" in planted.cli("show", "planted", "q1", "--model", MODEL)


def test_another_run_that_happens_to_have_that_folder_is_left_alone(planted, serve):
    server = serve(honest)
    for model in ("llama/3b", MODEL):
        planted.record_here(server, *planted.task, model=model)

    assert folders(planted) == [
        f"{parent}/{name}" for parent in ("cassettes", "reports") for name in (ON_WINDOWS, MODEL)
    ]
