"""Rows as fine-tuning files, traces and labelling tools keep them."""

import csv
import io
import json

import pytest

from icl_bench.core import BenchError
from tests.simulated.tasks import prompt_of

PAIRS = [(f"Order {n}", ["billing", "post"][n % 2]) for n in range(12)]
SYSTEM = {"role": "system", "content": "Route."}
TOOLS = [{"type": "function", "function": {"name": "route", "parameters": {"type": "object", "maxProperties": 1}}}]


def user(text):
    return {"role": "user", "content": text}


def as_csv(rows):
    file = io.StringIO()
    cells = ([cell if isinstance(cell, str) else json.dumps(cell) for cell in row.values()] for row in rows)
    csv.writer(file).writerows([list(rows[0]), *cells])
    return file.getvalue()


def annotation(label, **marks):
    return {"result": [{"from_name": "team", "type": "choices", "value": {"choices": [label]}}], **marks}


def calling(text, label, tools=TOOLS):
    call = {"id": "a", "type": "function", "function": {"name": "route", "arguments": json.dumps({"team": label})}}
    return {"messages": [SYSTEM, user(text), {"role": "assistant", "tool_calls": [call]}], "tools": tools}


SHAPES = {
    "trace": lambda q, a: {"input": [SYSTEM, user(q)], "expectedOutput": {"role": "assistant", "content": a}},
    "ShareGPT": lambda q, a: {"conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]},
    "objects": lambda q, a: {"inputs": {"ticket": q}, "outputs": {"team": a}},
    "messages in an object": lambda q, a: {"inputs": {"messages": [SYSTEM, user(q)]}, "outputs": {"output": a}},
    "Label Studio": lambda q, a: {
        "annotations": [annotation("spam", was_cancelled=True), annotation(a), annotation(a)],
        "data": {"body": q},
        "predictions": [annotation("spam")],
        "file_upload": "tickets.csv",
    },
}


@pytest.mark.parametrize("save", [list, as_csv])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_export_needs_no_flag(read, shape, save):
    task = read(save([SHAPES[shape](*pair) for pair in PAIRS]))
    assert sorted((row.question, row.answer) for row in task.queries + task.demos) == sorted(PAIRS)


def test_a_faulty_first_conversation_is_named(read):
    rows = [SHAPES["trace"](*pair) for pair in PAIRS]
    assert "left out: 1 (row 2)" in " ".join(read(as_csv([rows[0] | {"input": ""}, *rows[1:]])).notes)
    with pytest.raises(BenchError, match="row 2: other rows hold a list of messages"):
        read(as_csv([rows[0] | {"input": '[{"role": "us'}, *rows[1:]]))


def test_the_fields_of_an_object_fill_placeholders(read):
    rows = [{"inputs": {"subject": "Hi", "body": q}, "outputs": {"team": a, "urgent": False}} for q, a in PAIRS]
    task = read(rows, prompt=[user("{subject}: {body}")], search=True)
    query = next(query for query in task.queries if query.question.endswith(" 0"))
    assert prompt_of(task, query, []) == [user("Hi: Order 0")]
    assert json.loads(query.answer) == {"team": "billing", "urgent": False}


def test_annotations_that_differ_need_a_ground_truth(read):
    def rows(**marks):
        return [{"data": {"text": q}, "annotations": [annotation("spam"), annotation(a, **marks)]} for q, a in PAIRS]

    assert read(rows(ground_truth=True)).answers.labels == ("billing", "post")
    with pytest.raises(BenchError, match="item 1: the answer differs between annotations"):
        read(rows())


@pytest.mark.parametrize("save", [list, as_csv])
def test_a_closing_call_is_the_answer_and_shared_tools_are_sent(read, save):
    task = read(save([calling(*pair) for pair in PAIRS]))
    assert task.prompt.request["tools"] == TOOLS
    assert json.loads(task.queries[0].answer).keys() == {"name", "arguments"}
    messages = prompt_of(task, task.queries[0], [1])
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "user"]
    assert messages[2]["tool_calls"][0]["function"]["name"] == "route"


def test_calls_that_cannot_be_tested_stop_the_run(read):
    rows = [calling(*pair) for pair in PAIRS]
    with pytest.raises(BenchError, match="item 13: its tools are not the first row's"):
        read([*rows, calling("Other", "post", tools=TOOLS * 2)])
    rows[3]["messages"][2]["tool_calls"][0]["function"]["arguments"] = "{team"
    with pytest.raises(BenchError, match="item 4: a tool call needs a name, and arguments"):
        read(rows)
    rows[1]["messages"].append({"role": "tool", "content": "ok"})
    with pytest.raises(BenchError, match="item 2: turns follow a tool call"):
        read(rows)


@pytest.mark.parametrize("empty", [",post\n", "Order 99,\n"])
def test_a_few_empty_rows_are_left_out_and_named(read, empty):
    rows = as_csv([{"text": q, "label": a} for q, a in PAIRS])
    task = read(rows + empty)
    assert len(task.queries + task.demos) == len(PAIRS)
    assert "left out: 1 (row 14)" in " ".join(task.notes)
    for content, options in ((rows + empty * 2, {}), (rows + empty, {"wording": 2})):
        with pytest.raises(BenchError, match=r"row 14: the \w+ is empty"):
            read(content, **options)
