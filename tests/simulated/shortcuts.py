"""Ways to spare a test the work that it is not about: starting Python, drawing figures and speaking HTTP."""

import gc
import json
import multiprocessing
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest

from tests.simulated.server import Call, Raw, completion

_SLOW_IMPORTS = ["pytest", "scipy.special", "icl_bench.api.conclusion", "icl_bench.engine.recording"]


def undrawn_figures():
    """A figure's file then holds only the digest of its data, which is all that a replay or a check looks at."""
    return patch(
        "icl_bench.reporting.figures.Chart.svg", lambda chart, **_: f"<svg><!-- data {chart.digest()} --></svg>\n"
    )


def forked_pytest(arguments, folder, env, *, draws):
    """The exit status and the output of pytest, in a process of its own that starts with the slow imports done."""
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "output")
        process = context.Process(target=_run_pytest, args=(arguments, folder, env, draws, output))
        process.start()
        process.join(900)
        process.kill()
        return process.exitcode, output.read_text("utf-8")


def _run_pytest(arguments, folder, env, draws, output):
    gc.freeze()  # or each collection would walk, and so copy, all that was imported
    with output.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    if not draws:
        undrawn_figures().start()
    sys.exit(pytest.main(arguments))


@contextmanager
def without_http(server):
    """Hands the recorder in this process the model's replies directly. Errors and embeddings still go over HTTP."""
    from icl_bench.llm import recorder
    from icl_bench.llm.endpoint import Endpoint
    from icl_bench.llm.responses import parse_reply

    over_http, intercept, cassettes = Endpoint.ask, recorder.intercept, []

    def note_the_cassette(cassette, mask):
        cassettes.append(cassette)
        return intercept(cassette, mask)

    async def ask(endpoint, request):
        if request.role == "embedding" or endpoint.addresses.of(request).url.port != server.server_port:
            return await over_http(endpoint, request)
        call = Call(len(server.calls) + 1, request.path, {"x-icl-draw": str(request.draw)}, request.body)
        if isinstance(answer := server.model(call), Raw):
            return await over_http(endpoint, request)
        server.calls.append(call)
        body = completion(call, answer) if isinstance(answer, str) else answer
        reply = parse_reply(json.dumps(body).encode(), request)
        cassettes[-1].add(request.digest(), reply)
        return reply

    with patch.object(recorder, "intercept", note_the_cassette), patch.object(Endpoint, "ask", ask):
        yield server
