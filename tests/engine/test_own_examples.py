"""Examples inside a message, from the prompt file to the server and back."""

import json
import re

import pytest

from tests.engine.test_own_request import ROWS, accuracy_in, tune

pytestmark = pytest.mark.usefixtures("clock", "no_drawing")
OWN = [("a fee", "billing"), ("my key", "login"), ("the van", "parcel")]
# An example, and a reply in its form.
FORMS = [
    ("Input: {0}\nOutput: {1}", "{1}"),
    ("Input: {0}\nOutput: {1}", "Output: {1}"),
    ("Input: {0}\nOutput: {1}", "{1}\n\nInput: one more\nOutput: login"),
    ('Text: "{0}" → {1}', "→ {1}"),
    ("Q: {0}\nReasoning: It says {0}.\nA: {1}", "Reasoning: It may be login or parcel.\nA: {1}"),
    ('Input: {0}\nOutput: {{"team": "{1}"}}', 'Output: {{"team": "{1}"}}'),
    ("<example>\n<text>{0}</text>\n<team>{1}</team>\n</example>", "<team>{1}</team>"),
]


def prompt_in(form):
    examples = "\n\n".join(form.format(*pair) for pair in OWN)
    system = {"role": "system", "content": f"Route it.\n\nExamples:\n{examples}\n\nBe brief."}
    return {"model": "simulated", "messages": [system, {"role": "user", "content": "{text}"}]}


def asked(call):
    return call.body["messages"][-1]["content"]


@pytest.mark.parametrize("kind", ["label", "text"])
@pytest.mark.parametrize(("form", "reply"), FORMS)
def test_the_search_sends_the_users_request_and_demos_in_its_form(tmp_path, serve_directly, form, reply, kind):
    server, prompt = serve_directly(lambda call: reply.format("", asked(call).split()[-1])), prompt_in(form)

    output = tune(tmp_path, server, prompt, "--kind", kind)

    assert json.dumps(server.calls[0].body).replace(asked(server.calls[0]), "{text}") == json.dumps(prompt)
    assert "holds 3 examples" in output
    assert accuracy_in(output) == "100.0%"
    systems = {call.body["messages"][0]["content"] for call in server.calls}
    assert {len(call.body["messages"]) for call in server.calls} == {2}
    assert "Route it.\n\nBe brief." in systems
    added = re.sub(r"Reasoning: .*\n", "", form)
    assert any(added.format(*row) in system for row in ROWS for system in systems)


def test_the_study_asks_the_examples_one_by_one_and_in_a_second_wording(study, serve):
    server = serve(lambda call: asked(call).split()[-1] if "a fee" in str(call.body) else "login")
    rows = [{"text": text, "label": team} for text, team in ROWS[:4]]
    (study.folder / "tickets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (study.folder / "prompt.json").write_text(json.dumps(prompt_in(FORMS[0][0])))

    study.record(server, "--icl-queries", "tickets.jsonl", "--icl-prompt", "prompt.json", "--icl-controls")

    assert {call.body["messages"][0]["content"].count("Input: ") for call in server.calls} >= {0, 1, 3}
    assert any(asked(call).startswith("Question: ") for call in server.calls)
