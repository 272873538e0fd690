"""How a search's demos stand in its CSV file."""

from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.core import Outcome, Reply, Score, Trial
from icl_bench.experiments.experiment import SEARCH, Arm
from icl_bench.store import format_1
from icl_bench.store.outcomes import columns_for, read_outcomes, write_rows

COLUMNS = columns_for(format_1.GRADING)


def row_of(arm, demos):
    return write_rows(arm, [Outcome(Trial("q", demos), Reply("", "stop"), Score(1, "a", "right"))], COLUMNS)


def test_a_search_writes_ranges_and_a_study_every_number():
    demos = (1, 2, 3, 4, 9, 8, 7, 11, 12)
    assert row_of(SEARCH, demos).split(",")[3] == "1..4 9 8 7 11 12"
    assert row_of(Arm("all_demos"), demos).split(",")[3] == "1 2 3 4 9 8 7 11 12"


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(1, 6)).map(tuple))
def test_the_demos_are_read_back_in_their_order(demos):
    (outcome,) = read_outcomes(row_of(SEARCH, demos), COLUMNS)
    assert outcome.trial.demos == demos
