"""Whole studies against simulated providers: their prices, their plans, and what their reports say of cost."""

import csv
import json
import re
from dataclasses import asdict, astuple

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError, Prices
from icl_bench.engine import precedence
from icl_bench.llm.prices import describe_prices
from icl_bench.reporting.formats import dollars
from icl_bench.study.report import findings
from tests.simulated.models import following
from tests.simulated.planted import Planted, honest, summary_of
from tests.simulated.server import completion
from tests.simulated.study import MODEL, run_benchmarks

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

KNOWN = "gpt-4o-mini"


def with_usage(model, **more):
    """The model, with these added to its usage. Each is a function of the prompt's and the reply's tokens."""

    def answer(call):
        body = completion(call, model(call))
        counts = body["usage"]["prompt_tokens"], body["usage"]["completion_tokens"]
        return body | {"usage": body["usage"] | {name: count(*counts) for name, count in more.items()}}

    return answer


def thinking(tokens):
    return with_usage(honest, total_tokens=lambda prompt, reply: prompt + reply + tokens)


def prices_of(planted, model=KNOWN, **flags):
    return planted.open(model=[model], **flags)[1].model.prices


def test_a_recording_keeps_its_list_prices_and_says_where_they_came_from(planted, serve, monkeypatch):
    planted.record_here(serve(honest), *planted.task, "--icl-budget", 1, model=KNOWN)
    monkeypatch.setattr(precedence, "listed_prices", lambda *_: Prices(9, 9, 9, source="genai-prices, later"))

    reports = planted.files("reports")
    assert run_benchmarks(StudyFolder.open(planted.folder, check=True)).gates == {"check": []}
    planted.replay_here()
    assert planted.files("reports") == reports
    prices = summary_of(planted, KNOWN).info.prices
    assert (*astuple(prices)[:3], prices.source.split()[0]) == (0.15, 0.075, 0.6, "genai-prices")
    assert describe_prices(prices) in planted.report("demos.md", KNOWN).replace("\\", "")
    assert prices_of(planted, plan=True).prompt == 9  # what is still to come is billed at the new price


def test_flags_win_over_the_list_and_are_remembered(planted, serve):
    assert astuple(prices_of(planted, plan=True, price_out=7))[:3] == (0.15, 0.075, 7)
    assert astuple(prices_of(planted, plan=True, price_in=7))[:3] == (7, 7, 0.6)

    planted.run(serve(honest), model=[KNOWN], price_in=3, price_out=4)

    assert prices_of(planted) == prices_of(planted, plan=True) == Prices(3, 3, 4)
    last_line = (planted.folder / "cassettes" / KNOWN / "settings.jsonl").read_text().splitlines()[-1]
    assert json.loads(last_line)["prices"] == asdict(Prices(3, 3, 4))


@pytest.mark.parametrize("flags", [{"budget": 1}, {"price_in": 1}, {"price_cached": 1}])
def test_an_unknown_model_needs_both_prices(planted, serve, flags):
    server = serve(honest)

    assert "both --icl-price-in and --icl-price-out" in planted.fault(server, **flags)
    assert not server.calls


@pytest.mark.parametrize("thought", [500, 3000], ids=["within the cap", "past the cap, after a pilot"])
def test_the_plan_shows_the_most_that_a_run_can_cost(planted, serve, thought):
    server, prices = serve(thinking(thought)), {"price_in": 1, "price_out": 100}
    if thought > 512:
        planted.run(server, ["all_demos"], limit=1)
    highest, asked_before = planted.plan(**prices).most.highest_cost, len(server.calls)

    planted.run(server)

    billed = sum(len(call.text.split()) + 100 * (4 + thought) for call in server.calls[asked_before:]) / 1e6
    assert billed <= highest <= 4 * billed


def test_the_plan_prints_that_and_the_source_of_its_prices(planted, serve):
    output = planted.record(serve(honest), "--icl-plan", model=KNOWN)

    highest = planted.plan(model=[KNOWN]).most.highest_cost
    assert 0 < highest < 0.1
    assert dollars(highest) in output
    assert describe_prices(prices_of(planted, plan=True)) in output


def test_a_resumed_budget_knows_that_thinking_runs_past_the_cap(planted, serve):
    server = serve(thinking(3000))
    planted.run(server, ["all_demos"], limit=1)

    assert "--icl-budget" in planted.fault(server, budget=0.2, price_in=1, price_out=100)  # a call costs $0.30
    assert len(server.calls) == 1


