"""Replies that would give a plausible wrong number are never scored, and runs stay apart."""

import json
import math
import random

import pytest

from icl_bench.engine.health import dropped_demos
from tests.simulated.models import read
from tests.simulated.planted import KEY, Planted, error, honest, summary_of, verdicts
from tests.simulated.server import Raw, completion

pytestmark = pytest.mark.usefixtures("guarded_key", "clock")

CORE = ["matrix", "all_demos", "random_k"]
OVERFLOWS = {
    "openai": error(400, "Please reduce the length of the messages.", code="context_length_exceeded"),
    "vllm": error(400, "This model's maximum context length is 64 tokens.", code=400),
    "vllm, prompt alone": error(400, "The decoder prompt is longer than the maximum model length of 64.", code=400),
    "llama.cpp": error(400, "try increasing it", type="exceed_context_size_error"),
    "llama.cpp, 500": error(500, "Context size has been exceeded."),
    "anthropic": error(400, "prompt is too long: 70 tokens > 64 maximum"),
    "in a 200": error(200, "This endpoint's maximum context length is 64 tokens.", code=400),
    "proxy": Raw(413, b"<h1>Request Entity Too Large</h1>"),
}


def with_context_for(demos, overflow):
    return lambda call: overflow if len(read(call).demos) > demos else honest(call)


@pytest.mark.parametrize("overflow", OVERFLOWS.values(), ids=OVERFLOWS)
def test_an_overflow_is_named_with_the_largest_count_that_fits(planted, serve, overflow):
    server = serve(with_context_for(2, overflow))

    message = planted.fault(server, ["random_k"], limit=2)

    assert "overflow the model's context" in message
    assert "largest demo count that fits is 2" in message
    asked_again_alone = 2 if overflow.status == 500 else 0
    assert (len(server.calls), len(planted.lines())) == (8 + asked_again_alone, 6)


def test_an_overflow_of_one_demo_is_named(planted, serve):
    assert "largest demo count that fits is 0" in planted.fault(serve(with_context_for(0, OVERFLOWS["vllm"])), limit=2)


def test_an_overflow_is_never_scored_and_sampling_is_noted(planted, serve):
    output = planted.record(serve(with_context_for(3, OVERFLOWS["openai"])), "--icl-temperature", "none", ok=False)
    scored = {(row["metric"], row["k"]) for row in planted.rows("summary.csv") if row["value"]}

    assert "largest demo count that fits is 3" in output
    assert {("all_demos", None), ("random_k", 4)} <= set(summary_of(planted).result.missing_arms)
    assert "is incomplete" in output
    assert ("random_k", "2") in scored
    assert not scored & {("all_demos", ""), ("random_k", "4")}
    assert not summary_of(planted).info.greedy
    assert (
        "**Decoding was not greedy**, so a reply also varies by chance, and a demo can be positive by luck alone."
    ) in planted.report("accuracy.md")


COUNTERS = {
    "words": lambda texts: len(" ".join(texts).split()),
    "characters": lambda texts: len("\n".join(texts)) // 4,
    "characters, by message": lambda texts: sum(math.ceil(len(text) / 4) for text in texts),
    "chat template": lambda texts: 20 + sum(len(text.split()) + 4 for text in texts),
}


def counting(count, kept_demos=100):
    """The server that silently keeps only the latest demos."""

    def model(call):
        usage = {"prompt_tokens": count(call.texts[-2 * kept_demos - 1 :]), "completion_tokens": 4}
        return completion(call, honest(call)) | {"usage": usage}

    return model


@pytest.mark.parametrize("kept", [0, 1, 4, 7])
def test_silently_dropped_demos_fail_the_cell(tmp_path, serve, kept):
    planted = Planted(tmp_path / "eight", queries=2, demos=8)

    assert "silently shortens prompts" in planted.fault(serve(counting(COUNTERS["chat template"], kept)), CORE)


def test_dropped_demos_fail_a_cell_whose_matrix_was_recorded_earlier(planted, serve):
    server = serve(counting(COUNTERS["words"], kept_demos=1))
    planted.run(server, ["matrix"])

    assert "silently shortens prompts" in planted.record(server, ok=False)
    assert not planted.files("reports")


@pytest.mark.parametrize("layout", ["chat", "single", "completion"])
def test_an_honest_server_passes_in_each_layout(tmp_path, serve, layout):
    Planted(tmp_path / "eight", queries=2, demos=8).run(serve(counting(COUNTERS["characters"])), CORE, layout=layout)


