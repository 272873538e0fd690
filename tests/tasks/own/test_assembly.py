"""Columns, ids, notes and templates."""

from hashlib import sha256

import pytest

from icl_bench.core import BenchError, Row, Template
from icl_bench.tasks import TaskFiles
from icl_bench.tasks.datasets import new_demo
from tests.simulated.tasks import own_task

DEMOS = "question,answer\nOne?,1\nTwo?,2\nThree?,3\n"
QUERIES = "question,answer\nFour?,4\nFive?,5\n"


@pytest.fixture
def load(tmp_path):
    def write(name, text):
        if text is None:
            return None
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    def load(queries=QUERIES, demos=DEMOS, template=None, seed=0, **options):
        paths = write("q.csv", queries), write("d.csv", demos)
        return own_task(TaskFiles("task", *paths, template=write("t.toml", template), **options), seed)

    return load


def test_a_whole_task(load):
    task = load("ID,Text,Label,Source\n10,Ten?,10,web\n9,Nine?,9,\nx, two? ,2,\n", demo_count=2, kind="number")
    assert task.queries == (Row("9", "Nine?", "9"), Row("10", "Ten?", "10"))
    assert task.demos == (new_demo("One?", "1"), new_demo("Two?", "2"))
    assert task.notes == (
        "The answer kind is number, as set.",
        "Queries that are also demos are left out: x.",
        "Only standard runs, as there are no rationales.",
        "These columns are ignored: source.",
    )


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("question,category,answer", {}),
        ("input,label,output", {"answer": "Output"}),
        ("Frage,answer,Lösung", {"question": "frage", "answer": "Lösung"}),
    ],
)
def test_columns_by_exact_or_given_name(load, header, columns):
    assert load(f"{header}\nNine?,8,9\n", columns=columns).queries[0].answer == "9"


def test_derived_ids_survive_edits_and_reordering(load):
    stem = sha256(b"Four?").hexdigest()[:8]
    expected = {Row(stem, "Four?", "4"), Row(f"{stem}-2", "Four?", "40")}
    assert set(load("q,a\nFour?,4\nFour?,40\n").queries) == expected
    assert set(load("q,a\nSix?,6\nFour?,40\nFour?,4\n").queries) > expected


def test_given_ids_are_text_on_one_line(load):
    assert [query.id for query in load('id,q,a\n007,x,4\n"a\nb",y,5\n').queries] == ["007", "a b"]
    assert [query.id for query in load("id,q,a\n1.0,x,4\n2.0,y,5\n").queries] == ["1", "2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": "input,label,output\nx,4,4\n"}, "'label', 'output' could each be the answer"),
        ({"queries": "question,answer,Answer\nx,4,4\n"}, "'answer', 'Answer' could each be the answer"),
        ({"columns": {"answer": "gold"}}, "answer=gold names no column"),
        ({"columns": {"gold": "answer"}}, "role 'gold'"),
        ({"queries": "id,q,a\n1,x,4\n2,y,5\n1,z,6\n"}, "q.csv, row 4: the id '1' is also that of row 2"),
        ({"queries": "id,q,a\n1,x,4\n,y,5\n"}, "row 3: the id is empty"),
        ({"demo_count": 1}, "from 2 to 256"),
        ({"encoding": "ansi-ish"}, "--icl-encoding 'ansi-ish' is unknown"),
        ({"template": 'query = "{questoin}"'}, "t.toml: nothing fills {questoin} in query"),
        ({"template": 'query = "{{question}}"'}, "nothing fills {{question}}"),
        ({"template": 'query = "{question} {choices}"'}, "nothing fills {choices}"),
        ({"template": 'query = "{question}"\nanswer = "{rationale} {answer}"'}, "{rationale} in answer"),
        ({"template": 'query = "{question}"\ncot_answer = "{answer}"'}, "cot_answer lacks {rationale}"),
        ({"template": 'answer = "{answer}"'}, "query lacks {question}"),
        ({"template": 'prompt = "{question}"'}, "the key 'prompt' is unknown"),
        ({"template": "query = 3"}, "query is not a text"),
        ({"template": "Q: {question}"}, "not TOML .*line 1"),
    ],
)
def test_faults(load, options, message):
    with pytest.raises(BenchError, match=message):
        load(**options)


def test_template_defaults_and_instruction(load):
    template = 'query = "In: {question}"\ninstruction = "Count."'
    task = load(template=template)
    assert task.prompt.template == Template("In: {question}", "{answer}", "{rationale} {answer}")
    assert (task.prompt.instruction, load(template=template, instruction="Add.").prompt.instruction) == (
        "Count.",
        "Add.",
    )


@pytest.mark.parametrize("answer", ['{"total":{answer}}', r"\text{so} \boxed{{answer}}"])
def test_other_braces_are_text(load, answer):
    assert load(template=f"query = '{{question}}'\nanswer = '{answer}'").prompt.template.answer == answer


def test_a_choice_template_must_show_the_choices(load):
    queries = "question,choices,answer\n" + "".join(f"Pick {n},x|y,A\n" for n in range(3))
    with pytest.raises(BenchError, match=r"query lacks \{choices}"):
        load(queries, None, template='query = "{question}"')
