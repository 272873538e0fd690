"""The request that is measured is the one in the user's prompt file."""

import json

import pytest
from jsonschema import validate

import icl_bench
from tests.simulated.commands import run
from tests.simulated.server import completion

pytestmark = pytest.mark.usefixtures("clock", "no_drawing")
TEAMS = ["billing", "login", "parcel"]
WORDS = [
    "apple",
    "brook",
    "cedar",
    "dune",
    "ember",
    "fjord",
    "grove",
    "heath",
    "isle",
    "jade",
    "kiln",
    "larch",
    "moss",
    "nook",
    "oak",
    "pine",
    "quay",
    "reed",
]
ROWS = [
    (f"{a} {b} {TEAMS[n % 3]}", TEAMS[n % 3])
    for n, (a, b) in enumerate(zip(WORDS * 2, WORDS[5:] + WORDS[::-1], strict=False))
][:24]
SYSTEM, ASK = {"role": "system", "content": "Route it."}, {"role": "user", "content": "{text}"}
SCHEMA = {
    "type": "object",
    "properties": {"why": {"type": "string"}, "team": {"enum": TEAMS}, "urgent": {"type": "boolean"}},
    "required": ["why", "team", "urgent"],
    "additionalProperties": False,
}
ROUTE = {"type": "function", "function": {"name": "route", "parameters": SCHEMA}}


def tune(folder, server, prompt, *flags, rows=None, ok=True):
    rows = rows or [{"text": text, "label": team} for text, team in ROWS]
    (folder / "tickets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "prompt.json").write_text(json.dumps(prompt))
    command = ["tune", "tickets.jsonl", "--prompt", "prompt.json", "--base-url", server.url, "--concurrency", 1]
    return "".join(run(folder, *command, *flags, "--yes", ok=ok))


def question_of(call):
    content = [turn for turn in call.body["messages"] if turn["role"] == "user"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def team_of(call):
    return question_of(call).split()[-1]


def first_body(server, text="{text}"):
    """As it was sent, with the placeholder put back."""
    call = server.calls[0]
    return json.dumps(call.body).replace(question_of(call), text)


def accuracy_in(output):
    return next(line for line in output.splitlines() if line.startswith("yours ")).split()[2]


def calling(call, name, arguments, finish="stop"):
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    body = completion(call, "", finish)
    body["choices"][0]["message"] |= {"content": None, "tool_calls": [{"id": "x", "function": function}]}
    return body


def call_demo(text, name, arguments):
    made = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "user", "content": text},
        {"role": "assistant", "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "call_1", "content": "done"},
    ]


def test_every_field_is_sent_in_its_order_and_no_default_is_added(tmp_path, serve_directly):
    marked = {"type": "text", "text": "Route it.", "cache_control": {"type": "ephemeral"}}
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    asked = {"role": "user", "content": [picture, {**marked, "text": "{text}"}]}
    prompt = {"top_p": 0.9, "messages": [{"role": "system", "content": [marked]}, asked], "model": "simulated", "n": 1}
    server = serve_directly(team_of)

    output = tune(tmp_path, server, prompt)

    assert first_body(server) == json.dumps(prompt)
    assert accuracy_in(output) == "100.0%"
    assert {json.dumps(call.body).count("cache_control") for call in server.calls} == {2}


def test_a_flag_wins_even_at_its_default_and_the_plan_says_so(tmp_path, serve_directly):
    prompt = {"model": "large", "temperature": 0.7, "max_completion_tokens": 90, "seed": 1, "messages": [SYSTEM, ASK]}
    flags = ["--model", "simulated", "--temperature", 0, "--max-tokens", 30, "--extra", '{"seed": null}']
    server = serve_directly(team_of)

    output = tune(tmp_path, server, prompt, *flags)
    calls = len(server.calls)

    sent = {"model": "simulated", "temperature": 0.0, "max_completion_tokens": 30, "messages": [SYSTEM, ASK]}
    assert first_body(server) == json.dumps(sent)
    assert output.count("Your options overrule") == 4
    tune(tmp_path, server, prompt, "--model", "simulated")
    assert len(server.calls) == calls


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stream": True}, "sets `stream`"),
        ({"n": 3}, "sets `n`"),
        ({"max_tokens": "many"}, "Give a whole number"),
        ({"messages": [*call_demo("a", "route", {})[:2], ASK]}, "needs its result"),
        ({"messages": [*call_demo("a", "route", "{broken"), ASK]}, "arguments that are a JSON object"),
        ({"response_format": {"schema": SCHEMA | {"properties": {"team": {"enum": TEAMS[:2]}}}}}, "breaks the prompt"),
    ],
)
def test_what_cannot_be_sent_as_given_stops_before_any_call(tmp_path, serve_directly, change, cause):
    server = serve_directly(team_of)

    assert cause in tune(tmp_path, server, {"model": "simulated", "messages": [ASK]} | change, ok=False)
    assert not server.calls


