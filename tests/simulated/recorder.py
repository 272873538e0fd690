"""The recorder by itself, with no study around it."""

from contextlib import closing

from icl_bench.core import Request
from icl_bench.llm.addresses import find_addresses
from icl_bench.llm.budget import Budget
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.recorder import Recorder


def questions(count, role="model", cap=512, prices=None):
    bodies = ({"model": role, "messages": [{"role": "user", "content": f"Question {n}?"}]} for n in range(count))
    return [Request({**body, "max_tokens": cap}, role=role, prices=prices) for body in bodies]


def recorder_for(server, budget=None, concurrency=1, retries=7, judge_url=None, embedding_url=None):
    addresses = find_addresses({"model": server.url, "judge": judge_url, "embedding": embedding_url})
    return closing(Recorder(Endpoint(addresses, 60, concurrency), budget or Budget(), concurrency, retries))


def record(server, cassette, requests, budget=None, **options):
    """The failures, by digest."""
    with recorder_for(server, budget, **options) as recorder:
        return recorder.record(cassette, requests, lambda: None)
