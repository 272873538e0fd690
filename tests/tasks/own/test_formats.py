"""Files as people save them give the task that a clean file gives; broken ones give a message."""

import json
import subprocess
import sys
import unicodedata
from contextlib import suppress
from datetime import datetime
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.styles import Font

from icl_bench.core import BenchError
from icl_bench.tasks import TaskFiles
from tests.simulated.tasks import own_task

ROWS = [
    ("Zoë has 3 pens, then 4 more. How many?", 7),
    ("Half of 5;\nin digits?", 2.5),
    ('What is "minus" 0.75?', -0.75),
    ("一千二百五十", 1250),
]
OBJECTS = [{"question": question, "answer": answer} for question, answer in ROWS]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
BODY = (
    '"Zoë has 3 pens, then 4 more. How many?",7\n"Half of 5;\nin digits?",2.5\n'
    '"What is ""minus"" 0.75?",-0.75\n一千二百五十,1250\n'
)
CLEAN = "question,answer\n" + BODY
SEMICOLONS = (
    'question;answer\nZoë has 3 pens, then 4 more. How many?;7\n"Half of 5;\nin digits?";2,5\n'
    '"What is ""minus"" 0.75?";-0,75\n一千二百五十;1.250\n'
)


@pytest.fixture
def load(tmp_path):
    def load(name, content, **options):
        path = tmp_path / name
        if isinstance(content, Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return own_task(TaskFiles("task", path, **options), seed=0)

    return load


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def answers(task):
    return {row.question: row.answer for row in task.demos + task.queries}


def test_clean_file(load):
    task = load("clean.csv", CLEAN)
    assert answers(task) == {question: str(answer) for question, answer in ROWS}
    assert (task.answers.kind, len(task.demos), len(task.queries)) == ("number", 2, 2)


SAVED_FORMS = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "no-break-spaces.csv": CLEAN.replace(" ", "\u00a0"),
    "aliases.csv": " Input , Expected Output\n" + BODY,
    "title.csv": "Sums, week 2; draft\n\n,\n" + CLEAN + "\n,\n",
    "joined.csv": CLEAN.replace("一千", "question,answer\n一千"),
    "empty-columns.csv": "question,answer,,\n" + BODY,
    "semicolons.csv": SEMICOLONS,
    "declared.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t").replace("5\t\n", "5;\n"),
    "lines.jsonl": LINES,
    "lines.json": LINES.replace("\n", "\r\n\r\n"),
    "key-case.jsonl": LINES.replace('"answer"', '"Answer "', 1),
    "list.json": json.dumps(OBJECTS[::-1], indent=2),
    "wrapped.json": json.dumps({"tags": ["sums"], "data": OBJECTS}),
    "plain.xlsx": workbook(Sheet=[("question", "answer"), *ROWS]),
    "cover.xlsx": workbook(
        About=[["Read me"]], Data=[["Sums"], [], (None, "Prompt", "TARGET"), *((None, *row) for row in ROWS)]
    ),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_saved_form_gives_the_clean_task(load, name):
    assert load(name, SAVED_FORMS[name]) == load("clean.csv", CLEAN)


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_another_encoding_must_be_named(load, encoding):
    with pytest.raises(BenchError, match=r"line [12]: .*--icl-encoding"):
        load("q.csv", CLEAN.encode(encoding))
    assert load("q.csv", CLEAN.encode(encoding), encoding=encoding) == load("clean.csv", CLEAN)


def test_xlsx_cells_read_as_they_are_shown(load):
    cells = {"a": 3.0, "b": True, "c": 0.1 + 0.2, "d": datetime(2024, 2, 1), "e": 7, "f": 0.07, "g": "NA"}
    book = workbook(Sheet=[("question", "answer"), *cells.items()])
    book.active["B6"].number_format = "000"
    book.active["B7"].number_format = "0%"
    book.active["C3"].font = Font(bold=True)
    shown = {"a": "3", "b": "true", "c": "0.3", "d": "2024-02-01", "e": "007", "f": "7%", "g": "NA"}
    assert answers(load("q.xlsx", book, kind="text")) == shown


def test_broken_xlsx_cells_do_not_matter_in_ignored_columns(load):
    book = workbook(Sheet=[("question", "answer", "Check"), *((*row, "=1/0") for row in ROWS)])
    assert load("q.xlsx", book).notes[-1] == "These columns are ignored: check."


def test_sheets(load, tmp_path):
    first, second = [("q", "a"), *ROWS], [("q", "a"), ("one", 1), ("two", 2), ("three", 3)]
    book = workbook(May=first, June=second)
    with pytest.raises(BenchError, match=r"'May', 'June'.*--icl-sheet"):
        load("q.xlsx", book)
    with pytest.raises(BenchError, match="no sheet 'July'"):
        load("q.xlsx", book, sheet="July")
    assert answers(load("q.xlsx", book, sheet="june")) == {"one": "1", "two": "2", "three": "3"}
    task = load("q.xlsx", workbook(Demos=second, Queries=first), demos=tmp_path / "q.xlsx")
    assert ([demo.answer for demo in task.demos], len(task.queries)) == (["1", "2", "3"], 4)


