"""Recordings that are made apart, joined, pruned, and replayed elsewhere."""

import os
import shutil
import subprocess

import pytest

from icl_bench.cli import main
from tests.recording.support import honest, verdicts

ORPHAN = '{"digest":"0","text":"","finish":"stop","prompt_tokens":1,"cached_tokens":null,"completion_tokens":1}\n'


@pytest.fixture
def cassettes(study, monkeypatch, capsys):
    """Runs `icl-bench cassettes` in the study folder, and returns its output."""
    monkeypatch.chdir(study.folder)

    def run(*arguments, ok=True):
        capsys.readouterr()
        assert main(["cassettes", *arguments]) == (0 if ok else 1)
        return "".join(capsys.readouterr())

    return run


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_list_shows_replies_and_tokens_and_changes_nothing(study, serve, cassettes):
    assert "holds no recordings" in cassettes(ok=False)
    server = serve(honest)
    study.run(server, ["all_demos"])
    assert "simulated planted standard incomplete 6 300 24" in " ".join(cassettes().split())

    study.run(server)
    append(study.cassette, ORPHAN)
    files = study.files()

    assert f"simulated planted standard all {len(server.calls) + 1} " in " ".join(cassettes().split())
    assert study.files() == files


def test_damaged_and_missing_files_are_named_and_left(study, serve, cassettes, clean):
    study.run(serve(honest))
    append(study.cassette, "=======\n")
    files = study.files()

    assert f"standard.jsonl, line {clean.calls + 1} is damaged" in cassettes("--prune", ok=False)
    assert study.files() == files
    study.cassette.unlink()
    assert "standard.jsonl is missing" in cassettes(ok=False)


def test_pruning_removes_only_what_nothing_can_ask(study, serve, cassettes):
    server = serve(honest)
    study.run(server, limit=2, controls=True)
    study.run(server, limit=4)
    study.fault(server, max_calls=5)  # a larger recording that stopped halfway
    files = study.files()
    append(study.cassette, ORPHAN + study.cassette.read_text() + '{"dig')

    assert "pruned 1 replies" in cassettes("--prune")
    assert study.files() == files


def test_pruning_leaves_a_recording_whose_task_has_changed(study, serve, cassettes):
    study.run(serve(honest))
    files = study.files()
    demos = study.folder / "demos.csv"
    demos.write_text(demos.read_text().replace("Which", "What"))

    assert "left whole" in cassettes("--prune")
    assert study.files() == files


def test_merged_folders_are_one_study(study, serve, cassettes, clean):
    server = serve(honest)
    study.run(server, ["matrix"], cassettes="one")
    study.run(server, cassettes="two")
    server.calls.clear()

    output = cassettes("--merge", "one", "two")
    files = study.files()

    assert "added 24 replies" in output
    assert f"added {clean.calls - 24} replies" in output
    assert "added 0 replies" in cassettes("--merge", "two")
    assert study.files() == files
    assert study.settings.read_text() == clean.study.settings.read_text()
    assert verdicts(study.run(server)) == clean.verdicts
    assert not server.calls


def test_merging_keeps_our_replies_and_refuses_other_settings(study, serve, cassettes):
    study.run(serve(honest), ["all_demos"])
    study.run(serve(lambda call: "77"), ["all_demos"], cassettes="differs")
    study.run(serve(honest), ["all_demos"], cassettes="other", max_tokens=9)
    files = study.files()

    assert "6 replies differ" in cassettes("--merge", "differs")
    assert "other settings" in cassettes("--merge", "other", ok=False)
    assert study.files() == files


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_merges_two_branches_recordings_by_union(study, serve, clean):
    def git(*arguments):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        subprocess.run(["git", *identity, *arguments], cwd=study.folder, env=env, check=True, capture_output=True)

    def commit():
        git("add", ".")
        git("commit", "-m", "Record")

    server = serve(honest)
    git("init", "-b", "main")
    commit()
    git("switch", "-c", "other")
    study.run(server)
    study.cassette.write_text("".join(study.cassette.read_text().splitlines(keepends=True)[::-1][:-1]))
    commit()
    git("switch", "main")
    study.run(server, ["all_demos", "random_k"])  # holds the line that the other branch lacks, and many that it has
    commit()
    git("merge", "other", "-m", "Join")

    study.pytest()

    assert study.report("summary.csv") == clean.summary


def test_workers_with_their_own_folders_replay_but_do_not_record(study, serve, clean, tmp_path):
    shutil.copytree(clean.study.folder / "cassettes", study.folder / "cassettes")
    homes = [tmp_path / "one", tmp_path / "two"]
    for home in homes:
        shutil.copytree(study.folder, home)
    study.cassette.unlink()  # only the workers have replies
    workers = ["--dist", "load", *(f"--tx=popen//chdir={home}" for home in homes)]
    server = serve(honest)

    # xdist takes no path argument together with such workers.
    study.finish(study.start(*(word for word in study.pytest_command(*workers) if word != "benchmarks")), ok=True)

    assert study.report("summary.csv") == clean.summary
    assert not any((home / "reports").exists() for home in homes)
    assert "Record without --tx" in study.record(server, *workers, ok=False)
    assert not server.connections
