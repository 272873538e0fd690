"""Recordings that are made apart, joined, pruned, and replayed elsewhere."""

import os
import shutil
import subprocess

import pytest

from icl_bench.cli import main
from tests.simulated.planted import honest, verdicts

ORPHAN = '{"digest":"0","text":"","finish":"stop","prompt_tokens":1,"cached_tokens":null,"completion_tokens":1}\n'


@pytest.fixture
def cassettes(planted, monkeypatch, capsys):
    """Runs `icl-bench cassettes` in the study folder, and returns its output."""
    monkeypatch.chdir(planted.folder)

    def run(*arguments, ok=True):
        capsys.readouterr()
        assert main(["cassettes", *arguments]) == (0 if ok else 1)
        return "".join(capsys.readouterr())

    return run


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_list_shows_replies_and_tokens_and_changes_nothing(planted, serve, cassettes):
    assert "holds no recordings" in cassettes(ok=False)
    server = serve(honest)
    planted.run(server, ["all_demos"])
    assert "simulated planted standard incomplete 6 300 24" in " ".join(cassettes().split())

    planted.run(server)
    append(planted.cassette, ORPHAN)
    files = planted.files()

    assert f"simulated planted standard all {len(server.calls) + 1} " in " ".join(cassettes().split())
    assert planted.files() == files


def test_damaged_and_missing_files_are_named_and_left(planted, serve, cassettes, clean):
    planted.run(serve(honest))
    append(planted.cassette, "=======\n")
    files = planted.files()

    assert f"standard.jsonl, line {clean.calls + 1} is damaged" in cassettes("--prune", ok=False)
    assert planted.files() == files
    planted.cassette.unlink()
    assert "standard.jsonl is missing" in cassettes(ok=False)


def test_pruning_removes_only_what_nothing_can_ask(planted, serve, cassettes):
    server = serve(honest)
    planted.run(server, limit=2, controls=True)
    planted.run(server, limit=4)
    planted.fault(server, max_calls=5)  # a larger recording that stopped halfway
    files = planted.files()
    append(planted.cassette, ORPHAN + planted.cassette.read_text() + '{"dig')

    assert "pruned 1 replies" in cassettes("--prune")
    assert planted.files() == files


def test_pruning_leaves_a_recording_whose_task_has_changed(planted, serve, cassettes):
    planted.run(serve(honest))
    files = planted.files()
    demos = planted.folder / "demos.csv"
    demos.write_text(demos.read_text().replace("Which", "What"))

    assert "left whole" in cassettes("--prune")
    assert planted.files() == files


def test_merged_folders_are_one_study(planted, serve, cassettes, clean):
    server = serve(honest)
    planted.run(server, ["matrix"], cassettes="one")
    planted.run(server, cassettes="two")
    server.calls.clear()

    output = cassettes("--merge", "one", "two")
    files = planted.files()

    assert "added 24 replies" in output
    assert f"added {clean.calls - 24} replies" in output
    assert "added 0 replies" in cassettes("--merge", "two")
    assert planted.files() == files
    assert planted.settings.read_text() == clean.study.settings.read_text()
    assert verdicts(planted.run(server)) == clean.verdicts
    assert not server.calls


def test_merging_keeps_our_replies_and_refuses_other_settings(planted, serve, cassettes):
    planted.run(serve(honest), ["all_demos"])
    planted.run(serve(lambda call: "77"), ["all_demos"], cassettes="differs")
    planted.run(serve(honest), ["all_demos"], cassettes="other", max_tokens=9)
    files = planted.files()

    assert "6 replies differ" in cassettes("--merge", "differs")
    assert "other settings" in cassettes("--merge", "other", ok=False)
    assert planted.files() == files


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_merges_two_branches_recordings_by_union(planted, serve, clean):
    def git(*arguments):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        subprocess.run(["git", *identity, *arguments], cwd=planted.folder, env=env, check=True, capture_output=True)

    def commit():
        git("add", ".")
        git("commit", "-m", "Record")

    server = serve(honest)
    git("init", "-b", "main")
    commit()
    git("switch", "-c", "other")
    planted.run(server)
    planted.cassette.write_text("".join(planted.cassette.read_text().splitlines(keepends=True)[::-1][:-1]))
    commit()
    git("switch", "main")
    planted.run(server, ["all_demos", "random_k"])  # holds the line that the other branch lacks, and many that it has
    commit()
    git("merge", "other", "-m", "Join")

    planted.pytest()

    assert planted.report("summary.csv") == clean.summary


def test_workers_with_their_own_folders_replay_but_do_not_record(planted, serve, clean, tmp_path):
    shutil.copytree(clean.study.folder / "cassettes", planted.folder / "cassettes")
    homes = [tmp_path / "one", tmp_path / "two"]
    for home in homes:
        shutil.copytree(planted.folder, home)
    planted.cassette.unlink()  # only the workers have replies
    workers = ["--dist", "load", *(f"--tx=popen//chdir={home}" for home in homes)]
    server = serve(honest)

    # xdist takes no path argument together with such workers.
    planted.finish(planted.start(*(word for word in planted.pytest_command(*workers) if word != "benchmarks")), ok=True)

    assert planted.report("summary.csv") == clean.summary
    assert not any((home / "reports").exists() for home in homes)
    assert "Record without --tx" in planted.record(server, *workers, ok=False)
    assert not server.connections
