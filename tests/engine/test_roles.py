"""Which rows become demos, the pool and the queries, and what a recording remembers of a draw."""

from collections import Counter
from functools import partial

import pytest

from icl_bench.core import BenchError
from icl_bench.tasks import TaskFiles
from icl_bench.tasks.own.assembly import load_own_task
from tests.simulated.tasks import prompt_of, task_of_contents

THREE_DEMOS = "question,answer\nOne?,1\nTwo?,2\nThree?,3\n"
DEMOS = "text,label\nFirst,red\nSecond,green\n"


def notes(numbers):
    return "text,label\n" + "".join(f"Note {n},{['red', 'green', 'red', 'blue'][n % 4]}\n" for n in numbers)


@pytest.fixture
def read(tmp_path):
    return partial(task_of_contents, tmp_path)


def sums(numbers, explained=()):
    rows = (f"{n} + 2?,{n + 2},{'Count on.' * (n in explained)}\n" for n in numbers)
    return "question,answer,rationale\n" + "".join(rows)


def test_reading_alone_gives_no_row_a_role(tmp_path):
    (tmp_path / "rows.csv").write_text(sums(range(30)))
    own = load_own_task(TaskFiles("task", tmp_path / "rows.csv"))
    assert (len(own.queries), own.demos, own.pool) == (30, [], [])


def test_one_question_with_other_choices_is_not_a_demo(read):
    demos = "question,choices,answer\nOdd one?,a|e|k,k\nOdd one?,x|y|o,o\n"
    task = read("id,question,choices,answer\n1,Odd one?,k|a|e,k\n2,Odd one?,u|i|z,z\n", demos=demos)
    assert [query.id for query in task.queries] == ["2"]


@pytest.mark.parametrize(("rows", "count", "demos"), [(30, None, 8), (9, None, 4), (3, None, 2), (30, 20, 20)])
def test_drawn_demos_leave_the_queries(read, rows, count, demos):
    task = read(sums(range(rows)), demo_count=count)
    assert (len(task.demos), len(task.queries)) == (demos, rows - demos)
    assert len({row.question for row in task.demos + task.queries}) == rows


def test_drawn_demos_depend_on_the_seed_and_not_on_row_order(read):
    task = read(sums(range(30)))
    assert task == read(sums(reversed(range(30))))
    assert task.demos != read(sums(range(30)), seed=1).demos


def test_drawn_demos_are_distinct_and_their_repeats_left_out(read):
    task = read(sums([1, 2, 3, 4] * 3))
    assert (len({demo.question for demo in task.demos}), len(task.queries)) == (2, 6)


@pytest.mark.parametrize("seed", range(5))
def test_drawn_demos_cover_the_classes(read, seed):
    labels = ["ham"] * 40 + ["spam"] * 3 + ["scam"] * 3
    queries = "text,label\n" + "".join(f"Mail {n},{label}\n" for n, label in enumerate(labels))
    task = read(queries, seed=seed, demo_count=6)
    assert sorted(demo.answer for demo in task.demos) == ["ham", "ham", "scam", "scam", "spam", "spam"]


def test_drawn_demos_prefer_rationales(read):
    task = read(sums(range(30), explained=[3, 5, 7]))
    assert ({demo.answer for demo in task.demos}, task.strategies) == ({"5", "7", "9"}, ("standard", "cot"))
    assert read(sums(range(3), explained=[1])).strategies == ("standard",)
    assert read(sums(range(9), explained=[1, 2]), columns={"rationale": ""}).strategies == ("standard",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": THREE_DEMOS}, "no queries are left"),
        ({"demos": None}, "no queries are left"),
        ({"demos": "q,a\nOne?,1\n"}, "demos.csv: it has 1 demo, .* at least 2"),
        ({"demos": sums(range(257))}, "the limit is 256"),
        ({"demos": sums(range(3), explained=[0, 2])}, "demos.csv, row 3: this demo has no rationale"),
        (
            {"queries": sums(range(9), [0, 1]), "demos": None, "demo_count": 3},
            "row 4: the rationale is empty",
        ),
        ({"demo_count": 4}, "it has 3 demos, but --icl-demo-count is 4"),
    ],
)
def test_faults(read, options, message):
    options = {"queries": "question,answer\nFour?,4\nFive?,5\n", "demos": THREE_DEMOS} | options
    with pytest.raises(BenchError, match=message):
        read(**{name: value for name, value in options.items() if value is not None})


def questions(rows):
    return [row.question for row in rows]


@pytest.mark.parametrize(("rows", "demos"), [(400, 32), (60, 15), (5, 2)])
def test_a_quarter_of_a_lone_file_stands_in_for_demos_and_is_still_asked(read, rows, demos):
    task = read(notes(range(rows)), search=True)
    assert (len(task.demos), len(task.pool), len(task.queries)) == (demos, 0, rows)
    assert set(questions(task.demos)) < set(questions(task.queries))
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
    prompt = prompt_of(task, task.queries[0], [3, 1])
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


def test_the_study_reads_no_pool_and_says_so(read):
    task = read(notes(range(8)), demos=DEMOS, pool=notes([9]), unlabelled="text\nnew\n")
    assert (task.pool, task.unlabelled) == ((), ())
    assert task.notes[-1] == "Only the search reads --icl-pool and --icl-unlabelled."
