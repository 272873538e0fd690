import pytest

from tests.simulated.commands import TUNE, run
from tests.simulated.routing import NEEDS_EACH_TEAM, write_routing_task
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import without_http


@pytest.fixture(scope="session")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    write_routing_task(folder)
    with SimulatedServer(NEEDS_EACH_TEAM) as server, without_http(server):
        output, _ = run(folder, *TUNE, "--base-url", server.url, "--price-in", 2, "--price-out", 8, "--yes")
    return folder, output, [call.body for call in server.calls]
