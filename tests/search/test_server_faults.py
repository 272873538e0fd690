"""What a server does wrong is no gain, and one refusal does not end a search."""

import json
from itertools import count

import pytest

from tests.simulated.planted import error
from tests.simulated.routing import NEEDS_ITS_TOPIC, answering, tickets_in
from tests.simulated.server import Raw, completion, embeddings
from tests.simulated.tuning import INDIFFERENT, counted_as, decisions, gains, is_todays, query_of, tune, write_task

pytestmark = pytest.mark.usefixtures("clock")
CASSETTE = "icl-study/cassettes/simulated/tickets/standard.jsonl"
JUDGE = ["--kind", "text", "--scorer", "judge", "--judge-model", "referee"]


def row_of(output, name):
    return next(line for line in output.splitlines() if line.startswith(f"{name} "))


@pytest.mark.parametrize(("first", "concurrency"), [(1, 1), (9, 8), (100, 1)])
def test_a_run_of_empty_replies_is_asked_again(tmp_path, serve_directly, first, concurrency):
    server = serve_directly(lambda call: "" if first <= call.number < first + 18 else INDIFFERENT(call))

    output = tune(tmp_path, server, "--concurrency", concurrency)

    assert gains(tmp_path) == {0}
    assert "80.0%" in row_of(output, "yours")
    assert "empty" not in output


def test_an_outage_that_lasts_stops_the_search_and_stores_no_answer(tmp_path, serve_directly):
    server = serve_directly(lambda call: "" if call.number > 50 else INDIFFERENT(call))
    assert "only empty replies" in tune(tmp_path, server, ok=False)
    assert len(server.calls) < 100

    server.model = INDIFFERENT
    assert "80.0%" in row_of(tune(tmp_path, server), "yours")
    assert gains(tmp_path) == {0}


def test_a_model_that_truly_says_nothing_is_believed_and_not_asked_for_ever(tmp_path, serve_directly):
    server = serve_directly(lambda call: "" if is_todays(call) and query_of(call) in (1, 2, 3) else INDIFFERENT(call))

    assert "75.0%" in row_of(output := tune(tmp_path, server), "yours")
    assert "3 empty" in row_of(output, "yours")
    calls = len(server.calls)
    tune(tmp_path, server)
    assert len(server.calls) == calls


def test_empty_replies_that_an_earlier_release_stored_are_asked_again(tmp_path, serve_directly):
    server = serve_directly(INDIFFERENT)
    tune(tmp_path, server, "--concurrency", 1)
    lines = list(map(json.loads, (tmp_path / CASSETTE).read_text().splitlines()))
    lines[:8] = [line | {"text": "", "completion_tokens": 0} for line in lines[:8]]  # all of today's prompt
    (tmp_path / CASSETTE).write_text("".join(json.dumps(line) + "\n" for line in lines))
    server.calls.clear()

    assert "80.0%" in row_of(tune(tmp_path, server), "yours")
    assert len(server.calls) == 8


def test_the_recipes_of_a_row_are_sent_close_together(tmp_path, serve_directly):
    server = serve_directly(INDIFFERENT)

    tune(tmp_path, server, "--concurrency", 1)

    after_the_pilot = server.calls[8:]
    outages = (after_the_pilot[start : start + 18] for start in range(len(after_the_pilot) - 18))
    assert max(sum(map(is_todays, calls)) for calls in outages) <= 8


def thinking_for(tokens):
    """On a fifth of today's prompts, which it would get right."""

    def model(call):
        cap = call.body["max_tokens"]
        if not is_todays(call) or query_of(call) % 5 != 1:
            return INDIFFERENT(call)
        return counted_as(call, "", cap, "length") if cap < tokens else counted_as(call, INDIFFERENT(call), tokens)

    return model


def test_a_reply_that_the_default_cap_cuts_off_gets_more_room(tmp_path, serve_directly):
    output = tune(tmp_path, serve_directly(thinking_for(700)))

    assert gains(tmp_path) == {0}
    assert "80.0%" in row_of(output, "yours")


@pytest.mark.parametrize("larger_cap", ["is used up too", "is refused"])
def test_a_row_that_no_default_cap_has_room_for_is_left_out(tmp_path, serve_directly, larger_cap):
    def model(call):
        is_refused = larger_cap == "is refused" and call.body["max_tokens"] > 512
        return error(400, "max_tokens is too large") if is_refused else thinking_for(10**6)(call)

    output = tune(tmp_path, serve_directly(model))

    assert gains(tmp_path) == {0}
    assert "75.0%" in row_of(output, "yours")  # 36 of the other 48
    assert "12 cut off" in row_of(output, "yours")


def test_the_users_own_cap_counts_and_is_shown(tmp_path, serve_directly):
    server = serve_directly(thinking_for(700))

    output = tune(tmp_path, server, "--max-tokens", 512)

    assert {call.body["max_tokens"] for call in server.calls} == {512}
    assert "60.0%" in row_of(output, "yours")
    assert "12 cut off" in row_of(output, "yours")


def version(name, model):
    return lambda call: completion(call, model(call)) | {"model": name}