FAULTS = {
    "empty.csv": ("", "it is empty"),
    "header.csv": ("question,answer\n", "no rows follow"),
    "columns.csv": ("Frage;Antwort\nx;1\n", "row 1: .* 'Frage', 'Antwort'.*--icl-column question=HEADER"),
    "no-answer.csv": ("question,answer\n\nx,1\ny, \n", "row 4: the answer is empty"),
    "no-question.csv": ('question,answer\n"x\ny",1\n,2\n', r"row 3 \(line 4\): the question is empty"),
    "latin.csv": ("question,answer\nx,1\né,2\n".encode("cp1252"), "line 3: .*--icl-encoding"),
    "nul.csv": ("question,answer\nx\0,1\n", "line 2: a NUL"),
    "unclosed.csv": ('question,answer\nx,1\n"y,2\nz,3\n', "row 3: a double quote"),
    "closed-later.csv": ('question,answer\n"x,1\ny,2\n"z",3\n', "row 2: a double quote"),
    "ragged.csv": ("question,answer\nx,1\nWell, y,2\n", "row 3: '2' stands beyond"),
    "ragged-blank.csv": ("question,answer,note\nx,1,\nWell, y,2,\nz,3,\n", "row 3: it has 4 cells"),
    "cut.jsonl": ('{"q": "x", "a": 1}\n{"q": "y", "a": 2\n{"q": "z"}\n', "line 2: this is not valid JSON"),
    "twice.jsonl": ('{"q": "x", "a": 1, "a": 2}\n', "line 1: the answer is given twice"),
    "nan.jsonl": ('{"q": "x", "a": NaN}\n', "line 1: the answer is empty"),
    "surrogate.jsonl": ('{"q": "\\ud800", "a": 1}\n', "line 1: the question holds .* surrogate"),
    "nested.json": ('[{"q": "x", "a": 1}, {"q": ["y"], "a": 1}]', "item 2: the question is a list"),
    "scalars.json": ("[1, 2]", "item 1: this is not an object"),
    "two-lists.json": ('{"train": [{}], "test": [{}]}', "'train', 'test'"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "corrupt.xlsx": ("question,answer\n", "not a readable xlsx"),
    "old.xls": (b"\xd0\xcf\x11\xe0", r"Save it as .*\.xlsx"),
    "formula.xlsx": (workbook(S=[("q", "a"), ("x", 1), (), ("y", "=1+1")]), "row 4: the answer is a formula"),
    "error.xlsx": (workbook(S=[("q", "a"), ("x", "#REF!")]), "row 2: .* error #REF!"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_names_file_row_and_cause(load, name):
    content, message = FAULTS[name]
    with pytest.raises(BenchError, match=f"{name}.*{message}"):
        load(name, content)


@pytest.mark.parametrize(("name", "message"), [("missing.csv", "no such file"), (".", "not a file")])
def test_wrong_path(tmp_path, name, message):
    with pytest.raises(BenchError, match=message):
        own_task(TaskFiles("task", tmp_path / name), seed=0)


def test_too_many_rows(load):
    with pytest.raises(BenchError, match="over 100,000 rows"):
        load("q.csv", "q,a\n" + "x,1\n" * 101_000)


def test_too_many_bytes_also_when_unpacked(tmp_path):
    with (tmp_path / "q.csv").open("wb") as file:
        file.truncate(201 * 2**20)
    with ZipFile(tmp_path / "q.xlsx", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(201):
            archive.writestr(f"part{number}", bytes(2**20))
    for name in ("q.csv", "q.xlsx"):
        with pytest.raises(BenchError, match="over 200 MB"):
            own_task(TaskFiles("task", tmp_path / name), seed=0)


@settings(deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from([name for name, form in SAVED_FORMS.items() if isinstance(form, str)]),
    start=st.integers(0, 200),
    length=st.integers(0, 9),
    slip=st.text('",;\n\t{}[]:\\ 0.-e\0é', max_size=4),
)
def test_a_damaged_file_gives_a_task_or_a_message(load, name, start, length, slip):
    text = SAVED_FORMS[name]
    with suppress(BenchError):
        load(name, text[:start] + slip + text[start + length :])


def test_importing_the_reader_loads_no_slow_library():
    slow = {"pandas", "numpy", "openpyxl", "jinja2", "pooch"}
    code = f"import sys, icl_bench.tasks; sys.exit(bool({slow} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
