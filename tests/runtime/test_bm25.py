"""BM25 against scores that are worked out by hand, with k1 = 1.5 and b = 0.75."""

from math import log

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl_bench.runtime import Bm25, words

TEXTS = st.lists(st.sampled_from("aaaaaaaabbbbccdefghijk"), max_size=8).map(" ".join)  # with common words and rare ones


def index(*texts):
    return Bm25(map(words, texts))


def weights(bm25):
    return {word: dict(zip(*held, strict=True)) for word, held in bm25.weights.items()}


def test_a_word_weighs_its_rarity_times_its_damped_count():
    # The mean length is 2, so texts of 1, 2 and 3 words are damped by 1.5 * (0.25 + 0.75 * length / 2).
    short, usual, long = 0.9375, 1.5, 2.0625
    in_one, in_two = log(1 + 2.5 / 1.5), log(1 + 1.5 / 2.5)

    assert weights(index("red", "Red fox", "fox, fox, den")) == {
        "red": pytest.approx({0: in_two / (1 + short), 1: in_two / (1 + usual)}),
        "fox": pytest.approx({1: in_two / (1 + usual), 2: in_two * 2 / (2 + long)}),
        "den": pytest.approx({2: in_one / (1 + long)}),
    }


@pytest.mark.parametrize(
    ("question", "nearest"),
    [
        ("red", [0, 1, 2]),  # 0.243, 0.188 and 0
        ("fox", [2, 1, 0]),  # 0, 0.188 and 0.231
        ("RED fox?", [1, 0, 2]),  # 0.243, 0.376 and 0.231
        ("red den", [2, 0, 1]),  # 0.243, 0.188 and 0.320
        ("red red red den", [2, 0, 1]),  # the same, since a word of the question counts once
    ],
)
def test_the_best_match_comes_first(question, nearest):
    bm25 = index("red", "Red fox", "fox, fox, den")

    assert [bm25.nearest(question, k) for k in range(5)] == [nearest[:k] for k in range(5)]


def test_among_equals_the_earlier_wins():
    bm25 = index("owl", "red fox", "fox red", "elk", "red fox")

    assert bm25.nearest("fox", 2) == [1, 2]
    assert bm25.nearest("fox", 5) == [1, 2, 4, 0, 3]


@settings(derandomize=True, deadline=None)
@given(st.lists(TEXTS, max_size=40), TEXTS, st.integers(1, 6))
def test_skipping_common_words_gives_what_adding_them_all_gives(texts, question, k):
    bm25 = index(*texts)
    added = [weights(bm25).get(word, {}) for word in set(question.split())]
    scores = [round(sum(word.get(text, 0) for word in added), 5) for text in range(len(texts))]

    assert bm25.nearest(question, k) == sorted(range(len(texts)), key=lambda text: -scores[text])[:k]


def test_a_text_with_no_words_counts_in_the_size_and_the_mean_length_and_matches_nothing():
    bm25 = index("?!", "fox")  # the mean length is 0.5, so one word is damped by 1.5 * (0.25 + 0.75 * 2)

    assert weights(bm25) == {"fox": pytest.approx({1: log(1 + 1.5 / 1.5) / (1 + 2.625)})}
    assert bm25.nearest("fox ?!", 2) == [1, 0]


@pytest.mark.parametrize("question", ["", "?!", "unknown"])
def test_where_nothing_matches_the_first_texts_are_taken(question):
    assert index("red", "fox", "den").nearest(question, 2) == [0, 1]
    assert index("", "...", " ").nearest(question, 2) == [0, 1]
    assert index().nearest(question, 2) == []


def test_words_are_folded_and_each_chinese_or_japanese_character_is_one():
    assert words("Straße, ÉTÉ_2 東京へgo") == ["strasse", "été_2", "東", "京", "へ", "go"]
