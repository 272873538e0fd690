import hashlib
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from icl_bench.core import BenchError, Reply, Row, Template
from icl_bench.engine.roles import TaskSource
from icl_bench.grading.grader import Grader
from icl_bench.tasks import PUBLISHED, sources
from icl_bench.tasks.sources import Source, UnavailableError
from tests.simulated.tasks import make_task, prompt_of, with_fields

COUNTS = {
    "gsm8k": (1319, 8),
    "multiarith": (600, 8),
    "addsub": (395, 8),
    "svamp": (1000, 8),
    "aqua": (254, 4),
    "singleeq": (508, 8),
    "csqa": (1221, 7),
    "coin_flip": (500, 8),
    "singleop": (562, 8),
}


def verdict(task, query, text, finish="stop", strategy="standard"):
    return Grader(with_fields(task, strategy=strategy)).score(query, Reply(text, finish)).status


@pytest.fixture(params=COUNTS)
def published(request):
    try:
        return TaskSource(request.param).task
    except UnavailableError:
        pytest.skip("set ICL_BENCH_MIRROR to a folder that holds the published datasets")


def test_a_published_task_has_its_counts(published):
    assert (len({query.id for query in published.queries}), len(published.demos)) == COUNTS[published.name]
    assert PUBLISHED[published.name].demo_count == len(published.demos)


def test_every_gold_answer_grades_as_right_and_another_does_not(published):
    for query in published.queries:
        other = {
            "number": "987654321",
            "choice": "AB"[query.answer == "A"],
            "yesno": "no" if query.answer == "yes" else "yes",
        }
        assert verdict(published, query, f"A: Let me see. The answer is {query.answer}.") == "right", query.id
        assert verdict(published, query, f"The answer is {other[published.answers.kind]}.") == "wrong", query.id


def test_a_demo_ends_with_one_answer_sentence_and_standard_shows_no_more(published):
    for number in range(1, len(published.demos) + 1):
        question, cot, _ = prompt_of(published, published.queries[0], [number], "cot")
        _, standard, _ = prompt_of(published, published.queries[0], [number])
        assert re.fullmatch(r"A: The answer is \S+\.", standard["content"])
        assert cot["content"].count("answer is") == 1
        assert cot["content"].endswith(f". {standard['content'][3:]}")
        assert (question["content"].count("Q:"), question["content"].count("\nA:")) == (1, 0)


def test_synthetic_sums_are_right():
    task = TaskSource("synthetic_arithmetic").task
    for example in (*task.demos, *task.queries):
        stock = 0
        for sentence in example.question.split(". ")[:-1]:
            first, second = [*map(int, re.findall(r"\d+", sentence)), 1][:2]
            stock += first * second * (-1 if "sells" in sentence or "customers" in sentence else 1)
        assert example.answer == str(stock)
        assert stock > 0
    assert len({example.question for example in (*task.demos, *task.queries)}) == 508


def test_synthetic_coin_flips_are_right():
    task = TaskSource("synthetic_coin_flip").task
    for example in (*task.demos, *task.queries):
        first, asked = re.findall("heads|tails", example.question)
        assert (example.answer == "yes") == ((first == asked) == (example.question.count("turns it") % 2 == 0))
    assert sum(demo.answer == "yes" for demo in task.demos) == 4


@pytest.mark.parametrize(
    ("kind", "gold", "wording", "reply", "expected"),
    [
        ("text", "Oslo", "City: {answer}", "City: Oslo", "right"),
        ("text", "Oslo", "City: {answer}", "City: Oslo\n\nText: And Peru?\nCity: Lima", "right"),
        ("text", "Oslo", '{"city": "{answer}"}', '{"city": "Oslo"}', "right"),
        ("text", "Oslo", "{answer}", "Bergen", "wrong"),
        ("number", "7", "Total = {answer} in 2 bags", "Total = 7 in 2 bags", "right"),
        ("label", "spam", "Is it spam or ham? {answer}", "Is it spam or ham? spam", "right"),
    ],
)
def test_a_reply_in_a_templates_wording(kind, gold, wording, reply, expected):
    task = make_task("own", kind, (), (), ("ham", "spam"), template=Template("Text: {question}", wording, wording))

    assert verdict(task, Row("1", "", gold), reply) == expected


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback stand-in for the download host, which serves one file, and an empty cache."""
    file = tmp_path / "host/owner/repo/commit/data.json"
    file.parent.mkdir(parents=True)
    file.write_text("[]")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(sources, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("ICL_BENCH_MIRROR")
    yield file
    server.shutdown()
    server.server_close()


SOURCE = Source("owner/repo/commit/data.json", hashlib.sha256(b"[]").hexdigest())


def test_a_file_is_downloaded_once_and_only_on_request(host):
    with pytest.raises(UnavailableError, match="icl-bench fetch demo"):
        SOURCE.read("demo", download=False)
    assert SOURCE.read("demo", download=True) == "[]"
    host.unlink()
    assert SOURCE.read("demo", download=False) == "[]"


def test_a_wrong_download_is_not_kept(host, tmp_path):
    host.write_text("[1]")
    with pytest.raises(BenchError, match="wrong checksum"):
        SOURCE.read("demo", download=True)
    host.unlink()
    with pytest.raises(UnavailableError, match="Could not download"):
        SOURCE.read("demo", download=True)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_mirror_is_the_only_source_and_is_checked(host, tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_BENCH_MIRROR", str(tmp_path / "empty"))
    with pytest.raises(UnavailableError, match="not in the mirror"):
        SOURCE.read("demo", download=True)
    monkeypatch.setenv("ICL_BENCH_MIRROR", str(tmp_path / "host"))
    host.write_text("[1]")
    with pytest.raises(BenchError, match=r"data\.json has the wrong checksum"):
        SOURCE.read("demo", download=True)
    assert host.read_text() == "[1]"
