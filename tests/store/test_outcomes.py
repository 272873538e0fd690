"""Outcomes as rows of CSV."""

from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.core import Outcome, Reply, Score, Trial
from icl_bench.store.outcomes import HEADER, LONGEST_ANSWER, SEARCH, Arm, read_rows, rows_by_arm, write_rows

seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)
# Much of it is what CSV or a spreadsheet gives a meaning to.
printable = st.text(st.sampled_from("\"',=+-@ .1") | st.characters().filter(str.isprintable), max_size=8)
counts, positive_counts = st.none() | st.integers(0, 10**7), st.none() | st.integers(1, 10**7)
statuses = st.sampled_from(["right", "wrong", "unreadable", "truncated", "overflow"])
demos = st.lists(st.integers(1, 6)).map(tuple)
outcomes = st.builds(
    Outcome,
    st.builds(Trial, printable, demos, st.booleans(), st.integers(0, 99), printable),
    st.builds(
        Reply,
        st.just(""),
        printable,
        positive_counts,
        counts,
        counts,
        *[positive_counts] * 2,
        *[st.just("")] * 2,
        st.none(),
    ),
    st.builds(Score, st.integers(0, 10**6).map(lambda n: n / 10**6), st.none() | printable.filter(bool), statuses),
)
arms = st.builds(Arm, st.sampled_from(["search", "matrix", "random_k"]), st.none() | st.integers(0, 3))


def answering(answer):
    return Outcome(Trial("q", (1,)), Reply("The whole reply.", "stop"), Score(1, answer, "right"))


def test_a_row_has_every_column_and_names_every_demo():
    trial = Trial("q", (1, 2, 3, 4, 9, 8, 7), retest=True, draw=2, variant="terse")
    outcome = Outcome(trial, Reply("Text.", "stop", 30, 20, 9, 5, 4), Score(2 / 3, "=1,2", "right"))

    assert HEADER + write_rows(SEARCH, [outcome]) + write_rows(Arm("random_k", 1), [answering("a")]) == (
        "experiment,k,query,demos,retest,draw,outcome,answer,finish,prompt_tokens,cached_tokens,completion_tokens,"
        "score,reasoning_tokens,cache_write_tokens,variant\n"
        'search,,q,1 2 3 4 9 8 7,1,2,right,"\'=1,2",stop,30,20,9,0.666667,5,4,terse\n'
        "random_k,1,q,1,0,0,right,a,stop,,,,1,,,\n"
    )


@seeded
@given(st.dictionaries(arms, st.lists(outcomes, min_size=1, max_size=3), max_size=3))
def test_outcomes_survive_being_written_and_read(by_arm):
    table = HEADER + "".join(write_rows(arm, each) for arm, each in by_arm.items())

    assert {arm: list(read_rows(rows)) for arm, rows in rows_by_arm(table).items()} == by_arm


@seeded
@given(st.text(st.sampled_from("\n\r\x0b\x85\u2028\0\"',=") | st.characters(), min_size=1))
def test_any_answer_stays_on_one_line_and_loses_only_what_cannot_be_printed(answer):
    (read,) = read_rows(write_rows(SEARCH, [answering(answer)]))

    assert read.answer == "".join(char if char.isprintable() else " " for char in answer[:LONGEST_ANSWER])


def test_the_reply_and_the_end_of_a_long_answer_are_left_to_the_cassette():
    (read,) = read_rows(write_rows(SEARCH, [answering("x" * 201)]))

    assert (read.reply.text, read.answer) == ("", "x" * 200)
