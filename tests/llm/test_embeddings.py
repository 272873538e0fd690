"""Embeddings: asked in batches, matched by index, and stored one line for each text."""

import json
from base64 import b64encode
from hashlib import sha256

import numpy as np
import pytest

from icl_bench.core import BenchError
from icl_bench.llm.budget import Budget
from icl_bench.llm.embeddings import Embeddings
from icl_bench.llm.faults import CapReachedError, StopError
from tests.simulated.planted import error
from tests.simulated.recorder import record
from tests.simulated.server import Raw, embeddings

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

TEXTS = [f"row {n}" for n in range(250)]


def on_a_circle(text):
    angle = int(text.split()[1])
    return [7 * np.cos(angle), 7 * np.sin(angle)]


def circle(count):
    return np.column_stack([np.cos(range(count)), np.sin(range(count))])


@pytest.fixture
def server(serve):
    server = serve(None)
    server.embedder = lambda call: embeddings(call, on_a_circle)
    return server


@pytest.fixture
def store(tmp_path):
    return Embeddings(tmp_path / "embeddings.jsonl", "small")


def fill(server, store, texts, *budget, **options):
    """Record what the file lacks, and read the vectors from it anew."""
    store = Embeddings(store.path, store.model)
    assert not record(server, store, store.requests(texts), *budget, **options)
    return Embeddings(store.path, store.model).vectors(texts)


def test_each_text_gets_its_own_vector_and_is_paid_for_once(server, store):
    assert fill(server, store, TEXTS[:230] * 2, concurrency=3) == pytest.approx(np.tile(circle(230), (2, 1)), abs=1e-3)
    assert sorted(len(call.texts) for call in server.calls) == [30, 100, 100]

    assert fill(server, store, TEXTS) == pytest.approx(circle(250), abs=1e-3)
    assert [call.texts for call in server.calls[3:]] == [TEXTS[230:]]
    assert len(Embeddings(store.path, "another model").missing(TEXTS)) == 250


def test_a_line_is_as_documented(store):
    store.add(["é"], np.array([[0.0, -3.0]]))

    digest = sha256("small\né".encode()).hexdigest()[:32]
    assert json.loads(store.path.read_text()) == {"digest": digest, "vector": b64encode(b"\0\0\0\xbc").decode()}


ONE, TWO = {"embedding": [1, 0]}, {"embedding": [0, 2.5]}


@pytest.mark.parametrize(
    "data",
    [[TWO | {"index": 1}, ONE | {"index": 0}], [TWO | {"index": 1}, ONE], [ONE, TWO]],
    ids=["numbers for base64", "no index 0", "no index"],
)
def test_each_servers_way_of_replying_is_read(server, store, data):
    server.embedder = lambda call: {"data": data}

    assert fill(server, store, ["a", "b"]).tolist() == [[1, 0], [0, 1]]


def test_what_is_not_one_vector_for_each_text_is_asked_again_and_never_stored(server, store):
    seconds = [[], [TWO, TWO], [TWO | {"index": 2}], [{"embedding": [1]}], [{"embedding": None}], [{"embedding": "?"}]]
    seconds += [[{"embedding": [float("nan"), 1]}], [{"embedding": [None, 1]}], [{"embedding": [[0, 1], [0, 1]]}]]
    faults = [Raw(429), Raw(200, b"<html>"), *({"data": [ONE, *second]} for second in seconds)]
    server.embedder = lambda call: faults.pop() if faults else embeddings(call, on_a_circle)

    assert fill(server, store, TEXTS[:2], retries=20) == pytest.approx(circle(2), abs=1e-3)
    assert len(server.calls) == 12


def test_a_cap_or_a_kill_loses_no_whole_line(server, store):
    with pytest.raises(CapReachedError):
        fill(server, store, TEXTS, Budget(max_calls=2))
    store.path.write_bytes(store.path.read_bytes()[:-9])

    assert fill(server, store, TEXTS) == pytest.approx(circle(250), abs=1e-3)
    assert [call.texts for call in server.calls[2:]] == [TEXTS[199:]]


def test_a_blank_text_is_not_sent_and_is_near_nothing(server, store):
    assert fill(server, store, ["", "row 0", " \n"]).tolist() == [[0, 0], [1, 0], [0, 0]]
    assert server.calls[0].texts == ["row 0"]


def test_long_texts_are_cut_between_characters_and_sent_in_smaller_batches(server, store):
    texts = [f"row {n} " + "語" * 5000 for n in range(40)]

    assert fill(server, store, texts) == pytest.approx(circle(40), abs=1e-3)
    sent = [text for call in server.calls for text in call.texts]
    assert all(
        whole.startswith(cut) and 7997 < len(cut.encode()) <= 8000 for whole, cut in zip(texts, sent, strict=True)
    )
    assert max(len(call.text.encode()) for call in server.calls) < 300_000


def test_a_server_without_embeddings_stops_at_once(server, store):
    server.embedder = lambda call: error(501, "This server does not support embeddings")

    with pytest.raises(StopError, match=r"--embeddings.*--icl-embedding-url"):
        fill(server, store, TEXTS)
    assert len(server.calls) == 1


def test_vectors_that_are_missing_or_of_two_models_are_refused(store):
    store.add(["a"], np.ones((1, 2)))
    with pytest.raises(BenchError, match=r"1 texts have no embedding.*--icl-record"):
        store.vectors(["a", "b"])

    store.add(["b"], np.ones((1, 3)))
    with pytest.raises(BenchError, match="of 2 and of 3 numbers"):
        store.vectors(["a", "b"])


def test_merging_adds_what_is_new(store, tmp_path):
    other = Embeddings(tmp_path / "other.jsonl", "small")
    store.add(["a"], np.array([[1.0, 0]]))
    other.add(["a", "b"], np.array([[0, 1.0], [0, 1.0]]))

    store.merge(other)

    assert Embeddings(store.path, "small").vectors(["a", "b"]).tolist() == [[1, 0], [0, 1]]
