"""A pick serves the same until a new search replaces it, and CI says when its files have changed."""

import json
import shutil

import pytest

import icl_bench
from icl_bench.api.conclusion import conclude
from icl_bench.api.folder import StudyFolder
from tests.simulated.commands import run
from tests.simulated.routing import NEEDS_ITS_TOPIC, ticket, tickets_in, write_rows
from tests.simulated.tuning import decisions, tune, write_task

pytestmark = pytest.mark.usefixtures("no_drawing")
PICKS = "icl-study/cassettes/simulated/tickets/standard.picks.json"
POOL = range(6000, 6060)
QUESTIONS = [ticket(number) for number in range(9000, 9020)]


@pytest.fixture
def server(tmp_path, serve_directly):
    write_task(tmp_path)
    write_rows(tmp_path / "pool.csv", POOL)
    server = serve_directly(NEEDS_ITS_TOPIC)
    tune(tmp_path, server, "--pool", "pool.csv")
    assert (decisions(tmp_path)["best"]["selector"], decisions(tmp_path)["best"]["recommended"]) == ("bm25", "true")
    return server


def served(folder):
    result = icl_bench.load(folder / "icl-study")
    return list(map(result.request, QUESTIONS))


def add_to_the_pool(folder):
    write_rows(folder / "pool.csv", [*POOL, *range(7000, 7030)])


def mend_a_typo(folder):
    (folder / "tickets.csv").write_text((folder / "tickets.csv").read_text().replace(ticket(7), f"{ticket(7)} please"))


def check(folder, *flags):
    return conclude(StudyFolder.open(folder / "icl-study", **dict(flags)), []).gates


@pytest.mark.parametrize(("change", "file"), [(add_to_the_pool, "pool.csv"), (mend_a_typo, "tickets.csv")])
def test_changed_rows_fail_ci_and_change_nothing_that_is_served_until_a_new_search(tmp_path, server, change, file):
    before, paid = served(tmp_path), {json.dumps(call.body) for call in server.calls}
    shutil.copytree(tmp_path / "icl-study/reports", tmp_path / "icl-study/baseline")
    change(tmp_path)
    server.calls.clear()

    assert served(tmp_path) == before
    assert json.loads(run(tmp_path, "prompt", "--question", QUESTIONS[0])[0]) == before[0]["messages"]
    gates = check(tmp_path, ("check", True), ("baseline", "baseline"))
    assert all(f"{file} changed after the search" in gates[gate][0] for gate in ("check", "baseline"))

    output = tune(tmp_path, server, "--pool", "pool.csv")

    assert "still stands. Its rows have changed" in output
    assert 0 < len(server.calls) <= int(output.split("and at most ")[1].split()[0].replace(",", ""))
    assert len(server.calls) < len(paid) / 2
    assert paid.isdisjoint(json.dumps(call.body) for call in server.calls)
    assert "changed after" not in " ".join(check(tmp_path, ("check", True))["check"])


def test_rows_that_are_added_to_the_pool_are_measured_before_they_ship(tmp_path, server):
    add_to_the_pool(tmp_path)
    model = server.model
    server.model = lambda call: "wrong" if max(tickets_in(call.text)[0], default=0) >= 7000 else model(call)
    before = float(decisions(tmp_path)["best"]["accuracy"])

    output = tune(tmp_path, server, "--pool", "pool.csv")

    assert float(decisions(tmp_path)["best"]["accuracy"]) < before - 0.05
    assert "The earlier pick" in output


def test_a_pick_needs_no_task_file(tmp_path, server):
    before = served(tmp_path)
    for name in ("tickets.csv", "demos.csv", "pool.csv"):
        (tmp_path / name).unlink()

    assert served(tmp_path) == before
    assert "127.0.0.1" not in (tmp_path / PICKS).read_text()


def test_a_search_with_no_stored_picks_is_not_served_from_changed_files(tmp_path, server):
    before = served(tmp_path)
    (tmp_path / PICKS).unlink()
    assert served(tmp_path) == before

    add_to_the_pool(tmp_path)

    assert "there is no pick to give" in run(tmp_path, "prompt", "--python", ok=False)[1]


def test_a_request_is_the_callers_own(tmp_path, server):
    result = icl_bench.load(tmp_path / "icl-study")
    first = result.request(QUESTIONS[0])

    result.request(QUESTIONS[0])["messages"][0]["content"] = "changed"

    assert result.request(QUESTIONS[0]) == first
    assert list(first) == ["model", "messages", "max_tokens", "temperature"]
