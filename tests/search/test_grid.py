"""One search over several models and wordings, each model at its own endpoint with its own key and prices."""

import json
import os

import pytest

import icl_bench
from tests.simulated.commands import exported, run
from tests.simulated.planted import error
from tests.simulated.routing import TEAMS, has_a_demo_of_its_topic, team, ticket, tickets_in, write_rows
from tests.simulated.server import completion
from tests.simulated.shortcuts import forked_pytest
from tests.simulated.tuning import decisions

pytestmark = pytest.mark.usefixtures("no_drawing")
TABLE = '[tool.icl-bench.models.small]\nbase-url = "{url}"\nkey-variable = "SMALL_KEY"\nextra = {{ top_k = 1 }}\n'
ENV = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
PRICES = "price-in = 0.1\nprice-out = 0.4\n"


def replying(is_right):
    def model(call):
        demos, query = tickets_in(call.text)
        return team(query if is_right(call, demos, query) else query + 1)

    return model


LARGE = replying(lambda call, demos, query: query % 10 != 9)
SMALL = replying(lambda call, demos, query: query % 10 != 9 and has_a_demo_of_its_topic(demos, query))


def write_prompt(folder, name, instruction, demos=(), placeholder="{question}"):
    turns = [
        turn
        for n in demos
        for turn in ({"role": "user", "content": ticket(n)}, {"role": "assistant", "content": team(n)})
    ]
    messages = [{"role": "system", "content": instruction}, *turns, {"role": "user", "content": placeholder}]
    (folder / name).write_text(json.dumps(messages))


class Setup:
    def __init__(self, folder, large, small):
        self.folder, self.large, self.small = folder, large, small
        write_rows(folder / "tickets.csv", range(90))
        write_prompt(folder, "route.json", "Route it.", range(3000, 3006))
        self.describe(TABLE + PRICES)

    def describe(self, table):
        (self.folder / "pyproject.toml").write_text(table.format(url=self.small.url))

    def tune(self, *flags, ok=True):
        command = ["tune", "tickets.csv", "--prompt", "route.json", "--model", "large", "--base-url", self.large.url]
        return "".join(run(self.folder, *command, "--price-in", 2.5, "--price-out", 10, *flags, "--yes", ok=ok))

    def pick(self, name):
        return decisions(self.folder, "large")[name]

    def reports_replay(self):
        status, output = forked_pytest(["benchmarks", "--icl-check"], self.folder / "icl-study", ENV, draws=False)
        return status == 0 or pytest.fail(output)