@pytest.mark.parametrize("own_demo", [[], [("a bill", {"why": "Money.", "team": "billing", "urgent": True})]])
def test_every_demo_is_valid_under_the_schema(tmp_path, serve_directly, own_demo):
    turns = [
        turn
        for text, reply in own_demo
        for turn in ({"role": "user", "content": text}, {"role": "assistant", "content": json.dumps(reply)})
    ]
    form = {"type": "json_schema", "json_schema": {"name": "route", "strict": True, "schema": SCHEMA}}
    rows = [{"text": text, "label": team, "urgent": team == "login"} for text, team in ROWS]
    server = serve_directly(lambda call: json.dumps({"why": "Not parcel.", "team": team_of(call), "urgent": False}))

    output = tune(
        tmp_path, server, {"model": "simulated", "messages": [*turns, ASK], "response_format": form}, rows=rows
    )

    shown = [json.loads(turn["content"]) for call in server.calls for turn in call.body["messages"][1::2]]
    for reply in shown:
        validate(reply, SCHEMA)
        assert list(reply) == ["why", "team", "urgent"]
    assert {"why": "", "team": "login", "urgent": True} in shown
    assert accuracy_in(output) == "100.0%"


def test_a_call_is_the_answer_and_added_demos_are_calls(tmp_path, serve_directly):
    def model(call):
        arguments = {"why": "", "team": team_of(call), "urgent": False}
        if question_of(call) == ROWS[-1][0]:
            return calling(call, "delete", arguments)
        if question_of(call) == ROWS[-2][0]:
            return calling(call, "route", json.dumps(arguments)[:-1])
        return team_of(call) if question_of(call) == ROWS[-3][0] else calling(call, "route", arguments)

    demo = call_demo("a bill", "route", {"why": "Money.", "team": "billing", "urgent": False})
    prompt = {"model": "simulated", "messages": [SYSTEM, *demo, ASK], "tools": [ROUTE], "tool_choice": "required"}
    server = serve_directly(model)

    output = tune(tmp_path, server, prompt)

    assert first_body(server) == json.dumps(prompt)
    assert accuracy_in(output) == "87.5%"  # 21 of 24
    longest = max((call.body["messages"][1:-1] for call in server.calls), key=len)
    assert len({turn["tool_call_id"] for turn in longest[2::3]}) == len(longest) / 3 > 4
    for asked, reply, result in zip(longest[::3], longest[1::3], longest[2::3], strict=True):
        (made,) = reply["tool_calls"]
        validate(arguments := json.loads(made["function"]["arguments"]), SCHEMA)
        assert (result["tool_call_id"], result["content"]) == (made["id"], "done")
        assert arguments["team"] == asked["content"].replace("a bill", "billing").split()[-1]
    assert "delete" in (tmp_path / "icl-study/cassettes/simulated/tickets/standard.jsonl").read_text()


TOOLS = [
    {"type": "function", "function": {"name": team, "parameters": {"properties": {"word": {"type": "string"}}}}}
    for team in TEAMS
]


