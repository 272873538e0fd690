"""Near-copies are one group, and rows that only share a template are not."""

import json
from collections import Counter
from random import Random
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.core import Row
from icl_bench.search.groups import groups_of, repeats_among

LAMP = "The lamp that I ordered came with a cracked shade"


def row(question, answer="x", **fields):
    return Row("", question, answer, **fields)


def prose(seed, words=8):
    random = Random(seed)
    return " ".join("".join(random.choices(ascii_lowercase, k=6)) for _ in range(words))


def others(count=40):
    return [row(prose(seed)) for seed in range(count)]


def alone(rows):
    return groups_of(rows) == list(range(len(rows)))


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (f"{LAMP}, order A-10442 of 3/4/2025, $19.99", f"{LAMP}, order B-77 of 12/11/2024, $5"),
        (f"Hi, {LAMP}. Thanks, Ann Lee, ann@example.com", f"Dear team,\n{LAMP}.\nRegards, Bo Diaz, bo.d@example.org"),
        (LAMP, "THE LMAP THAT I ORDERED, CAME WITH A CRAKED SHADE!!"),
        (LAMP, f"{LAMP}. I wrote last week and nobody has answered me."),
        (LAMP, LAMP.replace("lamp", "chandelier")),
        ("मेरा ऑर्डर १२३४ अभी तक नहीं पहुँचा है", "नमस्ते, मेरा ऑर्डर ९८७६ अभी तक नहीं पहुँचा है। धन्यवाद"),
        ("พัสดุหมายเลข1234ของฉันยังมาไม่ถึงเลย", "สวัสดีครับพัสดุหมายเลข987ของฉันยังมาไม่ถึงเลย"),
        ("我的订单A1234到现在还没有发货", "你好，我的订单B987到现在还没有发货。谢谢"),
        ("Мой заказ 1234 так и не пришёл", "Здравствуйте! МОЙ ЗАКАЗ 77 ТАК И НЕ ПРИШЁЛ"),
    ],
)
def test_near_copies_are_one_group_with_or_without_labels(text, copy):
    assert groups_of([row(text), *others(), row(copy)]) == [*range(41), 0]
    assert repeats_among([row(text), *others()], [row(copy, ""), row(prose("new"), "")]) == [True, False]


def test_eight_copies_whose_answers_hold_their_order_number():
    rows = [row(f"{LAMP}, A{n}00. {prose(-n, 3)}", json.dumps({"order": f"A{n}00"})) for n in range(1, 9)]
    assert groups_of(rows + others()) == [0] * 8 + list(range(8, 48))


def test_another_answer_takes_a_closer_likeness():
    loose = row(f"{LAMP}, but I like it and would take two more of them", "y")
    assert alone([row(LAMP), loose, *others()])
    assert groups_of([row(LAMP), row(f"{LAMP}!", "y"), *others()])[:2] == [0, 0]


def test_named_groups_and_equal_questions_join_transitively():
    rows = [row("7", group="a"), row("8"), row("Hi  you", "y", group="a"), row("hi YOU", "z", group="b")]
    assert groups_of([*rows, row("9", group="b"), row("10")]) == [0, 1, 0, 0, 0, 5]


def test_choices_are_part_of_the_text():
    assert alone([row("Which fits?", "A", choices={"A": prose(n, 2), "B": prose(-n, 2)}) for n in range(1, 30)])


@pytest.mark.parametrize("size", [8, 30, 300])
@pytest.mark.parametrize(
    "text",
    [
        lambda n: f"{prose('preamble', 100)}. {prose(n, 3)}?",
        lambda n: f"{prose('preamble', 100)} {prose(n, 3)}",
        lambda n: f"amount: {1000 + 37 * n}, hour: {n % 24}",
        lambda n: f"What is {n} {'+-*'[n % 3]} {n % 7}?",
        lambda n: f"{10_000 + n}",
    ],
)
def test_a_template_makes_no_copies(text, size):
    rows = [row(text(n)) for n in range(size)]
    assert alone(rows)
    assert not any(repeats_among([], rows))


def test_several_long_contexts_make_no_copies():
    assert alone([row(f"{prose(f'context {n % 6}', 300)}. {prose(n, 3)}?") for n in range(240)])


def test_copies_are_found_behind_a_long_preamble():
    questions = [LAMP, *(prose(n) for n in range(40)), f"Hello, {LAMP}"]
    assert groups_of([row(f"{prose('preamble', 7000)}.\n{text}") for text in questions]) == [*range(41), 0]


def test_a_chain_of_overlapping_texts_is_no_giant_group():
    words = prose("chain", 620).split()
    rows = [row(" ".join(words[start : start + 12])) for start in range(0, 600, 3)]
    assert max(Counter(groups_of(rows)).values()) < 25


def test_unlabelled_rows_repeat_known_rows_earlier_ones_and_their_groups():
    unlabelled = [row(LAMP, "a"), row("1", "", group="g"), row(f"Hi. {LAMP}", "b"), row("2", "", group="h")]
    assert repeats_among([row("3", group="g"), *others()], unlabelled) == [False, True, True, False]
    assert groups_of([]) == repeats_among([], []) == []


_texts = st.lists(st.sampled_from([LAMP, "Hi.", "A12", *map(prose, range(6))]) | st.text(max_size=6), max_size=3)
_rows = st.builds(row, _texts.map(" ".join), st.sampled_from("xy"), group=st.sampled_from(["", "", "", "a", "b"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(_rows, max_size=40), st.randoms())
def test_the_order_of_the_rows_decides_nothing(rows, random):
    order = random.sample(range(len(rows)), len(rows))
    firsts, shuffled = groups_of(rows), groups_of([rows[position] for position in order])
    assert firsts == [firsts.index(first) for first in firsts]
    assert shuffled == [[firsts[other] for other in order].index(firsts[position]) for position in order]


@settings(derandomize=True, deadline=None)
@given(st.lists(_rows, max_size=20), st.lists(_rows, max_size=20))
def test_repeats_depend_on_no_answer(known, unlabelled):
    blank = [row(one.question, "", group=one.group) for one in unlabelled]
    assert repeats_among(known, unlabelled) == repeats_among(known, blank)
