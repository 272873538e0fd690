"""Unlabelled rows, and the file in which they are labelled."""

import csv

import pytest

from icl_bench.core import BenchError
from icl_bench.tasks import ask_for_labels

DEMOS = "text,label\nFirst,red\nSecond,green\n"


def notes(numbers):
    return "text,label\n" + "".join(f"Note {n},{['red', 'green', 'red', 'blue'][n % 4]}\n" for n in numbers)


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
