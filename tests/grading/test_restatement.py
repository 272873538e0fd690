import pytest

from icl_bench.grading.extraction import extract_yesno

LAMP = 'A lamp is on. Ada presses its switch twice. Is the lamp still on? Here "on" means lit.'


@pytest.mark.parametrize(
    ("question", "reply", "answer"),
    [
        (LAMP, "A: A lamp is still on.", "yes"),
        (LAMP, "Ada presses it twice. Since that is even, the lamp is still on.", "yes"),
        (LAMP, "Two presses cancel so the lamp is **still on**!", "yes"),
        (LAMP, "The lamp is not still on.", "no"),
        (LAMP, "The lamp isn’t still on.", "no"),
        (LAMP, "Therefore, the lamp is no longer on.", "no"),
        (LAMP, "The lamp is still on. The answer is no.", "no"),
        (LAMP, "The lamp is off.", None),
        (LAMP, "The lamp is on.", None),
        (LAMP, "The lamp is still on. Then Ada presses it again.", None),
        (LAMP, "If she presses it twice, the lamp is still on.", None),
        (LAMP, "It is false that the lamp is still on.", None),
        (LAMP, "The lamp is still on?", None),
        (LAMP, "Is the lamp still on", None),
        (LAMP, "", None),
        ("Does it glow now?", "It glows now.", "yes"),
        ("Does it glow now?", "It doesn't glow now.", "no"),
        ("Does it glow now?", "It glowed before.", None),
        ("Can owls swim?", "Owls can't swim.", "no"),
        ("Is 3 > -2?", "3 is > -2.", "yes"),
        ("Is 3 > 2?", "3 is < 2.", None),
        ("Is it not lit?", "It is not lit.", None),
        ("Is it lit? Is it warm?", "It is warm.", None),
        ("Why is it lit?", "It is lit.", None),
        ("?", "It is lit.", None),
    ],
)
def test_a_reply_may_answer_by_restating_the_question(question, reply, answer):
    assert extract_yesno(reply, question) == answer


def test_a_restatement_that_is_cut_off_answers_nothing():
    assert extract_yesno("After two presses, the lamp is still on.", LAMP, truncated=True) is None
