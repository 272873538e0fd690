"""No search spends more than the user agreed to, and it shows the whole bill. Each bill is added up by the server."""

import re
import sys
from io import StringIO

import pytest

import icl_bench
from tests.simulated.tuning import INDIFFERENT, counted_as, is_todays, tune, write_task

pytestmark = pytest.mark.usefixtures("clock")
JUDGE = ["--kind", "text", "--scorer", "judge", "--judge-model", "referee"]
PRICES = ["--price-in", 2, "--price-out", 8]


class Metered:
    """A model at $2 and $8 per million tokens, and a judge at $10 and $10 that thinks for 900 tokens."""

    def __init__(self, thinking=lambda call: 4):
        self.thinking, self.dollars = thinking, {"simulated": 0.0, "referee": 0.0}

    def __call__(self, call):
        prompt = len(call.text.split())
        if call.body["model"] == "referee":
            self.dollars["referee"] += (prompt + 900) * 10 / 1e6
            return counted_as(call, f"Score: {call.number % 4 > 0:d}", 900)
        self.dollars["simulated"] += (2 * prompt + 8 * self.thinking(call)) / 1e6
        return counted_as(call, f"{INDIFFERENT(call)[:-1]} {call.number}.", self.thinking(call))

    @property
    def total(self):
        return sum(self.dollars.values())


def test_a_budget_with_a_judge_holds_over_reruns_and_the_whole_bill_is_shown(tmp_path, serve_directly):
    server = serve_directly(meter := Metered())
    flags = [*JUDGE, *PRICES, "--judge-price-in", 10, "--judge-price-out", 10, "--budget", 4]

    for _ in range(3):
        output = tune(tmp_path, server, *flags)

    assert 2 < meter.total <= 4
    assert f"{len(server.calls)} calls, ${meter.total:.2f} (" in output
    assert f"${meter.dollars['referee']:.2f} for the judge" in output


@pytest.mark.parametrize(
    ("flags", "fix"), [(JUDGE, "--judge-price-in"), (["--embedding-model", "unlisted"], "--embedding-price")]
)
def test_a_budget_needs_every_roles_own_price(tmp_path, serve, flags, fix):
    server = serve(INDIFFERENT)

    assert fix in tune(tmp_path, server, *flags, *PRICES, "--budget", 0.3, ok=False)
    assert "the cost leaves it out" in tune(tmp_path, server, *flags, *PRICES, "--plan")
    assert not server.calls


def test_embeddings_are_billed_at_their_own_price(tmp_path, serve_directly):
    server = serve_directly(INDIFFERENT)

    output = tune(tmp_path, server, *PRICES, "--embedding-model", "small", "--embedding-price", 1000, "--budget", 9)

    assert float(re.search(r"\$([\d.]+) for embeddings", output)[1]) == pytest.approx(0.33)  # 66 rows of five words


def thinker(call):
    return 3000


LONG = [*PRICES, "--max-tokens", 8000, "--kind", "text"]


def test_a_bill_far_above_the_plan_stops_after_the_first_replies(tmp_path, serve_directly):
    server = serve_directly(meter := Metered(thinker))

    message = tune(tmp_path, server, *LONG, ok=False)

    assert len(server.calls) == 8
    assert "The plan was $0.1" in message
    planned = float(tune(tmp_path, server, *LONG).split("usually costs $")[1].split(",")[0])
    assert planned / 2 < meter.total < 2 * planned


def test_one_recipe_that_thinks_for_long_stops_it_too(tmp_path, serve_directly):
    server = serve_directly(meter := Metered(lambda call: 4 if is_todays(call) else 3000))

    assert "The plan was" in tune(tmp_path, server, *LONG, ok=False)
    assert meter.total < 1


@pytest.mark.parametrize(("typed", "goes_on"), [("y\ny\n", True), ("y\nn\n", False)])
def test_on_a_terminal_it_asks_again(tmp_path, serve_directly, monkeypatch, typed, goes_on):
    server, keyboard = serve_directly(Metered(thinker)), StringIO(typed)
    keyboard.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keyboard)

    output = tune(tmp_path, server, *LONG, yes=False, ok=goes_on)

    assert output.count("Go ahead?") == 2
    assert (len(server.calls) > 8) == goes_on


def tune_in_python(folder, url, **flags):
    write_task(folder)
    files = folder / "tickets.csv", folder / "demos.csv"
    return icl_bench.tune(*files, model="simulated", base_url=url, study=folder / "study", kind="text", **flags)


@pytest.mark.usefixtures("no_drawing")
class TestTheDefaultCapInPython:
    def test_a_plan_above_it_sends_nothing(self, tmp_path, serve):
        server = serve(INDIFFERENT)

        with pytest.raises(icl_bench.BenchError, match=r"default cap of \$5. Give `budget`"):
            tune_in_python(tmp_path, server.url, price_in=1000, price_out=1000)
        assert not server.calls

    def test_long_replies_do_not_break_it_and_a_budget_lifts_it(self, tmp_path, serve_directly):
        server = serve_directly(meter := Metered(thinker))
        flags = {"price_in": 2, "price_out": 8, "max_tokens": 8000}

        with pytest.raises(icl_bench.BenchError, match="default cap"):
            tune_in_python(tmp_path, server.url, **flags)
        assert meter.total < 0.25

        tune_in_python(tmp_path, server.url, **flags, budget=50)
        assert meter.total > 5

    def test_a_hosted_model_with_no_price_needs_a_cap(self, tmp_path):
        with pytest.raises(icl_bench.BenchError, match="Give `max_calls`, or the prices"):
            tune_in_python(tmp_path, "https://127.0.0.1:9/v1")
