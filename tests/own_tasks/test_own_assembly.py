"""Columns, ids, demos, notes and templates."""

from hashlib import sha256

import pytest

from icl_bench.core import BenchError, Row, Template
from icl_bench.tasks import TaskFiles
from icl_bench.tasks.pools import new_demo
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


def sums(numbers, explained=()):
    rows = (f"{n} + 2?,{n + 2},{'Count on.' * (n in explained)}\n" for n in numbers)
    return "question,answer,rationale\n" + "".join(rows)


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


def test_one_question_with_other_choices_is_not_a_demo(load):
    demos = "question,choices,answer\nOdd one?,a|e|k,k\nOdd one?,x|y|o,o\n"
    task = load("id,question,choices,answer\n1,Odd one?,k|a|e,k\n2,Odd one?,u|i|z,z\n", demos)
    assert [query.id for query in task.queries] == ["2"]


@pytest.mark.parametrize(("rows", "count", "demos"), [(30, None, 8), (9, None, 4), (3, None, 2), (30, 20, 20)])
def test_drawn_demos_leave_the_queries(load, rows, count, demos):
    task = load(sums(range(rows)), None, demo_count=count)
    assert (len(task.demos), len(task.queries)) == (demos, rows - demos)
    assert len({row.question for row in task.demos + task.queries}) == rows


def test_drawn_demos_depend_on_the_seed_and_not_on_row_order(load):
    task = load(sums(range(30)), None)
    assert task == load(sums(reversed(range(30))), None)
    assert task.demos != load(sums(range(30)), None, seed=1).demos


def test_drawn_demos_are_distinct_and_their_repeats_left_out(load):
    task = load(sums([1, 2, 3, 4] * 3), None)
    assert (len({demo.question for demo in task.demos}), len(task.queries)) == (2, 6)


@pytest.mark.parametrize("seed", range(5))
def test_drawn_demos_cover_the_classes(load, seed):
    labels = ["ham"] * 40 + ["spam"] * 3 + ["scam"] * 3
    queries = "text,label\n" + "".join(f"Mail {n},{label}\n" for n, label in enumerate(labels))
    task = load(queries, None, seed=seed, demo_count=6)
    assert sorted(demo.answer for demo in task.demos) == ["ham", "ham", "scam", "scam", "spam", "spam"]


def test_drawn_demos_prefer_rationales(load):
    task = load(sums(range(30), explained=[3, 5, 7]), None)
    assert ({demo.answer for demo in task.demos}, task.strategies) == ({"5", "7", "9"}, ("standard", "cot"))
    assert load(sums(range(3), explained=[1]), None).strategies == ("standard",)
    assert load(sums(range(9), explained=[1, 2]), None, columns={"rationale": ""}).strategies == ("standard",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": "input,label,output\nx,4,4\n"}, "'label', 'output' could each be the answer"),
        ({"queries": "question,answer,Answer\nx,4,4\n"}, "'answer', 'Answer' could each be the answer"),
        ({"columns": {"answer": "gold"}}, "answer=gold names no column"),
        ({"columns": {"gold": "answer"}}, "role 'gold'"),
        ({"queries": "id,q,a\n1,x,4\n2,y,5\n1,z,6\n"}, "q.csv, row 4: the id '1' is also that of row 2"),
        ({"queries": "id,q,a\n1,x,4\n,y,5\n"}, "row 3: the id is empty"),
        ({"queries": DEMOS}, "no queries are left"),
        ({"demos": None}, "no queries are left"),
        ({"demos": "q,a\nOne?,1\n"}, "d.csv: it has 1 demo, .* at least 2"),
        ({"demos": sums(range(257))}, "the limit is 256"),
        ({"demos": sums(range(3), explained=[0, 2])}, "d.csv, row 3: this demo has no rationale"),
        (
            {"queries": sums(range(9), [0, 1]), "demos": None, "demo_count": 3},
            "row 4: the rationale is empty",
        ),
        ({"demo_count": 4}, "it has 3 demos, but --icl-demo-count is 4"),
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
