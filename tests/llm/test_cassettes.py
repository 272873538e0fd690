"""The cassette's format, and its two ways of giving a reply."""

import asyncio
import json
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vcr.record_mode import RecordMode

from icl_bench.core import BenchError, Reply, Request
from icl_bench.llm.addresses import find_addresses
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.interception import intercept
from tests.simulated.planted import honest

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

quick = settings(max_examples=30, derandomize=True, database=None, deadline=None)
counts = st.none() | st.integers(0, 10**6)
replies = st.builds(
    Reply,
    st.text(),
    st.sampled_from(["stop", "length"]),
    counts,
    counts,
    counts,
    served=st.just("v1"),
    seconds=st.none() | st.floats(0, 600),
)
entries = st.lists(replies, min_size=1, max_size=4).map(lambda each: {f"{n:032x}": r for n, r in enumerate(each)})


def written(folder, entries):
    cassette = Cassette(Path(folder) / "standard.jsonl")
    for digest, reply in entries.items():
        cassette.add(digest, reply)
    return cassette.path


def test_the_digest_is_as_documented():
    request = Request({"prompt": "é", "model": "m", "temperature": 0.0}, draw=2)
    canonical = b'/completions\n2\n{"model":"m","prompt":"\\u00e9","temperature":0.0}'

    assert request.digest() == sha256(canonical).hexdigest()[:32]


def test_a_line_holds_the_reply_and_nothing_else(planted, serve):
    planted.run(serve(lambda call: "The answer is 1."), ["all_demos"], limit=1)

    (line,) = planted.lines()
    assert len(line.pop("digest")) == 32
    assert line == {
        "text": "The answer is 1.",
        "finish": "stop",
        "prompt_tokens": 4 * 11 + 6,
        "cached_tokens": None,
        "completion_tokens": 4,
        "model": "simulated",
    }


@quick
@given(entries)
def test_any_text_comes_back(entries):
    with TemporaryDirectory() as folder:
        path = written(folder, entries)

        assert Cassette(path).replies == entries
        assert len(path.read_text().splitlines()) == len(entries)


@quick
@given(entries, st.data())
def test_a_cut_loses_only_the_last_line_and_appending_mends_it(entries, data):
    with TemporaryDirectory() as folder:
        path = written(folder, entries)
        whole = path.read_bytes()
        cut = data.draw(st.integers(0, len(whole)) | st.sampled_from([len(whole) - 1, len(whole) - 2]))
        path.write_bytes(whole[:cut])
        intact = whole[: cut + 1].count(b"\n")  # a line that lacks only its line end is whole

        assert Cassette(path).replies == dict(list(entries.items())[:intact])
        assert written(folder, dict(list(entries.items())[intact:])).read_bytes().rstrip() == whole.rstrip()


@quick
@given(replies.filter(lambda reply: reply.text.strip()), replies)
def test_the_first_line_wins_and_a_later_reply_is_kept_as_spent(first, second):
    with TemporaryDirectory() as ours, TemporaryDirectory() as theirs:
        path = written(ours, {"d": first})
        written(ours, {"d": second})
        assert Cassette(path).spares == [("d", second)]

        path.write_bytes(path.read_bytes() + written(theirs, {"d": second}).read_bytes())
        assert Cassette(path).replies == {"d": first}


WRONG_TYPE = json.dumps({"digest": "d", **Reply(None, "stop")._asdict()}).encode()
damage = st.sampled_from([b"<<<<<<< HEAD", b"{}", b"[]", b"null", b'{"digest":"d","te', b"\xff", WRONG_TYPE])


@quick
@given(entries, damage | st.binary().map(lambda junk: b"?" + junk), st.data())
def test_damage_names_the_file_and_the_line(entries, damage, data):
    with TemporaryDirectory() as folder:
        path = written(folder, entries)
        lines = path.read_bytes().splitlines()
        place = data.draw(st.integers(0, len(lines)))
        path.write_bytes(b"\n".join([*lines[:place], damage, *lines[place:], b""]))

        with pytest.raises(BenchError, match=rf"standard\.jsonl, line {place + 1} is damaged"):
            Cassette(path)


def test_recording_never_overwrites_damage(planted, serve):
    server = serve(honest)
    planted.run(server, ["all_demos"])
    planted.cassette.write_bytes(b"\xff\n" + planted.cassette.read_bytes())
    files = planted.files()

    assert "line 1 is damaged" in planted.fault(server)
    assert planted.files() == files
    assert len(server.calls) == 6


@pytest.mark.parametrize("prompt", [{"prompt": "Q"}, {"messages": [{"role": "user", "content": "Q"}]}])
def test_a_hit_through_the_sdk_equals_the_hit_from_the_index(tmp_path, serve, prompt):
    stored = [
        Reply('Ünï \u2028 😀 "\\\n', "stop", 30, 10, 5),
        Reply("", "length", 30, None, 9),
        Reply("", "content_filter"),
        Reply("1", "stop", 30, 0, 0),
    ]
    stored = [reply._replace(model="m", served="m-1") for reply in stored]
    requests = [Request({"model": "m", "max_tokens": 9, "temperature": 0.0, **prompt}, draw) for draw in range(4)]
    cassette = Cassette(written(tmp_path, dict(zip(map(Request.digest, requests), stored, strict=True))))
    server = serve(honest)
    endpoint = Endpoint(find_addresses({"model": server.url}), timeout=60, concurrency=1)

    async def ask_each():
        replies = [await endpoint.ask(request) for request in requests]
        await endpoint.close()
        return replies

    with intercept(cassette, endpoint.mask, RecordMode.NONE):
        assert asyncio.run(ask_each()) == [cassette.replies[request.digest()] for request in requests] == stored
    assert not server.connections


def schema_request(*properties):
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in properties}}
    return Request({"model": "m", "messages": [], "response_format": {"json_schema": {"schema": schema}}})


def test_a_reordered_schema_is_another_request(tmp_path):
    for first, second in (("answer", "reason"), ("reason", "answer")):
        cassette = Cassette(tmp_path / f"{first}.jsonl")
        cassette.add(schema_request(first, second).digest(), Reply("{}", "stop", model="m"))

        assert cassette.key(schema_request(first, second)) in cassette.replies
        assert cassette.key(schema_request(second, first)) not in cassette.replies


def test_an_earlier_releases_reply_to_a_schema_is_still_found(tmp_path):
    request = schema_request("reason", "answer")
    canonical = json.dumps(request.body, sort_keys=True, separators=(",", ":"))
    digest = sha256(f"/chat/completions\n0\n{canonical}".encode()).hexdigest()[:32]

    assert Cassette(written(tmp_path, {digest: Reply("{}", "stop")})).key(request) == digest
