"""The fixtures of tests that record."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from icl_bench.llm import progress, recorder
from tests.simulated.planted import KEY, Planted, asked, honest, verdicts
from tests.simulated.server import SimulatedServer


@pytest.fixture
def guarded_key(monkeypatch, tmp_path, capsys):
    """A key is set, and the test fails if it shows in the output or in a file."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    yield
    assert KEY not in "".join(capsys.readouterr())
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.fixture
def clock(monkeypatch):
    """In this process a recorder's waits take no time, and move this clock instead."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    async def sleep(_, seconds):
        clock.now += seconds
        await asyncio.sleep(0.001)

    monkeypatch.setattr(recorder, "time", clock)
    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(recorder.Recorder, "_sleep", sleep)
    return clock


@pytest.fixture
def make_read_only(monkeypatch):
    """Permissions do not bind root, so the refusal is made here."""
    locked, real_open = set(), Path.open

    def guarded_open(path, mode="r", *arguments, **options):
        if path in locked and set(mode) & set("wa+"):
            raise PermissionError(13, "Permission denied")
        return real_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", guarded_open)
    return locked.add


@pytest.fixture
def planted(tmp_path, guarded_key, clock):
    return Planted(tmp_path / "study")


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """A run without faults, which the others must equal."""
    study = Planted(tmp_path_factory.mktemp("clean") / "study")
    with SimulatedServer(honest) as server:
        output = study.record(server)
        return SimpleNamespace(
            study=study,
            output=output,
            summary=study.report("summary.csv"),
            verdicts=verdicts(study.run(server)),
            asked=asked(server.calls),
            calls=len(server.calls),
        )
