"""Kinds, canonical answers, choices and rationales."""

import json

import pytest

from icl_bench.core import BenchError
from icl_bench.tasks import TaskFiles
from tests.simulated.tasks import own_task

COLOURS = {"A": "red", "B": "dark green", "C": "blue"}


@pytest.fixture
def load(tmp_path):
    """Loads rows as the demos, whose order is kept, beside one query that is like the first."""

    def load(rows, **options):
        rows = [{"question": f"Question {number}", **row} for number, row in enumerate(rows)]
        (tmp_path / "d.jsonl").write_text("\n".join(map(json.dumps, rows)))
        (tmp_path / "q.json").write_text(json.dumps([{**rows[0], "question": "Another"}]))
        return own_task(TaskFiles("task", tmp_path / "q.json", tmp_path / "d.jsonl", **options), seed=0)

    return load


def rows(answers, **shared):
    return [{"answer": answer, **shared} for answer in answers]


@pytest.mark.parametrize(
    ("written", "kind", "canonical"),
    [
        (["+5", "1,250", "−0.750", "$3.00", "1e3"], "number", ["5", "1250", "-0.75", "3", "1000"]),
        (["2,5", "1.250", "1 000,25 €", "40%", "-0"], "number", ["2.5", "1250", "1000.25", "40", "0"]),
        ([1.234, 3.0, 0.1 + 0.2, 10**20], "number", ["1.234", "3", "0.3", "100000000000000000000"]),
        (["Yes", "no.", True, "FALSE"], "yesno", ["yes", "no", "yes", "no"]),
        (["NA", "None", "007"] * 2, "label", ["NA", "None", "007"] * 2),
        (["007", "7"] * 2, "label", ["007", "7"] * 2),
        ([0, 1], "label", ["0", "1"]),
        (["No spam", "no  SPAM", "No spam.", "ham"], "label", ["No spam", "No spam", "No spam", "ham"]),
        (["Paris", "1984", "=A1|<script>"], "text", ["Paris", "1984", "=A1|<script>"]),
    ],
)
def test_kind_is_inferred(load, written, kind, canonical):
    task = load(rows(written))
    assert (task.answers.kind, [demo.answer for demo in task.demos]) == (kind, canonical)
    assert task.answers.labels == (tuple(sorted(set(canonical))) if kind == "label" else ())
    assert task.notes[0].startswith(f"The answer kind is {kind}, as inferred")


@pytest.mark.parametrize(
    ("written", "options", "canonical"),
    [
        (["3", "1,234"], {"decimal": ","}, ["3", "1.234"]),
        (["3", "1,234"], {"decimal": "."}, ["3", "1234"]),
        (["007", "8"], {"kind": "number"}, ["7", "8"]),
        ([1, 0], {"kind": "yesno"}, ["yes", "no"]),
        (["1.10", "1.1"], {"kind": "label"}, ["1.10", "1.1"]),
    ],
)
def test_settings_settle_answers(load, written, options, canonical):
    assert [demo.answer for demo in load(rows(written), **options).demos] == canonical


@pytest.mark.parametrize(
    ("written", "options", "message"),
    [
        (["3", "1.234"], {}, "line 2: the answer '1.234' .*--icl-decimal"),
        (["0.5", "0,5", "1,234"], {}, "line 3: .*--icl-decimal"),
        (["3", "4", "5", "six", "7"], {}, "line 4: the answer 'six' is not a number.*--icl-kind"),
        (["yes", "maybe"], {"kind": "yesno"}, "line 2: .* not yes or no"),
        (["A", "B"], {"kind": "choice"}, "it has no choices"),
        (["A", "B"], {"kind": "class"}, "Choose from: number"),
        (["1", "2"], {"decimal": "comma"}, "--icl-decimal"),
    ],
)
def test_doubtful_answers(load, written, options, message):
    with pytest.raises(BenchError, match=message):
        load(rows(written), **options)