def test_two_versions_of_a_model_are_never_compared(tmp_path, serve):
    server = serve(version("simulated-05", answering(lambda demos, query: query % 2)))
    tune(tmp_path, server, "--limit", 20)
    before = decisions(tmp_path)
    server.model = version("simulated-08", INDIFFERENT)

    for _ in range(2):
        message = tune(tmp_path, server, ok=False)
        assert "'simulated-05' gave the recorded replies, and 'simulated-08' answers now" in message
    assert decisions(tmp_path) == before
    assert "simulated-08" in (tmp_path / CASSETTE).read_text()  # what was paid for is kept

    tune(tmp_path, server, "--run", "august", "--limit", 20)
    assert gains(tmp_path, "august") == {0}


def test_a_fingerprint_or_a_vendors_prefix_is_no_other_version(tmp_path, serve_directly):
    def model(call):
        return version("vendor/" * (call.number % 2) + "v1", INDIFFERENT)(call) | {"system_fingerprint": call.number}

    tune(tmp_path, serve_directly(model))

    assert gains(tmp_path) == {0}


def test_a_router_may_mix_models_if_the_user_says_so(tmp_path, serve_directly):
    server = serve_directly(lambda call: version(f"model-{call.number % 3}", INDIFFERENT)(call))

    assert "--router" in tune(tmp_path, server, ok=False)
    tune(tmp_path, server, "--router")

    assert gains(tmp_path) == {0}


REFUSALS = {
    "a filter": error(400, "Blocked", code="content_filter"),
    "xAI's overflow": error(400, "This model's maximum prompt length is 131072 but the request contains 140000"),
    "Kimi's overflow": error(400, "Your request exceeded model token limit: 262144"),
    "Groq's bad generation": error(400, "Failed to call a function.", code="tool_use_failed"),
    "a crash": Raw(500),
}


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
def test_one_refused_row_counts_against_a_pick_and_does_not_void_it(tmp_path, serve_directly, refusal):
    server = serve_directly(
        lambda call: refusal if query_of(call) == 7 and not is_todays(call) else NEEDS_ITS_TOPIC(call)
    )

    output = tune(tmp_path, server, "--retries", 1)

    assert decisions(tmp_path)["best"]["verdict"] == "better"
    assert "1 refused" in row_of(output, "best") or "1 too long" in row_of(output, "best")


def test_a_400_that_passes_is_asked_again(tmp_path, serve):
    output = tune(tmp_path, serve(lambda call: error(400, "Oops") if 40 <= call.number < 43 else INDIFFERENT(call)))

    assert "refused" not in output
    assert gains(tmp_path) == {0}


def test_a_context_that_parallel_requests_fill_is_no_overflow(tmp_path, serve):
    def model(call):
        is_crowded = server.in_flight > 1 and len(tickets_in(call.text)[0]) > 6
        return error(500, "Context size has been exceeded.") if is_crowded else INDIFFERENT(call)

    server = serve(model, latency=0.01)
    output = tune(tmp_path, server, "--limit", 20)

    assert "overflow" not in output
    assert len(server.calls) > len({call.text for call in server.calls})


def judging(refusal):
    def model(call):
        if call.body["model"] != "referee":
            return NEEDS_ITS_TOPIC(call)
        material = json.loads(call.texts[1])
        return (
            refusal if query_of(call) == 7 else f"Score: {int(material['reference_answers'][0] in material['answer'])}"
        )

    return model


@pytest.mark.parametrize("refusal", [REFUSALS["a filter"], "I cannot grade that."], ids=["as an error", "in words"])
def test_a_row_that_the_judge_refuses_is_left_out(tmp_path, serve_directly, refusal):
    server = serve_directly(judging(refusal))

    output = tune(tmp_path, server, *JUDGE)
    calls = len(server.calls)

    assert (decisions(tmp_path)["best"]["verdict"], decisions(tmp_path)["best"]["n"]) == ("better", "59")
    assert "1 not judged" in row_of(output, "yours")
    tune(tmp_path, server, *JUDGE)
    assert len(server.calls) == calls


@pytest.mark.parametrize("most", [64, 10])
def test_embeddings_go_in_batches_that_the_server_takes(tmp_path, serve_directly, most):
    def embedder(call):
        is_refused = len(call.texts) > most or call.body.get("encoding_format") == "base64"
        return error(400, "The parameter is invalid.") if is_refused else embeddings(call)

    write_task(tmp_path, rows=70)
    server = serve_directly(INDIFFERENT)
    server.embedder = embedder

    tune(tmp_path, server, "--embedding-model", "small")

    assert len((tmp_path / "icl-study/cassettes/simulated/embeddings.jsonl").read_text().splitlines()) == 76


def test_a_text_that_is_too_long_to_embed_stops_the_search(tmp_path, serve_directly):
    server, numbers = serve_directly(INDIFFERENT), count()
    too_long = error(500, "input (700 tokens) is too large to process. increase the physical batch size")
    server.embedder = lambda call: (next(numbers), too_long)[1]

    assert "--ubatch-size" in tune(tmp_path, server, "--embedding-model", "small", ok=False)
    assert next(numbers) < 40