@pytest.mark.parametrize(
    ("gold", "accuracy"),
    [
        (lambda text, team: team, "66.7%"),
        (lambda text, team: {"name": team, "arguments": {"word": text.split()[0]}}, "33.3%"),
        (
            lambda text, team: [{"function": {"name": team, "arguments": json.dumps({"word": text.split()[0]})}}],
            "33.3%",
        ),
    ],
)
def test_golds_may_be_names_of_tools_or_whole_calls(tmp_path, serve_directly, gold, accuracy):
    def model(call):
        """Right for billing, with a wrong argument for login, and with the wrong tool for parcel."""
        word = "other" if team_of(call) == "login" else question_of(call).split()[0]
        return calling(call, team_of(call).replace("parcel", "billing"), {"word": word}, "tool_calls")

    rows, server = [{"text": text, "label": gold(text, team)} for text, team in ROWS], serve_directly(model)

    output = tune(tmp_path, server, {"model": "simulated", "tools": TOOLS, "messages": [ASK]}, rows=rows)

    assert accuracy_in(output) == accuracy
    assert all(turn["tool_calls"] for call in server.calls for turn in call.body["messages"][1::3])


@pytest.mark.parametrize(
    ("start", "rest", "demo"),
    [
        ('{"team": "', '{}"}}', '{"team": "login"}'),
        ("<team>", "{}</team>", "<team>login</team>"),
        ("The team is", "{}", "The team is login"),
        ("The team is", "The team is {}", "The team is login"),
    ],
)
def test_a_reply_goes_on_from_a_closing_assistant_turn(tmp_path, serve_directly, start, rest, demo):
    prompt = {"model": "simulated", "messages": [ASK, {"role": "assistant", "content": start}]}
    server = serve_directly(lambda call: rest.format(team_of(call)))

    output = tune(tmp_path, server, prompt)

    assert first_body(server) == json.dumps(prompt)
    assert accuracy_in(output) == "100.0%"
    assert {call.body["messages"][-1]["content"] for call in server.calls} == {start}
    assert demo in {turn["content"] for call in server.calls for turn in call.body["messages"]}


def test_a_clients_settings_are_neither_sent_nor_stored(tmp_path, serve_directly):
    server = serve_directly(team_of)
    client = {"api_key": "hush", "extra_headers": {"X-Key": "hush"}, "extra_body": {"top_k": 4}}
    output = tune(tmp_path, server, {"model": "simulated", "messages": [SYSTEM, ASK], **client})
    assert list(server.calls[0].body) == ["model", "messages", "top_k"]
    holders = [path.name for path in tmp_path.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]
    assert holders == ["prompt.json"]
    assert "hush" not in output