@pytest.mark.parametrize(
    "columns",
    [
        {"choices": ["red", "dark green", "blue"]},
        {"choices": {"b": "dark green", "a": "red", "c": "blue"}},
        {"choices": {"label": ["A", "B", "C"], "text": ["red", "dark green", "blue"]}},
        {"choices": [{"label": letter, "text": text} for letter, text in COLOURS.items()]},
        {"options": ["A)red", "B)dark green", "C)blue"]},
        {"choices": '["red", "dark green", "blue"]'},
        {"choices": "['red', 'dark green', 'blue']"},
        {"choices": "red | dark green | blue"},
        {"choices": "red, dark green, blue"},
        {"choices": "(A) red (B) dark green (C) blue"},
        {"choices": "a) red, b) dark green, c) blue"},
        {"choices": "A. red\nB. dark green\nC. blue"},
        {"A": "red", "B": "dark green", "C": "blue", "D": ""},
        {"Option 1": "red", "Option 2": "dark green", "Option 3": "blue"},
    ],
)
def test_forms_of_choices(load, columns):
    task = load(rows(["A", "C"], **columns))
    assert (task.answers.kind, task.queries[0].choices) == ("choice", COLOURS)


def test_choices_in_named_columns(load):
    task = load(rows(["A", "B"], x="red", y="dark green", z="blue"), columns={"choices": "x, y, z"})
    assert task.queries[0].choices == COLOURS


@pytest.mark.parametrize(
    ("choices", "written", "letters"),
    [
        (COLOURS, ["b", "(C)", "A) red", "Dark Green"], "BCAB"),
        (COLOURS, [0, 2], "AC"),
        (COLOURS, [1, 3], "AC"),
        (["3", "1", "2"], [1, 3], "BA"),
        (["B", "O", "A"], ["A", "O"], "CB"),
        (["B", "O", "A"], ["A", "C"], "AC"),
    ],
)
def test_gold_as_letter_text_or_index(load, choices, written, letters):
    assert "".join(demo.answer for demo in load(rows(written, choices=choices)).demos) == letters


@pytest.mark.parametrize(
    ("choices", "written", "message"),
    [
        (COLOURS, [1, 2], "could mean choice A or B"),
        (["B", "A"], ["A", "B"], "could mean choice A or B"),
        (COLOURS, ["A", "D"], "line 2: the answer 'D' does not name"),
        (["x", "x", "y"], ["y", "x"], "line 2: the answer 'x' does not name"),
        ("red green", ["A", "B"], "2 to 26 choices"),
        ("red||blue", ["A", "C"], "choice B is empty"),
        ('["red", "blue]', ["A", "B"], "not valid JSON"),
        ({"x": "red", "y": "blue"}, ["x", "y"], "not labelled A, B, C"),
    ],
)
def test_doubtful_choices(load, choices, written, message):
    with pytest.raises(BenchError, match=message):
        load(rows(written, choices=choices))


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("3 + 4 = 7. The answer is 7.", "3 + 4 = 7."),
        ("3 + 4 = 7. Therefore, the answer is 7 pens.", "3 + 4 = 7."),
        ("3 + 4 = 7, so the answer is 7.", "3 + 4 = 7."),
        ("3 + 4 = 7 and so the answer is 7", "3 + 4 = 7"),
        ("3 + 4 = 7\n#### 7", "3 + 4 = 7"),
        ("3 + 4 = 7.\nThe answer is 7.\n#### 7", "3 + 4 = 7."),
        ("The answer is a sum. 3 + 4 = 7. The answer is 7.", "The answer is a sum. 3 + 4 = 7."),
        ("The answer is found by adding 3 and 4.", "The answer is found by adding 3 and 4."),
        ("The answer is 7.", ""),
    ],
)
def test_closing_sentence_is_dropped(load, written, kept):
    assert load(rows([7, 7], rationale=written)).demos[0].rationale == kept


def test_working_inside_the_answer_is_the_rationale(load):
    demo = load(rows(["3 + 4 = 7\n#### 7", "2 + 3 = 5\n#### 5"])).demos[0]
    assert (demo.answer, demo.rationale) == ("7", "3 + 4 = 7")
