"""The shipped results on unseen rows, against the cassettes, read without the product."""

import csv
import json
import shutil
import subprocess
import sys
from hashlib import sha256

import pytest

from icl_bench.tasks import DATASETS, UnavailableError
from tests.simulated.study import PROJECT

RUN, DATASET = "SmolLM2-360M-Instruct-Q4_0", "trec_at_100"
RECORDED = PROJECT / "cassettes" / RUN / DATASET / "unseen"


@pytest.fixture(scope="module")
def task():
    try:
        return DATASETS[DATASET].load(DATASET)
    except UnavailableError as error:
        pytest.skip(str(error))


def digest_of(task, demos, row):
    turns = [turn for demo in demos for turn in (("user", demo.question), ("assistant", demo.answer))]
    turns = [("system", task.prompt.system), *turns, ("user", row.question)]
    messages = [{"role": role, "content": content} for role, content in turns]
    body = {"model": RUN, "messages": messages, "max_tokens": 128, "temperature": 0.0}
    canonical = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return sha256(f"/chat/completions\n0\n{canonical}".encode()).hexdigest()[:32]


@pytest.mark.parametrize("name", ["Today's prompt", "KNNFewShot"])
def test_a_reported_accuracy_is_that_of_the_recorded_replies(task, name):
    lines = map(json.loads, (RECORDED / "replies.jsonl").read_text().splitlines())
    replies, rows = {line["digest"]: line["text"] for line in lines}, {row.id: row for row in task.rows}
    chosen = json.loads((RECORDED / "rivals.json").read_text()).get(name)

    def reply_to(row):
        return replies[digest_of(task, map(rows.get, chosen["demos"][row.id]) if chosen else task.demos, row)]

    right = sum(reply_to(row) == row.answer for row in task.unseen)
    perhaps = sum(row.answer in reply_to(row).lower() for row in task.unseen)

    table = csv.DictReader((PROJECT / "reports" / RUN / "unseen" / f"{DATASET}.csv").read_text().splitlines())
    (reported,) = (round(300 * float(row["accuracy"])) for row in table if row["prompt"] == name)
    assert right <= reported <= perhaps <= right + 3


def replay(*flags):
    command = [sys.executable, "-m", "pytest", "benchmarks/unseen", f"--icl-dataset={DATASET}", "-pno:cacheprovider"]
    return subprocess.run([*command, *flags], cwd=PROJECT, capture_output=True, text=True).stdout


def test_a_failed_call_is_no_wrong_answer(task, tmp_path):
    run = shutil.copytree(PROJECT / "cassettes" / RUN, tmp_path / "cassettes" / RUN)
    cassette = run / DATASET / "unseen" / "replies.jsonl"
    _, blank, refused, *others = map(json.loads, cassette.read_text().splitlines())
    kept = [blank | {"text": ""}, refused | {"text": "", "finish": "refused"}, *others]
    cassette.write_text("".join(json.dumps(line) + "\n" for line in kept))

    output = replay(f"--icl-cassettes={tmp_path / 'cassettes'}", f"--icl-reports={tmp_path / 'reports'}")

    assert "3 unseen rows have no reply" in output
    assert not list(tmp_path.glob("reports/*/unseen/*"))


def test_the_check_fails_on_an_edited_figure_and_writes_nothing(task, tmp_path):
    page = shutil.copytree(PROJECT / "reports" / RUN, tmp_path / RUN) / "unseen" / f"{DATASET}.md"
    page.write_text(edited := page.read_text().replace("On 300 rows", "On 3,000 rows"))

    output = replay("--icl-check", f"--icl-reports={tmp_path}")

    assert "FAILED benchmarks/unseen/test_unseen.py" in output
    assert f"unseen/{DATASET}.md differs" in output
    assert page.read_text() == edited
