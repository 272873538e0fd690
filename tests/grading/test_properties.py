from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from icl_bench.core import Reply, Row
from icl_bench.grading import extract_answer, extract_label
from icl_bench.grading.choices import Choices
from icl_bench.grading.grader import Grader
from icl_bench.grading.numbers import Numbers, stated_number
from tests.simulated.tasks import make_task

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
OPTIONS = {"A": "12", "B": "red fox", "C": "", "D": "(x"}
PIECES = [
    *[
        "The answer is ",
        "answer",
        "Final answer: ",
        "\nQ: ",
        "\nA: ",
        "\\boxed{",
        "\\frac",
        "#### ",
        "<think>",
    ],
    *["</think>", "12", "0", "one", " hundred", " or ", "not ", "yes", "no", "red fox", "(B)", "\ud800", "İ"],
    *' \n.,:-/=*$(){}"^e²½\0',
]
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


def every_reading(reply, truncated=False):
    answers = [extract_answer(reply, kind, OPTIONS, truncated) for kind in ("number", "choice", "yesno", "text")]
    return [*answers, extract_label(reply, ("red fox", "no"), truncated)]


@quick
@given(replies, st.booleans())
def test_any_reply_gives_a_well_formed_answer_or_none(reply, truncated):
    number, choice, yesno, text, label = every_reading(reply, truncated)
    assert number is None or f"{Decimal(number):f}" == number
    assert choice in (None, *OPTIONS)
    assert yesno in (None, "yes", "no")
    assert text != ""
    assert label in (None, "red fox", "no")


@quick
@given(replies, st.booleans())
def test_both_wordings_grade_alike(reply, truncated):
    assert every_reading(f"A: {reply}", truncated) == every_reading(f"Answer: {reply}", truncated)


@quick
@given(st.decimals(-(10**12), 10**12, places=3), st.sampled_from(["{:f}", "{:,f}", "${:,f}", "**{:f}** kg"]))
def test_a_stated_number_is_read_back(value, form):
    assert Decimal(extract_answer(f"Take 3 of 4. The answer is {form.format(value)}.", "number")) == value


@quick
@given(st.from_regex(r" ?[0-9]{1,33}(\.[0-9]{1,33})?\.?", fullmatch=True))
def test_the_shortcut_for_numbers_agrees_with_the_general_reading(words):
    assert Numbers().stated(words) == stated_number(words)


@quick
@given(st.from_regex(r" ?\([A-F]\)\.?", fullmatch=True), st.dictionaries(st.sampled_from("ABCD"), replies))
def test_the_shortcut_for_letters_agrees_with_the_general_reading(words, options):
    assert Choices(options).stated(words) == Choices(options).stated_in_any_way(words)


@quick
@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), min_size=1).filter(str.strip))
@example("St. Louis")
@example("3.14")
@example("C++")
@example("007")
@example("Yahoo!")
@example("the")
@example("...")
@example("Stop. Look both ways first.")
def test_a_text_gold_grades_as_right(gold):
    for reply in (gold, f"The answer is {gold}."):
        query = Row("1", "?", gold)
        assert Grader(make_task("own", "text", (query,), ())).score(query, Reply(reply, "stop")).value == 1


@pytest.mark.parametrize("piece", ["9", " ", "(", "answer ", "\\boxed{", "1,", "one hundred "])
def test_long_runs_do_not_raise(piece):
    every_reading("The answer is " + piece * 5000)
