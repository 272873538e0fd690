"""The column that says which rows belong together."""

import pytest

from icl_bench.core import BenchError
from icl_bench.store.results import task_digest

DEMOS = "question,answer\nd1,x\nd2,y\n"
NAMED = {"group": "customer"}


def csv(header, *cells):
    return f"question,answer,{header}\n" + "".join(f"q{n},{'xy'[n % 2]},{cell}\n" for n, cell in enumerate(cells))


def groups(rows):
    return [row.group for row in rows]


def test_case_spacing_and_floats_do_not_tell_groups_apart(read):
    queries = csv("Customer", "Acme Ltd", " ACME  ltd", "17", "17.0", "17.05", "170", "")
    task = read(queries, demos=DEMOS, columns=NAMED)
    in_order = sorted(task.queries, key=lambda row: row.question)
    assert groups(in_order) == ["acmeltd", "acmeltd", "17", "17", "17.05", "170", ""]
    assert groups(task.demos) == ["", ""]
    assert task.sources[0].endswith("answer = 'answer'; group = 'Customer'.")
    assert not any("ignored" in note for note in task.notes)


def test_a_column_called_group_is_unused_until_it_is_named(read):
    task = read(csv("group", "a", "b"), demos=DEMOS)
    assert groups(task.queries) == ["", ""]
    assert task.sources[0].endswith("unused: 'group'.")


def test_every_file_gives_its_groups(read):
    task = read(
        csv("customer", "a", "b"),
        demos="question,answer,customer\nd1,x,c\nd2,y,a\n",
        pool=[{"question": "p1", "answer": "x", "customer": 17.0}],
        unlabelled="question,customer\nu1,B\n",
        columns=NAMED,
        search=True,
    )
    assert [groups(rows) for rows in (task.demos, task.pool, task.unlabelled)] == [["c", "a"], ["17"], ["b"]]


def test_a_group_that_no_file_has_is_refused(read):
    with pytest.raises(BenchError, match="group=customer names no column"):
        read(csv("client", "a", "b"), demos=DEMOS, columns=NAMED)


def test_the_id_may_be_the_group(read):
    task = read(csv("uid", "A", "B"), demos=DEMOS, columns={"group": "uid"})
    assert [(row.id, row.group) for row in task.queries] == [("A", "a"), ("B", "b")]


def test_an_input_may_be_the_group(read):
    template = 'query = "{customer}: {question}"'
    task = read(csv("customer", *"ABCD"), template=template, demo_count=2, columns=NAMED)
    shown = {row.columns["customer"]: row.group for row in task.queries + task.demos}
    assert shown == {"A": "a", "B": "b", "C": "c", "D": "d"}


@pytest.mark.parametrize("header", ["document", "customer"])
def test_a_group_is_no_likely_mistake_and_changes_no_digest(read, header):
    queries = csv(header, "a", "b")
    grouped, plain = (read(queries, demos=DEMOS, columns={role: header}) for role in ("group", "ignore"))
    assert task_digest(grouped) == task_digest(plain)
    assert [row.id for row in grouped.queries + grouped.demos] == [row.id for row in plain.queries + plain.demos]
