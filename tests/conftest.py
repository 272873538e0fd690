import gc
import os
import sys
from contextlib import ExitStack

import pytest

from tests.simulated.fixtures import clean, clock, guarded_key, make_read_only, planted  # noqa: F401
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import undrawn_figures, without_http
from tests.simulated.study import Study


def pytest_configure(config):
    """Where Python may not write bytecode beside the sources, each process would compile all that it imports anew."""
    if sys.dont_write_bytecode and hasattr(config, "cache"):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix = str(config.cache.mkdir("bytecode"))
        sys.dont_write_bytecode = False


def pytest_collection_finish():
    gc.freeze()  # what is imported stays, so no collection needs to walk it


@pytest.fixture(autouse=True, scope="session")
def _no_other_host(tmp_path_factory):
    """No test has a key, a real endpoint, a proxy or a way to download."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
        patch.delenv("OPENAI_API_KEY", raising=False)
        patch.setenv("no_proxy", "127.0.0.1")
        # No test speaks TLS, and each new client would spend longer on loading certificates than on its calls.
        patch.delenv("SSL_CERT_FILE", raising=False)
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("no_certificates")))
        mirror = os.environ.get("ICL_BENCH_MIRROR") or tmp_path_factory.mktemp("empty_mirror")
        patch.setenv("ICL_BENCH_MIRROR", os.path.realpath(mirror))
        yield


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture
def no_drawing():
    """Reports that are written in this process get undrawn figures, since drawing takes most of their time."""
    with undrawn_figures():
        yield


@pytest.fixture
def serve():
    """Starts simulated servers, and stops them after the test."""
    with ExitStack() as stack:
        yield lambda model, latency=0.0: stack.enter_context(SimulatedServer(model, latency))


@pytest.fixture
def serve_directly(serve):
    """The same without HTTP, for tests that need many replies and record in this process."""
    with ExitStack() as stack:
        yield lambda model: stack.enter_context(without_http(serve(model)))
