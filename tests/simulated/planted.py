"""A tiny planted study, recorded in this process (cheap) or in real ones (for signals, workers and reports)."""

import json
import threading
import time
from collections import Counter

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.result import StudyResult
from tests.simulated.models import following, mixed, write_planted_task
from tests.simulated.server import Raw
from tests.simulated.study import MODEL, Study

KEY = "sk-test/0123456789abcdef"
honest = following(mixed)


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def prompt_of(call):
    return json.dumps([call.body, call.headers["x-icl-draw"]], sort_keys=True)


def asked(calls):
    return Counter(map(prompt_of, calls))


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Stalling:
    """The model that answers some calls, and holds the later ones until it is released."""

    def __init__(self, answered):
        self.answered, self.release = answered, threading.Event()

    def __call__(self, call):
        if call.number > self.answered:
            self.release.wait(300)
        return honest(call)


class Planted(Study):
    def __init__(self, folder, queries=6, demos=4):
        super().__init__(folder)
        self.task = write_planted_task(folder, queries, demos)
        self.cassette = folder / "cassettes" / MODEL / "planted" / "standard.jsonl"
        self.settings = folder / "cassettes" / MODEL / "settings.jsonl"

    def record_command(self, server, *flags, model=MODEL):
        return super().record_command(server, *self.task, "-l", "--tb=long", *flags, model=model)

    def checked(self, status, output, ok):
        output = super().checked(status, output, ok)
        assert KEY not in output
        return output

    def lines(self):
        """The whole lines of the cassette."""
        return [json.loads(line) for line in self.cassette.read_bytes().split(b"\n")[:-1]]

    def open(self, experiments=None, **flags):
        """The folder, its one cell, and that cell's arms of the given experiments."""
        folder = StudyFolder.open(
            self.folder, **{"queries": "planted.csv", "demos": "demos.csv", "model": [MODEL], **flags}
        )
        (spec,) = folder.selected
        return folder, spec, [arm for arm in spec.arms if not experiments or arm.experiment in experiments]

    def plan(self, experiments=None, **flags):
        folder, spec, arms = self.open(experiments, plan=True, **flags)
        return folder.plan({spec: arms})[spec]

    def run(self, server, experiments=None, **flags):
        """Record and score in this process, and write no reports. Returns the outcomes by experiment and k."""
        folder, spec, arms = self.open(experiments, **{"record": True, "base_url": server.url, **flags})
        folder.record({spec: arms})
        cell = folder.study(spec)
        return {arm: cell.run(*arm) for arm in arms}

    def fault(self, server, experiments=None, **flags):
        """The message with which `run` fails."""
        try:
            self.run(server, experiments, **flags)
        except BenchError as fault:
            message = str(fault)
        else:
            raise AssertionError("The run did not fail.")
        assert KEY not in message
        return message


def summary_of(study, model=MODEL):
    """What the reports say of the one cell that a run has stored."""
    (path,) = (study.folder / "reports" / model).glob("outcomes/*/*.json")
    return Summary(StudyResult.read(path))


def verdicts(outcomes):
    return {arm: [(outcome.trial, outcome.score.status) for outcome in each] for arm, each in outcomes.items()}
