"""What each response of a real loopback server is taken to mean."""

import gzip
import json
import socket
import time
import zlib
from email.utils import formatdate
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.simulated.models import read
from tests.simulated.planted import KEY, error, honest, verdicts
from tests.simulated.server import Raw, completion

FEW = ["all_demos"]  # six calls
ONE = {"experiments": FEW, "limit": 1}


def body(finish="stop", usage=None, **message):
    return {"choices": [{"finish_reason": finish, "message": message}], "usage": usage}


def cut(text):
    return Raw(200, json.dumps(body(content=text)).encode()[:-10])


def first(response):
    return lambda call: response if call.number == 1 else honest(call)


PASSING = {
    **{str(status): error(status, "Try again") for status in (408, 409, 429, 500, 502, 503, 529)},
    "429 that speaks of context": error(429, "Too many tokens a minute at this context length"),
    "dropped": Raw(None),
    "dropped in the body": Raw(200, b'{"choi', {"Content-Length": 500, "Connection": "close"}),
    "html": Raw(200, b"<html>Gateway</html>", {"Content-Type": "text/html"}),
    "empty": Raw(200),
    "array": Raw(200, []),
    "nested too deep": Raw(200, b"[" * 100_000),
    "cut json": cut("The answer is 1."),
    "cut json about money": cut("The card was declined for insufficient funds."),
    "cut json about keys": cut("The ticket reports an invalid API key."),
    "cut json about context": cut("It depends on the context window."),
    "error object": error(200, "Provider returned error", code=502),
    "error beside choices": Raw(200, {**body(content="The answer is 1."), "error": "failed"}),
    "no choices": Raw(200, {"choices": []}),
    "null choices": Raw(200, {"choices": None}),
    "no message": Raw(200, {"choices": [{"finish_reason": "stop"}]}),
    "nothing ran": Raw(200, body(None, {"prompt_tokens": 0, "completion_tokens": 0}, content="")),
    "broken gzip": Raw(200, b"\x1f\x8b\x08 and no more", {"Content-Encoding": "gzip"}),
    **{
        finish: Raw(200, body(finish, content="The answer is 1."))
        for finish in ("error", "abort", "aborted", "insufficient_system_resource")
    },
}


def test_what_may_pass_is_asked_again_and_never_stored(planted, serve, clean):
    faults = list(PASSING.values())
    server = serve(lambda call: faults.pop() if faults and call.number % 2 else honest(call))

    assert verdicts(planted.run(server, concurrency=1)) == clean.verdicts
    assert len(server.calls) == clean.calls + len(PASSING)
    assert len(planted.lines()) == clean.calls


@pytest.mark.parametrize(
    ("status", "encoding", "pack"),
    [(200, "gzip", gzip.compress), (200, "GZIP", gzip.compress), (200, "deflate", zlib.compress), (203, "", bytes)],
)
def test_any_reply_that_the_sdk_accepts_is_stored(planted, serve, status, encoding, pack):
    content = pack(json.dumps(body(content="The answer is 1.")).encode())
    server = serve(lambda call: Raw(status, content, {"Content-Encoding": encoding} if encoding else {}))

    planted.run(server, **ONE)

    assert [line["text"] for line in planted.lines()] == ["The answer is 1."]
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, lambda: {"Retry-After": 45}, 45),
        (429, lambda: {"Retry-After": 600}, 600),
        (429, lambda: {"Retry-After-Ms": 45_000}, 45),
        (503, lambda: {"Retry-After": formatdate(time.time() + 600, usegmt=True)}, 600),
        (200, lambda: {"Retry-After": 45}, 45),
        (429, lambda: {"Retry-After": "soon"}, 0.5),
    ],
    ids=["seconds", "ten minutes", "milliseconds", "date", "in a 200", "nonsense"],
)
def test_retry_after_is_obeyed(planted, serve, clock, capsys, status, headers, seconds):
    planted.run(serve(first(error(status, "Later", headers()))), **ONE)

    assert 0.7 * seconds <= clock.now <= 1.1 * seconds
    assert ("asks for a pause" in capsys.readouterr().err) == (seconds > 10)


def test_back_off_grows(planted, serve, clock):
    times = []
    planted.run(serve(lambda call: times.append(clock.now) or (honest(call) if call.number > 4 else Raw(500))), **ONE)

    waits = [later - earlier for earlier, later in pairwise(times)]
    assert len(waits) == 4
    assert waits == sorted(waits)


