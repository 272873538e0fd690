"""What particular providers are reported to do, simulated: none of it may break a budget or change a grade."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.core import BenchError, Prices, Reply
from icl_bench.llm.budget import Budget
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.faults import CapReachedError, StopError
from icl_bench.llm.prices import billed
from icl_bench.llm.responses import parse_reply, response_for
from tests.simulated.planted import error
from tests.simulated.recorder import questions, record
from tests.simulated.server import Raw, completion

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

(REQUEST,) = questions(1)


@pytest.fixture
def cassette(tmp_path):
    return Cassette(tmp_path / "standard.jsonl")


def stored(cassette):
    return list(Cassette(cassette.path).replies.values())


def usage(prompt, output, total=None, reasoning=None, **cache):
    counts = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": total}
    return counts | {"prompt_tokens_details": cache, "completion_tokens_details": {"reasoning_tokens": reasoning}}


USAGES = {  # the usage -> prompt, cached, output, thinking and written tokens; dollars at 10, 1 and 100 a token
    "thinking within the output": (usage(20, 50, 70, 45), (20, None, 50, 45, None), 5200),
    "thinking in the total alone": (usage(20, 5, 70), (20, None, 50, 45, None), 5200),
    "thinking beside the output": (usage(20, 5, 70, 45), (20, None, 50, 45, None), 5200),
    "thinking beside it, and no total": (usage(20, 5, None, 45), (20, None, 50, 45, None), 5200),
    "nothing but thinking": (usage(20, None, 70), (20, None, 50, 50, None), 5200),
    "cached beside the prompt": (usage(20, 5, 125, cached_tokens=100), (120, 100, 5, None, None), 800),
    "more cached than prompt": (usage(20, 5, 25, cached_tokens=100), (20, 100, 5, None, None), 800),
    "cache writes": (usage(100, 5, 105, cached_tokens=10, cache_write_tokens=80), (100, 10, 5, None, 80), 1610),
}


@pytest.mark.parametrize(("reported", "counts", "dollars"), USAGES.values(), ids=USAGES)
def test_all_that_is_billed_is_stored_and_booked(serve, cassette, reported, counts, dollars):
    budget, requests = Budget(), questions(1, prices=Prices(10e6, 1e6, 100e6))

    record(serve(lambda call: completion(call, "1") | {"usage": reported}), cassette, requests, budget)

    assert stored(cassette) == [Reply("1", "stop", *counts, model="model")]
    assert budget.dollars == pytest.approx(dollars)


@pytest.mark.parametrize("thinking", [400, 2000], ids=["within the cap", "past the cap"])
def test_the_budget_holds_when_thinking_is_counted_in_the_total_alone(serve, cassette, thinking):
    server = serve(lambda call: completion(call, "1") | {"usage": usage(20, 1, 21 + thinking)}, latency=0.01)

    with pytest.raises(CapReachedError):
        record(server, cassette, questions(50, prices=Prices(1, 1, 5)), Budget(max_dollars=0.05), concurrency=8)
    assert 0.025 < len(server.calls) * (20 + 5 * (1 + thinking)) / 1e6 <= 0.05


def test_the_budget_holds_when_every_prompt_is_written_to_the_cache(serve, cassette):
    server = serve(lambda call: completion(call, "1") | {"usage": usage(140, 1, cache_write_tokens=140)}, latency=0.01)

    with pytest.raises(CapReachedError):
        record(server, cassette, questions(50, prices=Prices(1000, 100, 0)), Budget(max_dollars=1), concurrency=8)
    assert len(server.calls) == 5  # at $0.175 each


def choice(finish, reported=None, **fields):
    return {"choices": [{"finish_reason": finish, "message": {"content": "So 1"}, **fields}], "usage": reported}


ENDINGS = {
    **{name: (choice(name), ("So 1", "length")) for name in ("max_tokens", "MAX_TOKENS", "LENGTH", "model_length")},
    "SAFETY": (choice("SAFETY"), ("So 1", "content_filter")),
    "a loop that Ollama aborts": (choice(None, usage(0, 0, 0)), ("So 1", "repetition")),
    "null text beside the message": (choice("stop", text=None), ("So 1", "stop")),
    "empty text beside the message": (choice("stop", text=""), ("So 1", "stop")),
    "no message at the cap": (choice("length", message=None), ("", "length")),
    "a 400 at the cap": (
        error(400, "Could not finish the message because max_tokens or model output limit was reached."),
        ("", "length"),
    ),
}


@pytest.mark.parametrize(("response", "expected"), ENDINGS.values(), ids=ENDINGS)
def test_how_a_reply_ended_is_read_and_it_is_not_asked_again(serve, cassette, response, expected):
    server = serve(lambda call: response)

    assert not record(server, cassette, [REQUEST])
    assert [(reply.text, reply.finish) for reply in stored(cassette)] == [expected]
    assert len(server.calls) == 1


def test_a_line_of_the_first_release_is_read_with_the_usual_finish(cassette):
    counts = {"prompt_tokens": 9, "cached_tokens": None, "completion_tokens": 2}
    cassette.path.write_text(json.dumps({"digest": "d", "text": "So 1", "finish": "MAX_TOKENS", **counts}))

    assert stored(cassette) == [Reply("So 1", "length", 9, None, 2)]


counts = st.none() | st.integers(0, 50)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from([None, "stop", "MAX_TOKENS", "other"]),
    st.builds(usage, counts, counts, counts, counts, cached_tokens=counts, cache_write_tokens=counts),
)
def test_any_reply_survives_being_played_back_and_costs_no_less_than_nothing(finish, reported):
    reply = parse_reply(json.dumps(choice(finish, reported)).encode(), REQUEST)

    assert parse_reply(response_for(reply, REQUEST), REQUEST) == reply
    assert (billed(Prices(10, 1, 100), reply) or 0) >= 0


WAITS = {
    "Gemini": Raw(429, [{"error": {"code": 429, "details": [{"@type": "RetryInfo", "retryDelay": "75s"}]}}]),
    "Groq": error(429, "Rate limit reached. Please try again in 1m15.0s."),
    "OpenRouter": error(402, "Insufficient credits", {"Retry-After": 75}, code="in_flight_budget_exhausted"),
    "a 413 that passes": error(413, "Rate limit reached on tokens per minute", {"Retry-After": 75}),
}


@pytest.mark.parametrize("response", WAITS.values(), ids=WAITS)
def test_a_limit_that_passes_is_waited_out(serve, cassette, clock, response):
    server = serve(lambda call: response if clock.now < 75 else "1")

    assert not record(server, cassette, [REQUEST])
    assert len(server.calls) == 2
    assert clock.now < 80


def test_the_retries_outlast_a_quota_by_the_minute_that_names_no_wait(serve, cassette, clock):
    assert not record(serve(lambda call: error(429, "Quota") if clock.now < 100 else "1"), cassette, [REQUEST])


TOO_LARGE = "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 6294"
LASTING = {
    "Groq": (error(413, TOO_LARGE, code="rate_limit_exceeded"), "limit on tokens a minute"),
    "OpenAI": (error(429, TOO_LARGE), "limit on tokens a minute"),
    "Gemini": (error(429, "Quota", details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "quota for today"),
}


@pytest.mark.parametrize(("response", "advice"), LASTING.values(), ids=LASTING)
def test_a_limit_that_no_wait_cures_stops_at_once(serve, cassette, response, advice):
    server = serve(lambda call: response)

    with pytest.raises(StopError, match=advice):
        record(server, cassette, questions(20))
    assert len(server.calls) == 1


def test_no_call_goes_out_when_the_cassette_cannot_be_made(serve, tmp_path):
    server = serve(lambda call: "1")
    (tmp_path / "run").touch()

    with pytest.raises(BenchError, match="Could not write"):
        record(server, Cassette(tmp_path / "run" / "task" / "standard.jsonl"), [REQUEST])
    assert not server.calls


def test_the_reserve_counts_tools_and_schemas():
    (plain,) = questions(1, prices=Prices(1e6, 1e6, 0, cache_write=1e6))
    tools = [{"type": "function", "function": {"name": "route", "description": "x" * 5000}}]

    with_tools = plain._replace(body=plain.body | {"tools": tools, "response_format": {"schema": "y" * 3000}})

    assert Budget().reserved_for(with_tools) >= Budget().reserved_for(plain) + 8000
