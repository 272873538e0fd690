"""How busy a recording keeps a simulated endpoint that takes 200 ms a call.

python -m measurements.recording_load
"""

import tempfile
import time
from pathlib import Path

from tests.simulated.models import following, mixed, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.study import Study

LATENCY, CONCURRENCY = 0.2, 32


def busy_share(queries):
    """The share of its slots that the endpoint used, from the first request to the last reply."""
    replied, model = [], following(mixed)

    def timed_model(call):
        replied.append(time.perf_counter())
        return model(call)

    with tempfile.TemporaryDirectory() as folder, SimulatedServer(timed_model, LATENCY) as server:
        study = Study(Path(folder))
        task = write_planted_task(study.folder, queries, 8)
        study.record(server, *task, "-n", "auto", "--icl-concurrency", CONCURRENCY)
    return len(replied), len(replied) * LATENCY / CONCURRENCY / (max(replied) - min(replied) + LATENCY)


if __name__ == "__main__":
    for queries in (50, 300):
        print("{} queries, {:,} calls: {:.1%} busy".format(queries, *busy_share(queries)))
