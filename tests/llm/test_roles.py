"""The model, the judge and the embeddings: each has its own server, key and prices, and all share the caps."""

import pytest

from icl_bench.core import Prices
from icl_bench.llm.budget import Budget
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.embeddings import Embeddings
from icl_bench.llm.faults import CapReachedError, StopError
from tests.simulated.planted import KEY, error
from tests.simulated.recorder import questions, record, recorder_for

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

OTHER_KEY = "sk-other-0123456789"


def agreeing(call):
    return "Yes, quite so."


@pytest.fixture
def cassette(tmp_path):
    return Cassette(tmp_path / "standard.jsonl")


def keys_seen(server):
    return {call.headers["authorization"].removeprefix("Bearer ") for call in server.calls}


def test_the_role_and_the_prices_are_no_part_of_the_digest():
    (request,) = questions(1)

    assert request._replace(role="judge", prices=Prices(1, 1, 1)).digest() == request.digest()


def test_each_role_goes_to_its_own_server_with_its_own_key(serve, cassette, tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_JUDGE_API_KEY", OTHER_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "api-key: a-gateway-secret")
    model, judge, embedder = serve(agreeing), serve(agreeing), serve(agreeing)
    store = Embeddings(tmp_path / "embeddings.jsonl", "small")

    with recorder_for(model, judge_url=judge.url, embedding_url=embedder.url) as recorder:
        recorder.record(cassette, questions(3) + questions(2, "judge"), lambda: None)
        recorder.record(store, store.requests(["a text"]), lambda: None)

    assert [len(server.calls) for server in (model, judge, embedder)] == [3, 2, 1]
    assert [keys_seen(server) for server in (model, judge, embedder)] == [{KEY}, {OTHER_KEY}, {"unused"}]
    assert ["api-key" in server.calls[0].headers for server in (model, judge, embedder)] == [True, False, False]
    assert len(cassette.replies) == 5


@pytest.mark.parametrize(("own_key", "used"), [(OTHER_KEY, OTHER_KEY), ("", KEY)], ids=["its own", "the model's"])
def test_a_judge_without_a_url_uses_the_models_server_and_its_own_key_if_set(
    serve, cassette, monkeypatch, own_key, used
):
    monkeypatch.setenv("ICL_JUDGE_API_KEY", own_key)
    server = serve(agreeing)

    record(server, cassette, questions(1, "judge"))

    assert keys_seen(server) == {used}


def test_the_models_key_goes_to_another_path_of_its_origin(serve, cassette):
    server = serve(agreeing)

    record(server, cassette, questions(1, "judge"), judge_url=f"{server.url}/judges")

    assert (server.calls[0].path, keys_seen(server)) == ("/v1/judges/chat/completions", {KEY})


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (error(401, f"Incorrect API key: {OTHER_KEY}"), r"key: \*\*\*.*Set ICL_JUDGE_API_KEY"),
        (error(404, "No such model"), "Check --icl-judge-model, and that --icl-judge-url"),
        (error(400, "Unsupported parameter: 'max_tokens' is not supported with this model."), "--icl-judge-extra"),
        (error(400, "'temperature' does not support 0 with this model."), '"temperature": null'),
    ],
)
def test_a_judges_fault_names_the_judges_settings(serve, cassette, monkeypatch, response, advice):
    monkeypatch.setenv("ICL_JUDGE_API_KEY", OTHER_KEY)

    asked = [one._replace(body=one.body | {"temperature": 0}) for one in questions(1, "judge")]

    with pytest.raises(StopError, match=advice):
        record(serve(agreeing), cassette, asked, judge_url=serve(lambda call: response).url)


def test_each_role_is_booked_at_its_own_prices_or_not_at_all(planted, serve, cassette, tmp_path):
    judge = {"scorer": "judge", "judge_model": "referee", "judge_price_in": 10_000, "judge_price_out": 20_000}
    _, spec, _ = planted.open(plan=True, price_in=1000, price_out=2000, **judge)
    budget, store = Budget(), Embeddings(tmp_path / "embeddings.jsonl", "small")

    with recorder_for(serve(agreeing), budget) as recorder:
        recorder.record(cassette, map(spec.priced, questions(1) + questions(1, "judge")), lambda: None)
        recorder.record(store, map(spec.priced, store.requests(["one two three four five"])), lambda: None)

    assert budget.dollars == pytest.approx((0.002 + 0.006) + (0.02 + 0.06))


def test_one_cap_holds_for_all_roles_and_can_be_raised(serve, cassette):
    server, budget = serve(agreeing), Budget(max_calls=4)

    with recorder_for(server, budget, concurrency=3) as recorder:
        recorder.record(cassette, questions(3), lambda: None)
        with pytest.raises(CapReachedError, match="--icl-max-calls 4"):
            recorder.record(cassette, questions(3, "judge"), lambda: None)
        assert len(server.calls) == len(cassette.replies) == 4

        budget.max_calls = 10
        recorder.record(cassette, questions(3, "judge")[1:], lambda: None)
    assert len(server.calls) == len(cassette.replies) == 6


def test_the_budget_is_a_cap_too(serve, cassette):
    with pytest.raises(CapReachedError, match="--icl-budget 1"):
        record(serve(agreeing), cassette, questions(1, prices=Prices(0, 0, 2000)), Budget(max_dollars=1))


def test_a_cap_does_not_hide_a_fault_in_flight(serve, cassette):
    server = serve(lambda call: error(401, "No"), latency=0.05)

    with pytest.raises(StopError, match="refused the key") as raised:
        record(server, cassette, questions(2), Budget(max_calls=1), concurrency=2)
    assert not isinstance(raised.value, CapReachedError)