def test_the_tools_of_a_fine_tuning_file_are_sent_with_no_prompt_file(tmp_path, serve_directly):
    def arguments(team):
        return {"why": "", "team": team, "urgent": False}

    rows = [{"messages": call_demo(text, "route", arguments(team))[:2], "tools": [ROUTE]} for text, team in ROWS]
    (tmp_path / "tickets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    server = serve_directly(lambda call: calling(call, "route", arguments(team_of(call))))

    command = ["tune", "tickets.jsonl", "--model", "simulated", "--base-url", server.url, "--yes"]
    output = "".join(run(tmp_path, *command))

    assert all(call.body["tools"] == [ROUTE] for call in server.calls)
    assert "100.0%" in output


def under(schema):
    return {"model": "simulated", "messages": [ASK], "response_format": {"json_schema": {"schema": schema}}}


def shown_replies(server):
    return [json.loads(turn["content"]) for call in server.calls for turn in call.body["messages"][1::2]]


def test_of_two_fields_of_one_name_the_user_says_which_is_the_answer(tmp_path, serve_directly):
    choice = {"properties": {"label": {"enum": TEAMS}}, "required": ["label"]}
    prompt = under({"properties": {"first": choice, "second": choice}, "required": ["first", "second"]})
    server = serve_directly(lambda call: json.dumps({"first": {"label": team_of(call)}, "second": {"label": "login"}}))

    assert "first.label, second.label" in tune(tmp_path, server, prompt, ok=False)
    assert accuracy_in(tune(tmp_path, server, prompt | {"answer": '{"first": {"label": "{answer}"}}'})) == "100.0%"
    assert {reply["second"]["label"] for reply in shown_replies(server)} == {"billing"}


def test_a_whole_gold_is_shown_as_it_is(tmp_path, serve_directly):
    kinds = [{"properties": {team: {"type": "boolean"}, "text": {}}, "required": [team]} for team in TEAMS]
    rows = [{"text": text, "label": {team: True}} for text, team in ROWS]
    server = serve_directly(lambda call: json.dumps({team_of(call): True}))

    tune(tmp_path, server, under({"anyOf": kinds}), rows=rows)

    assert {json.dumps(reply) for reply in shown_replies(server)} == {f'{{"{team}": true}}' for team in TEAMS}


def test_a_blank_keeps_within_its_range_and_a_reference_may_lead_into_a_list(tmp_path, serve_directly):
    sure = {"anyOf": [{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}]}
    fields = {"team": {"enum": TEAMS}, "sure": sure, "again": {"$ref": "#/properties/sure/anyOf/0"}}
    server = serve_directly(lambda call: json.dumps({"team": team_of(call)}))

    tune(tmp_path, server, under({"properties": fields, "required": list(fields)}))

    assert {"team": "login", "sure": 0.5, "again": 0.5} in shown_replies(server)


def test_a_gold_may_say_that_no_call_is_due(tmp_path, serve_directly):
    rows = [
        {"text": text, "label": "none" if team == "login" else {"name": team, "arguments": {}}} for text, team in ROWS
    ]
    server = serve_directly(lambda call: "Hello!" if team_of(call) == "login" else calling(call, team_of(call), {}))

    assert (
        accuracy_in(tune(tmp_path, server, {"model": "simulated", "tools": TOOLS, "messages": [ASK]}, rows=rows))
        == "100.0%"
    )


@pytest.mark.parametrize("start", ["{", "<thinking>"])
def test_a_closing_turn_that_does_not_lead_to_the_answer_needs_its_wording(tmp_path, serve_directly, start):
    prompt = {"model": "simulated", "messages": [ASK, {"role": "assistant", "content": start}]}

    assert "Add a key `answer`" in tune(tmp_path, serve_directly(team_of), prompt, ok=False)


def test_a_key_under_any_clients_name_is_neither_sent_nor_stored(tmp_path, serve_directly):
    server = serve_directly(team_of)

    output = tune(tmp_path, server, {"model": "simulated", "openai_api_key": "sk-of-a-client", "messages": [ASK]})

    stored = [file.read_text() for file in (tmp_path / "icl-study").rglob("*.*") if file.is_file()]
    assert "sk-of-a-client" not in "".join([output, json.dumps(server.calls[0].body), *stored])


def test_a_models_own_refusal_of_todays_prompt_is_no_gain_for_another(tmp_path, serve_directly):
    def model(call):
        body = completion(call, team_of(call))
        if call.texts == [ROWS[0][0]]:
            body["choices"][0]["message"] |= {"content": None, "refusal": "No."}
        return body

    output = tune(tmp_path, serve_directly(model), {"model": "simulated", "messages": [ASK]})

    assert accuracy_in(output) == "100.0%"
    assert "1 refused" in output


def test_a_search_that_began_when_fields_were_dropped_goes_on_with_them(tmp_path, serve_directly):
    server, settings = serve_directly(team_of), tmp_path / "icl-study/cassettes/simulated/settings.jsonl"
    tune(tmp_path, server, [ASK], "--model", "simulated")
    settings.write_text(settings.read_text().replace('"wording":3', '"wording":2'))
    server.calls.clear()

    output = tune(tmp_path, server, {"model": "simulated", "messages": [ASK], "top_p": 0.5})

    assert {call.body["top_p"] for call in server.calls} == {0.5}
    assert accuracy_in(output) == "100.0%"
    assert icl_bench.load(tmp_path / "icl-study").request("New")["top_p"] == 0.5


def test_a_reply_that_is_cut_off_has_not_chosen_to_call_nothing(tmp_path, serve_directly):
    def model(call):
        if team_of(call) == "login":
            return completion(call, "Let me see which", "length")
        return calling(call, team_of(call), {})

    rows = [{"text": text, "label": team.replace("login", "none")} for text, team in ROWS]
    prompt = {"model": "simulated", "tools": TOOLS, "messages": [ASK], "max_tokens": 4}

    output = tune(tmp_path, serve_directly(model), prompt, rows=rows)

    assert accuracy_in(output) == "66.7%"
    assert "8 cut off" in output
