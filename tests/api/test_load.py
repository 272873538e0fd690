"""`icl_bench.load`."""

import pandas as pd

import icl_bench
from tests.simulated.routing import ticket, tickets_in


def test_load_gives_the_tables(tuned):
    folder, _, bodies = tuned
    result = icl_bench.load(folder / "icl-study")
    stored = pd.read_csv(folder / "icl-study/reports/simulated/decisions.csv")
    pd.testing.assert_frame_equal(result.decisions, stored, check_dtype=False)
    assert len(result.outcomes) == len(bodies)
    assert set(result.outcomes["score"]) == {0, 1}
    assert result.summary.empty


def test_it_prints_the_decision_that_the_command_printed(tuned, monkeypatch):
    folder, output, _ = tuned
    monkeypatch.chdir(folder)
    assert repr(icl_bench.load()) in output


def test_text_stays_text(tmp_path, serve_directly, no_drawing):
    regions = ["NA", "EU"]
    server = serve_directly(lambda call: f"The answer is {regions[tickets_in(call.text)[1] % 2]}.")
    rows = pd.DataFrame({"id": f"{n:03}", "question": ticket(n), "answer": regions[n % 2]} for n in range(40))
    icl_bench.tune(rows, model="007", base_url=server.url, study=tmp_path, demo_count=2)

    result = icl_bench.load(tmp_path)

    assert set(result.decisions["model"]) == {"007"}
    assert set(result.outcomes["answer"]) == set(regions)
    assert set(result.outcomes["query"]) <= set(rows["id"])