STOPPING = {
    "bad key": (error(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY"),
    "bad key, escaped": (Raw(403, KEY.replace("/", r"\/").encode()), "(HTTP 403: ***)"),
    "bad key as a 400": (error(400, "API key not valid. Please pass a valid API key."), "OPENAI_API_KEY"),
    "bad key in a 200": (error(200, f"No auth credentials found in {KEY}", code=401), "OPENAI_API_KEY"),
    "unknown model": (error(404, "The model `simulated` does not exist", code="model_not_found"), "--icl-model"),
    "a wait of a day": (error(429, "Later", {"Retry-After": 86400}), "a pause of 24.0 hours"),
    "a wait in words": (error(429, "Please try again in 2h30m0s"), "a pause of 2.5 hours"),
    "OpenRouter's day": (error(429, "Rate limit exceeded: free-models-per-day"), "tomorrow"),
    "Groq's day": (error(429, "Rate limit reached on tokens per day (TPD). Please try again in 7m12s"), "tomorrow"),
    "no such path": (Raw(404, b"404 page not found"), "--icl-base-url"),
    "redirect": (Raw(307, b"", {"Location": "/elsewhere"}), "--icl-base-url"),
    "quota": (error(429, "You exceeded your current quota", code="insufficient_quota"), "quota is exhausted"),
    "balance": (error(402, "Insufficient Balance"), "quota is exhausted"),
    "credit in a 200": (error(200, "This request needs more", code=402), "quota is exhausted"),
}


@pytest.mark.parametrize(("response", "advice"), STOPPING.values(), ids=STOPPING)
def test_what_will_not_pass_stops_at_once(planted, serve, response, advice):
    server = serve(lambda call: response)

    assert advice in planted.fault(server, concurrency=2)
    assert len(server.calls) <= 2
    assert not planted.files()


def test_an_unreachable_endpoint_leaves_the_name_free(planted, serve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}/v1"
        message = planted.fault(SimpleNamespace(url=f"http://me:long-password@{address}?key={KEY}"))

    assert f"cannot connect to http://{address}" in message
    assert not planted.files()
    planted.run(serve(honest), layout="single", **ONE)


def test_a_key_in_the_address_is_masked_too(planted, serve):
    server = serve(lambda call: error(404, f"No route for {call.path}"))

    assert "?api-key=***" in planted.fault(server, base_url=f"{server.url}?api-key=another-secret")


def test_a_stop_keeps_the_replies_that_were_in_flight(planted, serve):
    def model(call):
        return error(402, "Insufficient Balance") if call.number == 10 else time.sleep(0.02) or honest(call)

    server = serve(model)

    assert "quota" in planted.fault(server, concurrency=4)
    assert len(planted.lines()) == len(server.calls) - 1


def test_an_outage_stops_the_run(planted, serve, clean):
    server = serve(lambda call: honest(call) if call.number <= 5 else Raw(503))

    assert "Gave up after 2 tries" in planted.fault(server, retries=1, concurrency=2)
    assert len(server.calls) < 20

    server.model = honest
    assert verdicts(planted.run(server)) == clean.verdicts


def test_prompts_that_always_fail_are_not_scored_and_are_no_outage(planted, serve, clean):
    server = serve(lambda call: Raw(500) if read(call).demos == (1, 2, 3, 4) else honest(call))

    for _ in range(2):  # the second time they are all that is left
        assert "6 calls got no reply" in planted.fault(server, retries=1)
    assert sum("spare" not in line for line in planted.lines()) == clean.calls - 6


REJECTED = [
    ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", {}, "token_field"),
    ("max_completion_tokens", "Unrecognized request argument: max_completion_tokens", None, "token_field"),
    ("temperature", "Unsupported value: 'temperature' does not support 0 with this model.", {}, "temperature"),
    ("stop", "Unsupported parameter: 'stop' is not supported with this model.", {"layout": "completion"}, "extra"),
    ("seed", 'Invalid JSON payload received. Unknown name "seed"', {"extra": {"seed": 1}}, "extra"),
]
FIXES = {
    "max_tokens": "max_completion_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": "none",
    "stop": '{"stop": null}',
    "seed": "{}",
}


@pytest.mark.parametrize(("field", "said", "flags", "setting"), REJECTED, ids=[case[0] for case in REJECTED])
def test_a_rejected_field_names_the_setting_that_mends_it(planted, serve, field, said, flags, setting):
    server = serve(lambda call: error(400, said) if field in call.body else honest(call))
    flags = {"token_field": field} if flags is None else flags

    advice = f"--icl-{setting.replace('_', '-')} {FIXES[field]}".removesuffix(" {}")
    assert advice in planted.fault(server, **ONE, **flags).replace("'", "")
    planted.run(server, **ONE, **flags | {setting: FIXES[field]})


def test_a_rejected_system_prompt_is_named(planted, serve):
    assert "--icl-system" in planted.fault(serve(lambda call: error(400, "System role not supported")), system="Hi")


def test_a_server_that_ignores_the_cap_is_named(planted, serve):
    server = serve(lambda call: "word " * 50 + honest(call))

    message = planted.fault(server, token_field="max_completion_tokens", max_tokens=20, concurrency=1)

    assert "--icl-token-field max_tokens" in message
    assert len(server.calls) == len(planted.lines()) == 1


def test_a_400_for_every_prompt_stops_after_a_few(planted, serve):
    server = serve(lambda call: error(400, "simulated is not a valid model ID"))

    assert "--icl-model" in planted.fault(server, concurrency=2)
    assert len(server.calls) < 10
    assert not planted.files()


FILTERED = error(400, "The prompt triggered our content management policy", code="content_filter")


def test_one_query_that_the_filter_refuses_counts_against_its_prompts(planted, serve):
    server = serve(lambda call: FILTERED if read(call).query == 1 else honest(call))

    for _ in range(2):
        (outcomes,) = planted.run(server, FEW).values()

    assert [one.trial.query for one in outcomes if one.score.status == "truncated"] == ["q1"]
    assert len(server.calls) == 6


def test_a_study_is_not_scored_if_the_filter_refuses_many_queries(planted, serve):
    server = serve(lambda call: FILTERED if read(call).query <= 2 else honest(call))

    assert "content filter refused" in planted.fault(server, FEW)
    assert len(planted.lines()) == 4


SAID, USED = "The answer is 1.", {"prompt_tokens": 30, "completion_tokens": 4}
AT_CAP = {"prompt_tokens": 30, "completion_tokens": 512}
QUIRKS = {  # the body -> text, finish, prompt, cached and reply tokens, verdict
    "no usage": (body(content=SAID), (SAID, "stop", None, None, None, "right")),
    "zero usage": (body(usage=dict.fromkeys(USED, 0), content=SAID), (SAID, "stop", None, None, None, "right")),
    "cached": (
        body(usage={**USED, "prompt_tokens_details": {"cached_tokens": 9}}, content=SAID),
        (SAID, "stop", 30, 9, 4, "right"),
    ),
    "cache hits": (body(usage={**USED, "prompt_cache_hit_tokens": 9}, content=SAID), (SAID, "stop", 30, 9, 4, "right")),
    "reasoning": (body(content=SAID, reasoning="The answer is 2."), (SAID, "stop", None, None, None, "right")),
    "thinking inline": (
        body(content="<think>The answer is 2.</think>1"),
        ("<think>The answer is 2.</think>1", "stop", None, None, None, "right"),
    ),
    "thinking used the cap": (
        body("length", AT_CAP, content=None, reasoning_content=SAID),
        ("", "length", 30, None, 512, "truncated"),
    ),
    "null finish": (body(None, USED, content=SAID), (SAID, "stop", 30, None, 4, "right")),
    "null finish at the cap": (body(None, AT_CAP, content=""), ("", "length", 30, None, 512, "truncated")),
    "repetition": (body("repetition", content="1 1 1"), ("1 1 1", "repetition", None, None, None, "truncated")),
    "filtered": (body("content_filter", content=None), ("", "content_filter", None, None, None, "truncated")),
    "filtered, no message": (
        {"choices": [{"finish_reason": "content_filter: OTHER"}]},
        ("", "content_filter", None, None, None, "truncated"),
    ),
    "filter's own error": (
        {"choices": [{"finish_reason": "stop", "message": {"content": SAID}, "content_filter_results": {"error": {}}}]},
        (SAID, "stop", None, None, None, "right"),
    ),
    "refusal": (
        body(content=None, refusal="I cannot."),
        ("I cannot.", "content_filter", None, None, None, "truncated"),
    ),
    "parts": (
        body(content=[{"type": "thinking"}, {"type": "text", "text": SAID}]),
        (SAID, "stop", None, None, None, "right"),
    ),
    "half a pair": (body(content=f"{SAID} \ud83d"), (f"{SAID} ?", "stop", None, None, None, "right")),
    "half a character": (
        Raw(200, json.dumps(body(content=f"{SAID} ~")).encode().replace(b"~", b"\xc3")),
        (f"{SAID} \ufffd", "stop", None, None, None, "right"),
    ),
    "key echoed": (body(KEY, content=f"{SAID} {KEY}"), (f"{SAID} ***", "***", None, None, None, "right")),
}


@pytest.mark.parametrize(("response", "expected"), QUIRKS.values(), ids=QUIRKS)
def test_each_servers_way_of_replying_is_read(planted, serve, response, expected):
    server = serve(lambda call: response if read(call).query == 1 else completion(call, honest(call)))

    (outcomes,) = planted.run(server, FEW, max_tokens=512).values()

    assert [(*outcome.reply[:5], outcome.score.status) for outcome in outcomes if outcome.trial.query == "q1"] == [
        expected
    ]
    assert len(server.calls) == 6
