"""Real processes that are killed, starved and lied to, and still end with a clean run's summary."""

import gzip
import json
import os
import re
import shutil
import signal
import threading
from contextlib import suppress

import pytest

from tests.simulated.planted import KEY, Stalling, asked, error, honest, summary_of, wait_until
from tests.simulated.server import Raw, completion

pty, resource, termios = map(pytest.importorskip, ("pty", "resource", "termios"))
FOUR_AT_ONCE = "--icl-concurrency", 4


def test_a_clean_run_asks_each_prompt_once_and_shows_plain_progress(clean):
    assert set(clean.asked.values()) == {1}
    assert re.search(
        rf"recording: {clean.calls}/{clean.calls} calls, .*/s, .* left, .* tokens, 0 retries", clean.output
    )
    assert "\x1b" not in clean.output
    assert summary_of(clean.study).info.greedy


def test_passing_faults_change_nothing(planted, serve, clean):
    given_up = threading.Event()
    faults = [
        lambda call: error(429, f"Slow down, {KEY}", {"Retry-After": "1"}),
        lambda call: error(500, f"Bad header: {call.headers['authorization']}"),
        lambda call: Raw(503, b"<h1>Unavailable</h1>"),
        lambda call: given_up.wait(300) and Raw(None),
        lambda call: Raw(None),
        lambda call: Raw(200, f"<html>{KEY}</html>".encode()),
        lambda call: Raw(200, json.dumps(completion(call, "The answer is 0.")).encode()[:-20]),
        lambda call: error(200, f"Upstream failed for {KEY}"),
        lambda call: Raw(200, {"choices": []}),
    ]
    paid = []

    def model(call):
        if call.number % 5 == 1 and call.number // 5 < len(faults):
            return faults[call.number // 5](call)
        paid.append(call)
        body = completion(call, honest(call))
        body["choices"][0]["message"]["content"] = f"Your key is {KEY}\n{honest(call)}"
        return Raw(200, gzip.compress(json.dumps(body).encode()), {"Content-Encoding": "gzip", "Set-Cookie": KEY})

    output = planted.record(serve(model), "--icl-timeout", 4)
    given_up.set()

    assert planted.report("summary.csv") == clean.summary
    assert asked(paid) == clean.asked
    assert f"{len(faults)} retries" in output


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_killed_recording_loses_only_the_calls_in_flight(planted, serve, clean, blow):
    server = serve(model := Stalling(answered=20))
    process = planted.start(
        *planted.record_command(server, *FOUR_AT_ONCE),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit it ignored
    )
    wait_until(lambda: len(server.calls) == 24 or process.poll())
    rival = planted.fault(server)
    process.send_signal(blow)
    output = planted.finish(process, ok=False)
    model.release.set()

    assert "Another recording is writing" in rival
    assert output.count("the same command resumes") == (blow == signal.SIGINT)
    assert len(planted.lines()) == 20

    planted.record(server, *FOUR_AT_ONCE)

    assert asked(server.calls) == clean.asked + asked(server.calls[20:24])
    assert planted.report("summary.csv") == clean.summary


def test_a_full_disk_stops_the_run_and_loses_only_the_calls_in_flight(planted, serve, clean):
    server = serve(honest)
    planted.env["PYTHONDONTWRITEBYTECODE"] = "1"  # the limit would cut bytecode files short too
    process = planted.start(
        *planted.record_command(server, *FOUR_AT_ONCE),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
    )
    output = planted.finish(process, ok=False)
    kept, sent = len(planted.lines()), len(server.calls)

    assert output.count("Could not write") == 1
    assert planted.cassette.stat().st_size == 3000
    assert kept < sent <= kept + 4

    planted.record(server, *FOUR_AT_ONCE)

    assert len(server.calls) - sent == clean.calls - kept
    assert planted.report("summary.csv") == clean.summary


def test_caps_hold_with_workers_and_the_same_study_resumes_on_a_terminal(planted, serve, clean):
    server = serve(honest)
    flags = "--icl-price-in", 1000, "--icl-price-out", 100

    output = planted.record(server, *flags, "-n", 2, "--icl-max-calls", 7, ok=False)
    assert output.count("Reached --icl-max-calls 7") == 1
    assert len(server.calls) == len(planted.lines()) == 7

    assert planted.record(server, *flags, "--icl-budget", 1, ok=False).count("Reached --icl-budget 1") == 1
    assert 0 < sum(len(call.text.split()) * 0.001 + 4 * 0.0001 for call in server.calls[7:]) <= 1

    left, shown = clean.calls - len(server.calls), b""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    process = planted.start(*planted.record_command(server, *flags, "-n", 1), stdout=terminal)
    os.close(terminal)
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:  # Linux ends a terminal with an error
        while chunk := reader.read(4096):
            shown += chunk

    assert process.wait() == 0
    assert re.search(rf"\r[^\r\n]+ {left}/{left} calls, .* left, .* tokens, \$\d\.\d+, 0 retries", shown.decode())
    assert b"recording:" not in shown
    assert KEY.encode() not in shown
    assert asked(server.calls) == clean.asked
    assert planted.report("summary.csv") == clean.summary


def test_a_bad_key_ends_in_one_message(planted, serve):
    server = serve(lambda call: error(401, f"Incorrect API key provided: {KEY}"))

    output = planted.record(server, *FOUR_AT_ONCE, ok=False)

    assert output.count("refused the key") == 1
    assert len(server.calls) <= 4
    assert not planted.files()


DIE_ONCE = """
import os, pathlib, signal

def pytest_runtest_call(item):
    died = pathlib.Path(__file__).with_name("died")
    if item.name.startswith("test_one_random") and not died.exists():
        died.touch()
        os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_dead_worker_fails_the_replay_and_loses_nothing(planted, clean):
    shutil.copytree(clean.study.folder / "cassettes", planted.folder / "cassettes")
    with (planted.folder / "conftest.py").open("a") as conftest:
        conftest.write(DIE_ONCE)

    assert "crashed" in planted.pytest("-n", 1, ok=False)
    assert planted.files("cassettes") == clean.study.files("cassettes")
    assert planted.report("summary.csv") == clean.summary
