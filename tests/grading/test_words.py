import pytest

from icl_bench.grading import extract_answer, extract_label

TICKETS = ("billing", "tech_support", "spam", "not spam", "positive", "very positive")
ODD_LABELS = (
    *("NA", "None", "007", "7", "C", "C++", "C#", "=SUM", "a|b", "<script>", "Café", "спам", "正面"),
    *("1", "-1", "1.5", "+", "A*", "A", "US", "us", "Sci/Tech", "correct"),
)


@pytest.mark.parametrize("speaker", ["", "A: ", "Answer: "])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("YES", "yes"),
        ("**No**, the lamp stays dark.", "no"),
        ("No it does not.", "no"),
        ("Yes, no switch was pressed.", "yes"),
        ("No one pressed it, so yes.", "yes"),
        ("Yes. Wait, actually no.", "no"),
        (r"\boxed{\text{Yes}}", "yes"),
        ("The answer is a clear no.", "no"),
        ('The answer to "Is it lit?" is no.', "no"),
        ("The answer is yes, and no one doubts it.", "yes"),
        ("The answer is yes or no.", None),
        ("Yes/No", None),
        ("The answer is not yes.", None),
        ("The answer is unknown.", None),
        ("No one knows.", None),
        ("There is no change.", None),
        ("Yesterday nothing happened.", None),
        ("The coin is still heads up.", None),
    ],
)
def test_yes_or_no(speaker, reply, expected):
    assert extract_answer(speaker + reply, "yesno") == expected


@pytest.mark.parametrize("speaker", ["", "A: ", "Answer: "])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("  New   York ", "new york"),
        ('The answer is **"Oslo"**.', "oslo"),
        ("It lies north. **The answer is Oslo.**", "oslo"),
        ("The answer is the Nile.", "nile"),
        ("The answer is St. Louis.", "st. louis"),
        ("The answer is J. R. R. Tolkien.", "j. r. r. tolkien"),
        ("The answer is Oslo. It lies on a fjord.", "oslo"),
        ("The answer is Oslo, because it is the capital.", "oslo"),
        ("The answer must be a city.\nOslo", "oslo"),
        ("Oslo\n\nIt lies on a fjord.", "oslo"),
        (r"\boxed{\text{Oslo}}", "oslo"),
        ('{"answer": "Oslo", "sure": true}', "oslo"),
        ("Oslo is the answer.", "oslo"),
        ("The answer is", None),
        ("", None),
    ],
)
def test_text(speaker, reply, expected):
    assert extract_answer(speaker + reply, "text") == expected


@pytest.mark.parametrize("speaker", ["", "A: ", "Answer: "])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        *[(x, "billing") for x in ("BILLING", "**Billing**.", '"billing"', "_billing_", "Label: billing")],
        *[(x, "tech_support") for x in ("Tech Support", "tech-support", r"tech\_support")],
        ('```json\n{"label": "billing", "why": "it is no spam"}\n```', "billing"),
        ("The answer is not spam.", "not spam"),
        ("This mail is not spam.", "not spam"),
        ("The sentiment is very positive.", "very positive"),
        ("The answer is billing, not spam.", "billing"),
        ("billing\n\nIt is unrelated to tech support.", "billing"),
        ("It mentions tech support, but the category is billing.", "billing"),
        ("This is a billing question rather than tech support.", "billing"),
        ('I would recommend the "billing" team. They also deal with spam.', "billing"),
        ("It looks like spam. I suggest tech support.", "tech_support"),
        ("I recommend billing. So, if you are locked out, tech support is best.", "billing"),
        ("I would not recommend billing.", None),
        ("I recommend billing or tech support.", None),
        ("The answer is billing or spam.", None),
        ("billing/spam", None),
        ("It could be billing or tech support.", None),
        ("The answer is not billing.", None),
        ("It isn't positive.", None),
        ("non-billing", None),
        ("It mentions billing. The answer is shipping.", None),
        ("Label: shipping\nIt mentions billing.", None),
        ("Label: billing_dispute", None),
        ("A spammer wrote it.", None),
        ("", None),
    ],
)
def test_labels(speaker, reply, expected):
    assert extract_label(speaker + reply, TICKETS) == expected


@pytest.mark.parametrize("frame", ["{}", "The answer is {}.", "Label: {}", '{{"label": "{}"}}'])
@pytest.mark.parametrize("label", ODD_LABELS)
def test_labels_of_any_spelling(frame, label):
    assert extract_label(frame.format(label), ODD_LABELS) == label


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("**c++**", "C++"),
        ("It is written in C#.", "C#"),
        ("CAFE\u0301", "Café"),
        ("Это СПАМ.", "спам"),
        ("这是正面的", "正面"),
        ("None of them fits a text like this.", None),
    ],
)
def test_odd_labels_in_other_words(reply, expected):
    assert extract_label(reply, ODD_LABELS) == expected


def test_truncated_words_count_only_when_stated_and_whole():
    assert extract_answer("The answer is no, since the", "yesno", truncated=True) == "no"
    assert extract_answer("No", "yesno", truncated=True) is None
    assert extract_answer("The answer is New", "text", truncated=True) is None
    assert extract_answer("The answer is Oslo. It", "text", truncated=True) == "oslo"
    assert extract_label("The answer is billing. It", TICKETS, truncated=True) == "billing"
    assert extract_label("It mentions billing and", TICKETS, truncated=True) is None
    assert extract_label("The answer is card", ("card", "card lost"), truncated=True) is None
