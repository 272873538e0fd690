import pytest

from icl_bench.grading import extract_answer

WRITTEN = [
    *[("125", "125"), ("-5", "-5"), ("−5", "-5"), ("–5", "-5"), ("-$8", "-8"), ("$-8", "-8"), ("+4", "4")],
    *[("0", "0"), ("-0.0", "0"), ("007", "7"), ("100", "100"), ("2.500", "2.5"), (".5", "0.5")],
    *[("-.25", "-0.25"), ("4,096", "4096"), ("1,00,000", "100000"), ("12 500", "12500"), ("１２", "12")],
    *[("12\u202f500", "12500"), ("€19.90", "19.9"), ("Rs. 450", "450"), ("40%", "40"), ("9th", "9")],
    *[("1e3", "1000"), ("2.5E-2", "0.025"), ("3 x 10^4", "30000"), ("1.2 million", "1200000")],
    *[("$5k", "5000"), ("$1.5M", "1500000"), ("5km", "5"), ("7 dozen", "7"), ("~30", "30")],
    *[("9/4", "2.25"), ("1/3", "0.3333333333"), ("2 1/2", "2.5"), ("-2 1/4", "-2.25"), ("2½", "2.5")],
    *[("¾", "0.75"), ("3 and 1/2", "3.5"), ("24 m^2", "24"), ("24 m²", "24"), ("24 cm2", "24")],
    *[("60 km/h", "60"), ("123456789012345678901234567891", "123456789012345678901234567891")],
    *[(r"$\frac{3}{4}$", "0.75"), (r"\(-\dfrac{1}{8}\)", "-0.125"), (r"$1\frac12$", "1.5")],
    *[(r"\$1,\!200", "1200"), (r"$10\,000$", "10000"), (r"$18 \text{ eggs}$", "18"), (r"$90^\circ$", "90")],
    *[(r"$\boxed{\textbf{\$35}}$", "35"), (r"\boxed{12\ \mathrm{cm}^{2}}", "12"), (r"\boxed{- 3}", "-3")],
    *[(r"$2 \times 10^{3}$", "2000"), (r"\boxed{x = 6}", "6"), ("**16**", "16"), ("*16*", "16")],
    *[("`16`", "16"), ('"16"', "16"), ("zero", "0"), ("Sixty-two", "62"), ("negative five", "-5")],
    *[("one hundred and five", "105"), ("two thousand, three hundred forty", "2340"), ("a hundred", "100")],
    *[("three point two five", "3.25"), ("two and a half", "2.5"), ("three-quarters", "0.75")],
    *[
        ("seventeen", "17"),
        ("one", "1"),
        ("one half", "0.5"),
        ("3 * 4 = 12", "12"),
        ("(2 + 3) * 4 = 20", "20"),
    ],
    *[("2 - 9 = -7", "-7"), ("3x4=12", "12"), ("1/2 or 50%", "0.5"), ("2 hours, or 120 minutes", "2")],
]
NO_SINGLE_NUMBER = [
    *["4 or 5", "either 4 or 5", "4 cats or 5 cats", "4, 5, or 6", "4-5", "4–5", "4 to 5", "9 - 4", "9 -4"],
    *["between 4 and 5", "four or five", "not 5", "more than 5", "3:30", "2^5", "5²", r"2\sqrt{3}", "4π"],
    *["1/0", "1e999999", "1.2.3", "12,5", "2 hours and 30 minutes", "the sum of 3 and 4", "ten minus two"],
    *[r"\boxed{4} or \boxed{5}", r"0.\overline{3}", r"\frac{x}{2}", r"\frac{\pi}{2}", "unknown"],
]
CUES = [
    ("The answer to the question is 14, from 2 rows.", "14"),
    ('The answer to "what is 3 + 4?" is 7, with 0 left.', "7"),
    ("The answer (in euros) is 4. It took 2 steps.", "4"),
    ("The answer, therefore, is 4. It took 2 steps.", "4"),
    ("The answer must be 4. It took 2 steps.", "4"),
    ("The answer is:\n\n- 5\n\nIt took 2 steps.", "5"),
    ("So 5 is the answer. It took 2 steps.", "5"),
    ("Add them.\nAnswer: Answer: 31", "31"),
    ('{"answer": 12, "confidence": 0.9}', "12"),
    ("<answer>12</answer> after 3 tries", "12"),
    ("### Final Answer\nThe farm sells 96 eggs.\n\nThat took 2 steps.", "96"),
    ("The answer is that Ida keeps 6 pears.", "6"),
    ("The answer is 9. If the answer is 8, one is left over.", "9"),
    ("The answer is 9. This answer is 3 more than before.", "9"),
    ("The answer is 9. The answer is not 8.", "9"),
    ("The answer is 9. No, the answer is not 9.", None),
    ("The answer is not 5 but 6.", "6"),
    ("There are 3 trays. The answer is not 5.", None),
    ("The answer is 10. Wait, it should be 12.", "12"),
    ("The answer is 45 = 50 - 5.", "45"),
    ("The answer is 3 + 4, which is 7.", "7"),
    ("The answer is 6 vans, since 5 * 8 = 40 is too few.", "6"),
    ("The answer is 15 (45 / 3 = 15, 0 left).", "15"),
    (r"\boxed{7}\boxed{7}", "7"),
    ("#### Step 2\nDouble 8 to get 16.", "16"),
    ("#### 2. Double it\nThat makes 16.", "16"),
    ("Work.\n#### 31\nThat used 2 sums.", "31"),
    ("Let us find the answer:\n\n1. 3 * 4 = 12\n\n2. 12 + 5 = 17", "17"),
]
UNSTATED = [
    ("3 boxes hold 4 each, so she has 12.", "12"),
    ("3 boxes. Each holds 4, so she has 12.", "12"),
    ("3 * 4 = 12. Then 12 + 5 = 17.", "17"),
    ("12\n\nThere are 3 boxes of 4.", "12"),
    ("12 pens, because 3 boxes hold 4 each.", "12"),
    ("12 (3 boxes of 4)", "12"),
    ("1. Count the 3 boxes.\n2. Multiply to get 12.", "12"),
    ("The rug covers 24 m^2.", "24"),
    ("The rug covers 24 m².", "24"),
    ("The rug covers 24 cm2.", "24"),
    ("What is left:\n- 5 plums", "5"),
    ("It drops to -5 degrees.", "-5"),
    ("It takes 10-15 minutes.", None),
    ("She has 4 or 5 left.", None),
    ("So we compute 12 + 5", None),
    ("She has 6, not 5.", "6"),
    ("He earns **$84** in 7 days.", "84"),
    ("He lays 3 * 4 = 12 tiles in 3 hours.", "12"),
    ("She keeps 12 pens (3 boxes of 4).", "12"),
    ("She keeps 12 pens because 2 broke.", "12"),
    ("She keeps 12.\n\nCheck: 12 / 4 = 3.", "12"),
    ("3 boxes of 4 make twelve.", "12"),
    ("That leaves 12 for the two boys. That is one way to do it.", "12"),
    ("With 3 crates of unknown size, the total cannot be determined.", None),
    ("We cannot tell at once. Let x be the age, so x = 9.", "9"),
    ("Do you mean all 3 crates?", None),
    ("答案是12。", "12"),
]
TRUNCATED = [
    *[(f"The answer is {cut}", None) for cut in ("12", "1,", "1,2", "0.", "3/", "9 -", "9 - 4", "2 1/")],
    *[(f"The answer is {cut}", None) for cut in ("twenty", "4 or", "1.2 mill", r"\boxed{12", "3 * 4 = 1")],
    ("The answer is 12.", "12"),
    ("The answer is 12 pens, as each of the 3", "12"),
    (r"So \boxed{12}", "12"),
    ("There are 3 boxes and", None),
    ("3 boxes", None),
    ("12", None),
    ("12\n\nThere are 3 boxes and", "12"),
    ("Work.\n#### 12", None),
]


@pytest.mark.parametrize("frame", ["The answer is {}.", "Of 77 we keep some.\n\n**Final answer:** {}", "{}"])
@pytest.mark.parametrize(("written", "expected"), WRITTEN)
def test_ways_to_write_a_number(frame, written, expected):
    assert extract_answer(frame.format(written), "number") == expected


@pytest.mark.parametrize("frame", ["We start with 77. The answer is {}.", "{}"])
@pytest.mark.parametrize("written", NO_SINGLE_NUMBER)
def test_no_number_is_better_than_a_plausible_one(frame, written):
    assert extract_answer(frame.format(written), "number") is None


@pytest.mark.parametrize("speaker", ["", "A: ", "Answer: "])
@pytest.mark.parametrize(("reply", "expected"), CUES + UNSTATED)
def test_replies(speaker, reply, expected):
    assert extract_answer(speaker + reply, "number") == expected


@pytest.mark.parametrize("speaker", ["", "A: ", "Answer: "])
@pytest.mark.parametrize(("reply", "expected"), TRUNCATED)
def test_truncated_replies(speaker, reply, expected):
    assert extract_answer(speaker + reply, "number", truncated=True) == expected