@pytest.fixture
def grid(tmp_path, serve, serve_directly, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-large")
    monkeypatch.setenv("SMALL_KEY", "key-of-the-small")
    return Setup(tmp_path, serve_directly(LARGE), serve(SMALL))


def test_a_small_model_that_keeps_up_with_retrieved_demos_is_shipped(grid):
    output = grid.tune("--model", "small")

    cheapest = grid.pick("cheapest")
    assert (cheapest["pick_model"], cheapest["selector"], cheapest["recommended"]) == ("small", "bm25", "true")
    assert "tickets: Ship small with" in output
    assert "pays for itself after about" in output
    assert {call.headers["authorization"] for call in grid.small.calls} == {"Bearer key-of-the-small"}
    assert {(call.body["model"], call.body["top_k"]) for call in grid.small.calls} == {("small", 1)}
    assert not any("top_k" in call.body for call in grid.large.calls)
    words = [len(call.text.split()) for call in grid.small.calls if len(tickets_in(call.text)[0]) == int(cheapest["k"])]
    assert float(cheapest["usd_per_1000"]) == pytest.approx((words[0] * 0.1 + 0.4) / 1000)
    request = icl_bench.load(grid.folder / "icl-study").request(ticket(9001))
    assert (request["model"], request["top_k"]) == ("small", 1)
    assert exported(run(grid.folder, "prompt", "--python")[0])["request"](ticket(9001)) == request
    assert grid.reports_replay()
    stored = "".join(file.read_text() for file in (grid.folder / "icl-study/cassettes").rglob("*.json*"))
    assert "key-of-the" not in stored
    assert "127.0.0.1" not in stored


def test_the_usual_key_does_not_follow_a_model_to_its_own_endpoint(grid):
    grid.describe('[tool.icl-bench.models.small]\nbase-url = "{url}"\n')

    output = grid.tune("--model", "small", "--only")

    assert "key-of-the-large" not in json.dumps([call.headers for call in grid.small.calls])
    assert "No price is known for small" in output
    assert grid.pick("cheapest")["pick_model"] == "large"


def test_only_compares_the_wordings_as_they_stand(grid):
    write_prompt(grid.folder, "terse.json", "Team?", range(4000, 4003))
    grid.large.model = replying(lambda call, demos, query: query % 2 or "Team?" in call.text)

    grid.tune("--prompt", "terse.json", "--only")

    assert (grid.pick("best")["pick_prompt"], grid.pick("best")["verdict"]) == ("terse.json", "better")
    sent = {(call.texts[0], *tickets_in(call.text)[0]) for call in grid.large.calls}
    assert sent == {("Route it.", *range(3000, 3006)), ("Team?", *range(4000, 4003))}
    assert grid.reports_replay()


def test_another_wording_never_shows_the_demos_of_todays_file(grid):
    write_prompt(grid.folder, "terse.json", "Team?", placeholder="T: {question}")
    grid.large.model = replying(
        lambda call, demos, query: (has_a_demo_of_its_topic(demos, query) and "Team?" in call.text) or query % 3 == 0
    )

    grid.tune("--prompt", "terse.json")

    assert (grid.pick("best")["pick_prompt"], grid.pick("best")["selector"]) == ("terse.json", "bm25")
    assert all(text.startswith("T: ") for call in grid.large.calls if "Team?" in call.text for text in call.texts[1::2])
    assert grid.reports_replay()


@pytest.mark.parametrize("fault", [error(400, "Unknown field top_k"), error(401, "Wrong key")])
def test_a_model_that_fails_is_reported_and_is_asked_again_next_time(grid, fault):
    grid.small.model = lambda call: fault

    assert "small failed, and took no" in grid.tune("--model", "small")
    assert grid.pick("cheapest")["pick_model"] == "large"
    assert grid.reports_replay()

    grid.small.model = SMALL
    assert "failed, and took no" not in grid.tune("--model", "small")
    assert grid.pick("cheapest")["pick_model"] == "small"


def test_bad_input_gets_a_sentence_before_any_call(grid, monkeypatch):
    assert "needs a second" in grid.tune("--only", ok=False)
    assert "needs a model to write" in grid.tune("--rewrite", ok=False)
    assert "No price is known for 'third'" in grid.tune("--model", "third", "--budget", 1, ok=False)
    monkeypatch.delenv("SMALL_KEY")
    assert "SMALL_KEY, which is not set" in grid.tune("--model", "small", ok=False)
    rows = [f"{ticket(n)},{n},{team(n)}" for n in range(30)]
    (grid.folder / "tickets.csv").write_text("\n".join(["question,rank,answer", *rows]))
    write_prompt(grid.folder, "ranked.json", "Route it.", placeholder="{rank}: {question}")
    assert "Give both the same" in grid.tune("--prompt", "ranked.json", "--column", "question=question", ok=False)
    assert not grid.large.calls + grid.small.calls


def with_a_log(grid):
    write_rows(grid.folder / "log.csv", range(6000, 6120), labelled=False)
    return "--model", "small", "--teacher", "large", "--unlabelled", "log.csv"


def test_a_small_model_retrieves_from_a_log_that_the_teacher_has_answered(grid):
    grid.large.model = replying(lambda call, demos, query: True)
    grid.small.model = replying(
        lambda call, demos, query: has_a_demo_of_its_topic([n for n in demos if n >= 6000], query)
    )

    output = grid.tune(*with_a_log(grid))

    assert "large answered 120 unlabelled rows. 120 serve as model-labelled demos" in output
    assert "for the teacher" in output
    assert "Ship small with" in output
    assert all(tickets_in(call.text)[1] < 90 for call in grid.small.calls)
    demos, _ = tickets_in(str(icl_bench.load(grid.folder / "icl-study").messages(ticket(9001))))
    assert any(demo >= 6000 for demo in demos)
    assert grid.reports_replay()
    assert "pruned 0" in run(grid.folder, "cassettes", "--prune")[0]


def test_a_teacher_that_fails_midway_loses_no_reply_and_fits_the_cap(grid):
    flags = [*with_a_log(grid), "--concurrency", 1, "--max-calls", 800]
    write_rows(grid.folder / "log.csv", range(6000, 6500), labelled=False)
    grid.large.model = lambda call: error(402, "No credit") if len(grid.large.calls) >= 50 else LARGE(call)

    assert "The teacher large failed after" in grid.tune(*flags, ok=False)
    answered = [call.text for call in grid.large.calls[:50]]
    grid.large.model, grid.large.calls[:] = LARGE, []

    assert "large answered 320 unlabelled rows" in grid.tune(*flags)
    assert not set(answered) & {call.text for call in grid.large.calls}
    assert len(answered) + len(grid.large.calls) + len(grid.small.calls) <= 800


def test_rationales_let_reasoning_compete_and_are_kept_only_where_right(grid):
    def model(call):
        _, query = tickets_in(call.text)
        if "Reason step by step" in call.text:
            return f"Think of {team(query)[::-1]}. The answer is {team(query + (query % 5 == 0))}."
        return f"The answer is {team(query if 'Think of' in call.text or query % 2 else query + 1)}."

    grid.large.model = model
    flags = ["--model", "large", "--teacher", "large", "--base-url", grid.large.url, "--yes"]

    output = run(grid.folder, "tune", "tickets.csv", *flags)[0]

    asked = [tickets_in(call.text)[1] for call in grid.large.calls if "Reason step by step" in call.text]
    assert f"wrote rationales for {sum(query % 5 > 0 for query in asked)} of {len(asked)} labelled rows" in output
    assert (grid.pick("best")["pick_prompt"], grid.pick("best")["verdict"]) == ("with reasoning", "better")
    for demos, query in (tickets_in(call.text) for call in grid.large.calls if "Think of" in call.text):
        assert query not in demos
        assert all(demo % 5 for demo in demos)


def test_no_row_tests_a_wording_that_was_written_from_it(grid):
    def model(call):
        if "<wording>" in call.text:
            grid.seen = set(tickets_in(call.text + "#0")[0])
            return "<wording>Be careful.</wording> <wording>Be {question}</wording>"
        query = tickets_in(call.text)[1]
        return team(query if query % 2 or "Be careful." in call.text else query + 1)

    grid.large.model = model

    output = grid.tune("--teacher", "large", "--rewrite")

    assert "wrote 1 usable wording, from the mistakes on 30 of your rows" in output
    assert (grid.pick("best")["pick_prompt"], grid.pick("best")["n"]) == ("rewrite 1", "60")
    assert grid.seen
    assert grid.seen.isdisjoint(tickets_in(call.text)[1] for call in grid.large.calls if "Be careful." in call.text)
    assert icl_bench.load(grid.folder / "icl-study").messages("New")[0]["content"] == "Be careful."
    assert grid.reports_replay()

    added = [f"{ticket(number)} thanks,{team(number)}\n" for number in sorted(grid.seen)]
    (grid.folder / "tickets.csv").write_text((grid.folder / "tickets.csv").read_text() + "".join(added))
    grid.tune("--teacher", "large", "--rewrite")
    assert grid.seen.isdisjoint(tickets_in(call.text)[1] for call in grid.large.calls if "Be careful." in call.text)


@pytest.mark.parametrize(("teacher", "rows"), [("large", "30 of your rows"), ("small", "40 of the log's rows")])
def test_the_writer_sees_mistakes_even_where_todays_model_has_answered_the_log(grid, teacher, rows):
    def model(call, errs=False):
        if "<wording>" in call.text:
            return "<wording>Be careful.</wording>"
        query = tickets_in(call.text)[1]
        return team(query + (errs and query % 2))

    grid.large.model, grid.small.model = lambda call: model(call, errs=True), model
    write_rows(grid.folder / "log.csv", range(6000, 6060), labelled=False)

    output = grid.tune("--teacher", teacher, "--unlabelled", "log.csv", "--rewrite")

    (brief,) = (call.text for call in grid.large.calls + grid.small.calls if "<wording>" in call.text)
    assert f"from the mistakes on {rows}" in output
    assert '"right_answer"' in brief
    seen = set(tickets_in(brief + "#0")[0])
    assert seen.isdisjoint(tickets_in(call.text)[1] for call in grid.large.calls if "Be careful." in call.text)


def test_the_writer_is_shown_a_system_prompt_that_is_the_only_instruction(tmp_path, serve_directly, no_drawing):
    server = serve_directly(lambda call: "billing")
    rows = "\n".join(f"{ticket(number)},{team(number)}" for number in range(30))
    (tmp_path / "rows.csv").write_text(f"question,answer\n{rows}")
    flags = {"model": "large", "teacher": "large", "base_url": server.url, "study": tmp_path / "study"}

    icl_bench.tune(tmp_path / "rows.csv", system="Name the team.", rewrite=True, **flags)

    (brief,) = (call.text for call in server.calls if "<wording>" in call.text)
    assert '"instruction": "Name the team."' in brief


def test_todays_model_as_the_teacher_fills_the_other_fields_of_a_schema(grid):
    schema = {"properties": {"why": {"type": "string"}, "label": {"enum": list(TEAMS)}}, "required": ["why", "label"]}
    request = {"messages": [{"role": "user", "content": "{question}"}], "response_format": {"schema": schema}}
    (grid.folder / "route.json").write_text(json.dumps(request))
    grid.large.model = lambda call: json.dumps({"why": "It reads so.", "label": LARGE(call)})

    assert "wrote the other fields for 81 of 90" in grid.tune("--teacher", "large")
    assert any("It reads so." in call.text for call in grid.large.calls)


def test_a_budget_with_no_room_for_a_teacher_and_a_search_is_refused_before_any_call(grid):
    assert "too small for both the teacher" in grid.tune(*with_a_log(grid), "--budget", 0.1, ok=False)
    assert not grid.large.calls


@pytest.mark.parametrize(("price", "cheapest"), [(0.25, "small"), (25, "large")])
def test_prices_decide_between_prompts_with_no_demos_where_tokens_are_not_counted(grid, price, cheapest):
    grid.describe(TABLE + f"price-in = {price}\nprice-out = {4 * price}\n")
    grid.small.model = grid.large.model = lambda call: completion(call, LARGE(call)) | {"usage": None}

    grid.tune("--model", "small", "--budget", 1000)

    assert (grid.pick("cheapest")["pick_model"], grid.pick("cheapest")["k"]) == (cheapest, "0")