def test_thinking_and_cache_writes_reach_the_outcomes_and_the_reports(planted, serve):
    counts = {"total_tokens": lambda p, r: p + r + 96, "prompt_tokens_details": lambda *_: {"cache_write_tokens": 5}}
    planted.record_here(serve(with_usage(honest, **counts)), *planted.task)
    files = planted.files()

    rows = csv.DictReader(planted.report("outcomes/planted/standard.csv").splitlines())
    assert {(r["completion_tokens"], r["reasoning_tokens"], r["cache_write_tokens"]) for r in rows} == {
        ("100", "96", "5")
    }
    remark = (
        "in an average call, 96 of the 100 reply tokens were reasoning tokens and 5 prompt tokens were written to "
        "the server's cache."
    )
    assert findings.on_unseen_tokens(summary_of(planted)) == remark
    assert remark in planted.report("accuracy.md")
    planted.cli("report")
    assert planted.files() == files


def test_dropping_demos_below_the_caches_minimum_costs_more(tmp_path, serve_directly):
    # A demo is 350 tokens, and two are needed. Four cost 1,400 * $0.2 in the cache, and two 700 * $2 outside it.
    model = following(lambda asked: len(asked.demos) >= 2)
    server = serve_directly(
        lambda call: with_usage(model, prompt_tokens=lambda *_: 10 + 350 * call.text.count("@"))(call)
    )
    planted = Planted(tmp_path / "study", queries=60)
    prices = "--icl-price-in", 2, "--icl-price-cached", 0.2, "--icl-price-out", 8

    planted.record_here(server, *planted.task, *prices, "--icl-margin", 20, "--icl-budget", 100)

    summary = summary_of(planted)
    assert (summary.advice.saving.dollars, summary.advice.saving.dollars_with_cache) == pytest.approx(
        (1.40, -1.12), abs=0.02
    )
    assert summary.info.prices.cache_minimum == 1024
    # The other 10 tokens are cached too, as far as all queries start alike, which adds under two cents.
    assert {"$1.40", "$1.14"} <= set(re.findall(r"\$\d\.\d\d", planted.report("recommendation.md")))
    assert "1,024" in planted.report("demos.md")


def test_the_report_does_not_vouch_for_the_servers_decoding(clean):
    assert summary_of(clean.study).info.greedy
    assert (
        "Temperature 0 asks for greedy decoding, but a server can add defaults of its own, such as a repetition "
        "penalty."
    ) in clean.study.report("accuracy.md")


@pytest.mark.parametrize("share", [1, 3], ids=["every query", "a third of them"])
def test_replies_that_a_full_slot_cut_short_give_no_figures(planted, serve, share):
    def llama_cpp(call):
        padding = 0 if int(re.search(r"#(\d+)", call.text)[1]) % share else 20
        prompt = len(call.text.split()) + padding
        words = honest(call).split()[: 72 - prompt]
        body = completion(call, " ".join(words), "stop" if len(words) == 4 else "length")
        return body | {"usage": {"prompt_tokens": prompt, "completion_tokens": len(words)}}

    assert "context is full at 72 tokens" in planted.fault(serve(llama_cpp))


@pytest.mark.parametrize("file", ["cassette", "settings"])
def test_no_call_goes_out_when_a_file_of_the_run_is_read_only(planted, serve, make_read_only, file):
    server = serve(honest)
    planted.run(server, ["all_demos"])
    make_read_only(getattr(planted, file))

    with pytest.raises(BenchError, match=r"Could not write .*Permission denied"):
        planted.run(server)
    assert len(server.calls) == 6


def saving_with_cache(tmp_path, serve_directly, opening, *flags, model=MODEL):
    """A demo is 350 tokens, and two of the four are needed."""
    rule = following(lambda asked: len(asked.demos) >= 2)
    server = serve_directly(
        lambda call: with_usage(rule, prompt_tokens=lambda *_: opening + 10 + 350 * call.text.count("@"))(call)
    )
    planted = Planted(tmp_path / "study", queries=60)
    prices = "--icl-price-in", 2, "--icl-price-cached", 0.2, "--icl-price-out", 8, "--icl-budget", 100
    planted.record_here(server, *planted.task, *prices, "--icl-margin", 20, *flags, model=model)
    return summary_of(planted, model).advice.saving.dollars_with_cache, server


def test_the_system_prompt_is_part_of_the_cached_prefix(tmp_path, serve_directly):
    saving, _ = saving_with_cache(tmp_path, serve_directly, 600, "--icl-system", "Be brief. " * 240)

    assert saving == pytest.approx(700 * 0.2 / 1000)  # both prompts are cached


def test_a_model_that_charges_for_cache_writes_is_recorded_without_them(tmp_path, serve_directly):
    saving, server = saving_with_cache(tmp_path, serve_directly, 0, "--icl-price-cache-write", 2.5, model="gpt-5.6")

    assert saving == pytest.approx((1410 * 2.5 - 710 * 2) / 1000)
    assert all(call.body["prompt_cache_options"] == {"mode": "explicit"} for call in server.calls)