@pytest.mark.parametrize("count", COUNTERS.values(), ids=COUNTERS)
def test_no_way_of_counting_raises_a_false_alarm(count):
    chance = random.Random(0)

    def text():
        return " ".join("x" * chance.randint(1, 9) for _ in range(chance.choice([1, 2, 3, 40])))

    for _ in range(500):
        demos, query = [[text(), text()] for _ in range(chance.choice([2, 4, 8, 32]))], text()
        ranking = chance.sample(range(len(demos)), len(demos))
        sizes = chance.choice([(2, len(demos)), (2, 4, len(demos))])
        sets = [(demo,) for demo in ranking] + [tuple(sorted(ranking[:k])) for k in sizes]
        tokens = {chosen: count([*(turn for demo in chosen for turn in demos[demo]), query]) for chosen in sets}

        assert dropped_demos(tokens) is None


@pytest.mark.parametrize(
    ("text", "finish", "cause", "advice"),
    [
        ("", "stop", "empty", "--icl-layout chat"),
        ("Let me think", "length", "truncated", "--icl-max-tokens"),
        (None, "length", "truncated", "--icl-max-tokens"),
        (None, "content_filter", "filtered", "content filter"),
        ("Who knows?", "stop", "unreadable", "--icl-kind"),
    ],
)
def test_unusable_replies_fail_the_cell_with_their_cause(planted, serve, text, finish, cause, advice):
    message = planted.fault(serve(lambda call: completion(call, text, finish)), limit=2, retries=0)

    assert f"10 of 10 replies hold no answer (10 {cause})" in message
    assert advice in message


def test_half_of_the_replies_may_be_unusable(planted, serve):
    planted.run(serve(lambda call: "" if read(call).query % 2 else honest(call)))


def test_made_up_labels_fail_a_study_however_many_real_ones_there_are(planted, serve_directly):
    for name, mark, count in (("planted", "#", 60), ("demos", "@", 2)):
        rows = "".join(f"Item {mark}{n},topic{chr(97 + n % 20)}\n" for n in range(1, count + 1))
        (planted.folder / f"{name}.csv").write_text(f"question,answer\n{rows}")
    server = serve_directly(lambda call: f"own-{read(call).query}")

    assert "hold no answer" in planted.fault(server, ["all_demos"], kind="label")


@pytest.mark.parametrize(
    "flags",
    [
        {"system": f"Use {KEY}."},
        {"extra": {"user": KEY}},
        {"scorer": "judge", "judge_model": "referee", "judge_extra": {"user": KEY}},
    ],
    ids=["system", "extra", "judge"],
)
def test_an_option_that_holds_the_key_is_refused_before_it_is_stored(planted, serve, flags):
    server = serve(honest)

    assert "your key" in planted.fault(server, **flags)
    assert not server.calls


OTHER_SETTINGS = {
    "layout": "single",
    "max_tokens": 64,
    "token_field": "max_completion_tokens",
    "temperature": 0.5,
    "system": "Be brief.",
    "extra": {"top_p": 0.5},
    "model": ["another"],
}


@pytest.mark.parametrize(("name", "value"), OTHER_SETTINGS.items(), ids=OTHER_SETTINGS)
def test_other_settings_are_refused_and_recorded_apart(planted, serve, name, value):
    server, few = serve(honest), {"experiments": ["all_demos"], "limit": 2}
    old = planted.run(server, **few)
    files, server.model = planted.files(), lambda call: "The answer is 77."

    assert "--icl-run" in planted.fault(server, run=["simulated"], **few, **{name: value})
    assert len(server.calls) == 2

    (new,) = planted.run(server, run=["other"], **few, **{name: value}).values()
    theirs = (planted.folder / "cassettes/other/planted/standard.jsonl").read_text().splitlines()

    assert [outcome.answer for outcome in new] == ["77", "77"]
    assert not {line["digest"] for line in planted.lines()} & {json.loads(line)["digest"] for line in theirs}
    assert files.items() <= planted.files().items()
    assert verdicts(planted.run(server, **few)) == verdicts(old)


def test_the_system_prompt_and_extra_fields_are_sent(planted, serve):
    server = serve(honest)

    planted.run(server, ["all_demos"], limit=1, system="Be brief.", extra={"top_p": 0.5, "temperature": None})

    (call,) = server.calls
    assert call.body.pop("messages")[0] == {"role": "system", "content": "Be brief."}
    assert call.body == {"model": "simulated", "max_tokens": 512, "top_p": 0.5}
