"""The pool, what a recording remembers of a draw, and unlabelled rows."""

import csv
from collections import Counter

import pytest

from icl_bench.core import BenchError
from icl_bench.prompts import Prompter
from icl_bench.tasks import ask_for_labels

DEMOS = "text,label\nFirst,red\nSecond,green\n"


def notes(numbers):
    return "text,label\n" + "".join(f"Note {n},{['red', 'green', 'red', 'blue'][n % 4]}\n" for n in numbers)


def questions(rows):
    return [row.question for row in rows]


@pytest.mark.parametrize(("rows", "demos", "pool"), [(400, 32, 68), (60, 15, 0), (5, 2, 0)])
def test_a_quarter_of_a_lone_file_is_set_aside(read, rows, demos, pool):
    task = read(notes(range(rows)), search=True)
    assert (len(task.demos), len(task.pool), len(task.queries)) == (demos, pool, rows - demos - pool)
    assert len(set(questions(task.demos + task.pool + task.queries))) == rows
    assert task == read(notes(reversed(range(rows))), search=True)


def test_demos_drawn_from_a_pool_cover_the_labels(read):
    task = read(notes(range(8)), pool=notes(range(8, 108)), search=True, demo_count=6)
    assert Counter(demo.answer for demo in task.demos) == {"red": 2, "green": 2, "blue": 2}
    assert (len(task.pool), len(task.queries)) == (94, 8)


def test_no_pool_row_is_a_query_or_stands_twice(read):
    task = read(notes(range(8)), demos=DEMOS, pool=notes([7, 8, 9, 9, 9]) + "FIRST,red\n", search=True)
    assert (sorted(questions(task.pool)), len(task.queries)) == (["Note 8", "Note 9"], 8)
    assert "Pool rows that repeat another's question are left out: 2 of 6." in task.notes
    assert "Pool rows that are also queries are left out of the pool: 1 of 6." in task.notes
    with pytest.raises(BenchError, match="each of its rows is also a query"):
        read(notes(range(8)), pool=notes(range(4)), search=True)


def test_trials_number_the_pool_after_the_demos(read):
    task = read(notes(range(8)), demos=DEMOS, pool=notes([9]), search=True)
    prompt = Prompter(task, "standard", "chat").prompt(task.queries[0], [3, 1])
    assert [message["content"] for message in prompt[:4:2]] == ["Q: Note 9", "Q: First"]


@pytest.mark.parametrize("search", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_new_rows_become_queries_and_redraw_nothing(read, seed, search):
    before = read(notes(range(200)), seed, search=search)
    after = read(notes(range(400)), seed, search=search, drawn=before.drawn)
    assert (after.demos, after.pool, after.drawn) == (before.demos, before.pool, before.drawn)
    assert len(after.queries) == len(before.queries) + 200
    assert read(notes(range(400)), seed, search=search).demos != before.demos


def test_a_deleted_demo_is_replaced_and_the_others_stay(read):
    before = read(notes(range(40)))
    gone = before.demos[2].question
    after = read(notes(n for n in range(40) if f"Note {n}" != gone), drawn=before.drawn)
    assert (after.demos[:7], len(after.demos)) == (before.demos[:2] + before.demos[3:], 8)


@pytest.fixture
def log(read, tmp_path):
    """A task with unlabelled rows, and the file in which they are labelled."""

    class Log:
        path = tmp_path / "unlabelled.to-label.csv"

        def task(self):
            inputs = 'text\n=1+1\n"Zoë; two\nlines"\nplain\nplain\nNote 1\n'
            return read(notes(range(8)), demos=DEMOS, unlabelled=inputs, search=True)

        def ask(self, *texts):
            task = self.task()
            ids = [row.id for row in task.unlabelled if row.question in texts]
            return ask_for_labels(task, tmp_path / "unlabelled.csv", ids)

        def rows(self, separator=","):
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                return list(csv.DictReader(file, delimiter=separator))

        def labels(self):
            return {row.question: row.answer for row in self.task().unlabelled}

    return Log()


def test_rows_to_label_are_written_once_and_are_no_formulas(log):
    assert (log.ask(), log.path.exists()) == (0, False)
    assert (log.ask("=1+1", "Zoë; two\nlines"), log.ask("=1+1")) == (2, 0)
    assert {row["question"]: row["answer"] for row in log.rows()} == {"'=1+1": "", "Zoë; two\nlines": ""}
    assert log.labels() == {"=1+1": "", "Zoë; two\nlines": "", "plain": ""}


def test_labels_are_read_back_from_a_spreadsheet_and_never_lost(log):
    log.ask("=1+1")
    saved = f"Answer;my note;ID;question\r\n RED. ;sure;{log.rows()[0]['id']};2\r\ngreen;;u-gone;old"
    log.path.write_bytes(saved.encode())

    assert log.ask("=1+1", "Zoë; two\nlines") == 1

    assert log.path.read_bytes().startswith(saved.encode())
    assert [row["question"] for row in log.rows(";")] == ["2", "old", "Zoë; two\nlines"]
    assert log.labels() == {"=1+1": "red", "Zoë; two\nlines": "", "plain": ""}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("id,answer\n{id},rde\n", "row 2: the label 'rde' is not one of the task's: blue, green, red"),
        ("id,answer\n{id},red\n{id},blue\n", "row 3: an earlier row gives .* another answer"),
        ("id,answer\n,red\n", "row 2: this row has a label but no id"),
        ("id,label\n{id},red\n", "needs the columns id and answer"),
    ],
)
def test_doubtful_labels(log, saved, message):
    log.ask("plain")
    log.path.write_text(saved.format(id=log.rows()[0]["id"]))
    with pytest.raises(BenchError, match=message):
        log.task()
