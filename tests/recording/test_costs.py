"""Whole studies against simulated providers: their prices, their plans, and what their reports say of cost."""

import csv
import json
import re

import pytest

from icl_bench.core import BenchError, Prices
from icl_bench.runner import pricing
from tests.recording.support import Planted, honest
from tests.simulated.models import following
from tests.simulated.server import completion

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


def prices_of(study, model=KNOWN, **flags):
    return study._open(None, model=[model], **flags)[1].prices


def test_a_recording_keeps_its_list_prices_and_says_where_they_came_from(study, serve, monkeypatch):
    study.record_here(serve(honest), *study.task, "--icl-budget", 1, model=KNOWN)
    monkeypatch.setattr(pricing, "listed_prices", lambda *_: Prices(9, 9, 9, source="genai-prices, later"))

    assert "differs" not in study.replay_here("--icl-check")
    page = study.report("recommendation.md", KNOWN).replace("\\", "")
    assert "$0.15 prompt, $0.075 cached and $0.6 reply per million tokens, from genai-prices" in page
    assert prices_of(study, plan=True).prompt == 9  # what is still to come is billed at the new price


def test_flags_win_over_the_list_and_are_remembered(study, serve):
    assert prices_of(study, plan=True, price_out=7)[:3] == (0.15, 0.075, 7)
    assert prices_of(study, plan=True, price_in=7)[:3] == (7, 7, 0.6)

    study.run(serve(honest), model=[KNOWN], price_in=3, price_out=4)

    assert prices_of(study) == prices_of(study, plan=True) == Prices(3, 3, 4)
    last_line = (study.folder / "cassettes" / KNOWN / "settings.jsonl").read_text().splitlines()[-1]
    assert json.loads(last_line)["prices"] == [3, 3, 4]


@pytest.mark.parametrize("flags", [{"budget": 1}, {"price_in": 1}, {"price_cached": 1}])
def test_an_unknown_model_needs_both_prices(study, serve, flags):
    server = serve(honest)

    assert "both --icl-price-in and --icl-price-out" in study.fault(server, **flags)
    assert not server.calls


@pytest.mark.parametrize("thought", [500, 3000], ids=["within the cap", "past the cap, after a pilot"])
def test_the_plan_shows_the_most_that_a_run_can_cost(study, serve, thought):
    server, prices = serve(thinking(thought)), {"price_in": 1, "price_out": 100}
    if thought > 512:
        study.run(server, ["all_demos"], limit=1)
    highest, asked_before = study.plan(**prices).most.highest_cost, len(server.calls)

    study.run(server)

    billed = sum(len(call.text.split()) + 100 * (4 + thought) for call in server.calls[asked_before:]) / 1e6
    assert billed <= highest <= 4 * billed


def test_the_plan_prints_that_and_the_source_of_its_prices(study, serve):
    output = study.record(serve(honest), "--icl-plan", model=KNOWN)

    assert re.search(r"The most that it can cost is \$0\.0\d+", output)
    assert "from genai-prices" in output


def test_a_resumed_budget_knows_that_thinking_runs_past_the_cap(study, serve):
    server = serve(thinking(3000))
    study.run(server, ["all_demos"], limit=1)

    assert "--icl-budget" in study.fault(server, budget=0.2, price_in=1, price_out=100)  # a call costs $0.30
    assert len(server.calls) == 1


def test_thinking_and_cache_writes_reach_the_outcomes_and_the_reports(study, serve):
    counts = {"total_tokens": lambda p, r: p + r + 96, "prompt_tokens_details": lambda *_: {"cache_write_tokens": 5}}
    study.record_here(serve(with_usage(honest, **counts)), *study.task)
    files = study.files()

    rows = csv.DictReader(study.report("outcomes/planted/standard.csv").splitlines())
    assert {(r["completion_tokens"], r["reasoning_tokens"], r["cache_write_tokens"]) for r in rows} == {
        ("100", "96", "5")
    }
    assert "96 of the 100 reply tokens were reasoning tokens and 5 prompt tokens" in study.report("accuracy.md")
    study.cli("report")
    assert study.files() == files


def test_dropping_demos_below_the_caches_minimum_is_said_to_cost_more(tmp_path, serve_directly):
    # A demo is 350 tokens, and two are needed. Four cost 1,400 * $0.2 in the cache, and two 700 * $2 outside it.
    model = following(lambda asked: len(asked.demos) >= 2)
    server = serve_directly(
        lambda call: with_usage(model, prompt_tokens=lambda *_: 10 + 350 * call.text.count("@"))(call)
    )
    study = Planted(tmp_path / "study", queries=60)
    prices = "--icl-price-in", 2, "--icl-price-cached", 0.2, "--icl-price-out", 8

    study.record_here(server, *study.task, *prices, "--icl-margin", 20)

    page = " ".join(study.report("recommendation.md").replace("\\", "").split())
    assert "saves $1.40, and costs an extra $1.12 where the demos are cached" in page
    assert "only if they come to 1,024 tokens" in page


def test_the_report_does_not_vouch_for_the_servers_decoding(clean):
    assert "a server can add defaults of its own" in clean.study.report("accuracy.md")


@pytest.mark.parametrize("share", [1, 3], ids=["every query", "a third of them"])
def test_replies_that_a_full_slot_cut_short_give_no_figures(study, serve, share):
    def llama_cpp(call):
        padding = 0 if int(re.search(r"#(\d+)", call.text)[1]) % share else 20
        prompt = len(call.text.split()) + padding
        words = honest(call).split()[: 72 - prompt]
        body = completion(call, " ".join(words), "stop" if len(words) == 4 else "length")
        return body | {"usage": {"prompt_tokens": prompt, "completion_tokens": len(words)}}

    assert "context is full at 72 tokens" in study.fault(serve(llama_cpp))


@pytest.mark.parametrize("file", ["cassette", "settings"])
def test_no_call_goes_out_when_a_file_of_the_run_is_read_only(study, serve, make_read_only, file):
    server = serve(honest)
    study.run(server, ["all_demos"])
    make_read_only(getattr(study, file))

    with pytest.raises(BenchError, match=r"Could not write .*Permission denied"):
        study.run(server)
    assert len(server.calls) == 6
