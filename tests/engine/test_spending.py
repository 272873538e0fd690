"""The plan, the caps, and the order and number of calls in flight."""

import re
import threading
from itertools import groupby

import pytest

from icl_bench.llm.budget import Budget
from icl_bench.llm.progress import Progress
from tests.simulated.models import following, read
from tests.simulated.planted import Planted, asked, honest, verdicts
from tests.simulated.server import Raw, completion

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

PRICES = {"price_in": 1000, "price_out": 100}
MODELS = {"mixed": honest, "always right": following(lambda _: True), "never right": following(lambda _: False)}


def test_the_plan_sends_and_writes_nothing(planted, serve, clean):
    server = serve(honest)

    output = planted.record(server, "--icl-plan", "--icl-price-in", 1000, "--icl-price-out", 100, "-n", 2)

    least, most = map(int, re.search(r"planted +standard +0 +(\d+) to (\d+) .*\$.* to \$", output).groups())
    assert least == 6 * (4 + 3)  # each single demo, and 0, 2 and 4 demos
    assert least <= clean.calls <= most
    assert not server.connections
    assert not planted.files()


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("experiments", [None, ["retest_add_positive", "retest_add_negative"]], ids=["all", "some"])
def test_the_plan_holds_the_real_number_and_is_exact_after_the_matrix(planted, serve, model, experiments):
    server, flags = serve(model), {"controls": True, "limit": 4}
    before = planted.plan(experiments, **flags)
    planted.run(server, ["matrix"], **flags)
    after = planted.plan(experiments, **flags)
    planted.run(server, experiments, **flags)
    done = planted.plan(experiments, **flags)

    assert before.least.calls <= len(server.calls) <= before.most.calls
    assert (after.recorded, after.least.calls, after.most.calls) == (16, *[len(server.calls) - 16] * 2)
    assert (done.recorded, done.most.calls) == (len(server.calls), 0)


def test_the_plan_counts_the_controls(planted):
    retest_matrix = sampled_replies = 6 * 4

    assert planted.plan(controls=True).least.calls == planted.plan().least.calls + retest_matrix + sampled_replies


def test_recorded_replies_calibrate_the_plans_tokens(planted, serve):
    server = serve(honest)
    planted.run(server, ["matrix"])
    planned = planted.plan().least
    planted.run(server)

    assert planned.prompt_tokens == pytest.approx(sum(len(call.text.split()) for call in server.calls[24:]), rel=0.15)
    assert planned.completion_tokens == 4 * len(server.calls[24:])


def test_max_calls_counts_retries(planted, serve):
    server = serve(lambda call: Raw(500) if call.number % 2 else honest(call))

    assert "--icl-max-calls 10" in planted.fault(server, max_calls=10)
    assert (len(server.calls), len(planted.lines())) == (10, 5)


def test_a_cap_that_is_just_enough_does_not_stop_the_run(planted, serve, clean):
    assert verdicts(planted.run(serve(honest), max_calls=clean.calls)) == clean.verdicts


@pytest.mark.parametrize("usage", ["reported", "missing", "lost with the reply"])
def test_the_budget_holds_when_each_call_costs_the_most_that_it_can(planted, serve, clean, usage):
    def tokens(call):
        return {"prompt_tokens": len(call.text.encode()), "completion_tokens": 512}

    def model(call):
        if usage == "lost with the reply":
            return Raw(None)
        return completion(call, honest(call)) | {"usage": tokens(call) if usage == "reported" else None}

    server = serve(model, latency=0.01)

    assert "--icl-budget 2" in planted.fault(server, budget=2, **PRICES)
    assert 0.5 < sum(tokens(call)["prompt_tokens"] * 0.001 + 512 * 0.0001 for call in server.calls) <= 2


def test_cached_tokens_cost_their_own_price(planted, serve, capsys):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 80}}

    planted.run(serve(lambda call: completion(call, "1") | {"usage": usage}), ["all_demos"], price_cached=10, **PRICES)

    assert "660 tokens, $0.1308," in capsys.readouterr().err  # 6 * (20 * 0.001 + 80 * 0.00001 + 10 * 0.0001)


def test_progress_off_a_terminal_is_a_line_now_and_then(clock, capsys):
    display = Progress(Budget())
    display.total = 80
    for second in range(40):
        clock.now, display.done = second, 2 * second
        display.show()

    assert capsys.readouterr().err.splitlines()[1:] == [
        "recording: 30/80 calls,  2.00/s, 00:25 left, 0 tokens, 0 retries",
        "recording: 60/80 calls,  2.00/s, 00:10 left, 0 tokens, 0 retries",
    ]


def test_a_few_queries_prompts_that_share_a_prefix_are_adjacent(planted, serve):
    server = serve(honest)

    planted.run(server, ["matrix", "random_k"], concurrency=1, limit=4)

    for length in (1, 2, 4):
        prefixes = [prefix for prefix, _ in groupby(read(call).demos[:length] for call in server.calls)]
        assert len(prefixes) == len(set(prefixes))


def test_concurrency_is_reached_and_never_exceeded(planted, serve):
    together = threading.Barrier(6, timeout=60)

    def model(call):
        together.wait()
        return honest(call)

    server = serve(model)
    planted.run(server, ["matrix"], concurrency=6)

    assert (server.most_in_flight, server.connections, len(server.calls)) == (6, 6, 24)


def test_a_repeated_question_is_paid_for_once(planted, serve):
    with (planted.folder / "planted.csv").open("a") as queries:
        queries.write("again,Which number has query #1?,1\n")
    server = serve(honest)

    planted.run(server)

    assert set(asked(server.calls).values()) == {1}


def test_a_pilot_spares_a_large_cell_whose_replies_are_unusable(tmp_path, serve):
    server = serve(lambda call: "Who knows?")

    assert "hold no answer" in Planted(tmp_path / "large", queries=120, demos=2).fault(server, ["matrix"])
    assert len(server.calls) < 150
