"""Whole replies in the styles of chat models and of small models. All are model-written."""

import pytest

from icl_bench.grading import extract_answer, extract_label

NUMBERS = [
    ("**Step 1:** 4 × 15 = 60\n\n**Step 2:** 60 − 18 = 42\n\nSo, Priya has **42 stamps** left.", "42"),
    ("\\[\n\\text{Cost} = 3 \\times 14 = 42 \\text{ dollars}\n\\]\n\nThus it costs \\( \\$42 \\).", "42"),
    ("Therefore, the final answer is: $\\boxed{310}$. I hope it is correct.", "310"),
    ("Final Answer: The final answer is $27$. I hope it is correct.", "27"),
    ("He buys 6 * 3 = <<6*3=18>>18 rolls.\n#### 18", "18"),
    ("8 - 3 = 5 hens remain.\n\n**Answer:** 5 hens remain after the 3 are sold.", "5"),
    ("### ✅ Final Answer:\n\n**$1,440** per year (12 months)", "1440"),
    ("So the answer is 20% of 50, or 10.", None),
    ("The answer is 36 square feet for a 6 by 6 room.", "36"),
    ("The answer is 14.\n\nLet me know if you want 2 more examples!", "14"),
    ("Tomas has 9 left. Would you like 3 more problems?", "9"),
    ("The answer is 7.The answer is 7.The answer is 7.", "7"),
    ("The answer is: 2 + 3 = 5. 5 * 4 = 20. So he has 20 nails.", "20"),
    ("The answer is 3 times as many as 4, so 12.", "12"),
    ("So the answer is 48 - 12 = 36, and 36 / 4 = 9.", "9"),
    ("So the share that was built is 0.40, or 40%.", "0.4"),
    ("So the share that was built is 40%, or 0.4.", "40"),
    ("So the share that was built is 1/2 or 0.5.", "0.5"),
    ("So the share that was built is 40% or 50%.", None),
    (
        "The answer is 6 * 7 = 42 cm. But 2 cm are cut, so 42 - 2 = 40 cm. The task says that it is 7 times a step.",
        "40",
    ),
    ("So the answer is 48 - 12 = 36, and 36 / 4 = 9. All 4 children are happy.", "9"),
    ("The answer is 5 apples + 3 apples = 8 apples.", "8"),
    ("The answer is 2 full boxes + 1 half box.", None),
    ("Answer:\n\nStep 1: 5 + 6 = 11\n\nStep 2: 11 * 2 = 22", "22"),
    ("It takes 2.5 hours (2 hours 30 minutes).", "2.5"),
    ("The answer is 6. However, if we count Ana, it would be 7.", "6"),
    ("The total is \\boxed{1{,}250 \\text{ g}}", "1250"),
    ("$$\\boxed{\\frac{15}{2}}$$ or 7.5 litres", "7.5"),
    ("| item | cost |\n|---|---|\n| tea | 4 |\n| **Total** | **11** |", "11"),
    ("The answer is 15 minus the 4 she ate, which leaves 11.", "11"),
    ("The answer to this problem is that there are 64 tiles in the 8 rows.", "64"),
    ("Answer = 73", "73"),
    ("x = -12 / 4\nx = -3", "-3"),
    ("She needs 45 more cards to fill all 3 albums.", "45"),
    ("There is not enough information, but he starts with 8.", None),
    ("The answer is 25 cents, not 25 dollars.", "25"),
    ("12.\n\nEach of the 3 shelves has 4.", "12"),
    ("So the answer is 5 1/2 cups.\nQuestion: Lee has 2 cups.", "5.5"),
    ("The answer is 9 years old, 3 years older than Bo.", "9"),
    ("The answer is $3.50 each, so $7 for both.", "3.5"),
    ("Each gets 4, so the answer is 4 with a remainder of 2.", "4"),
    ("The answer is 1. She ate the other 4.", "1"),
    ("I first thought the answer was 6, but it is 8.", "8"),
]
TOOLS = {"A": "saw", "B": "paint brush", "C": "drill", "D": "tape measure", "E": "glue"}
CHOICES = [
    ("The correct answer is **(D) tape measure**.\n\n- (A) saw cuts\n- (C) drill bores", "D"),
    ("**D. tape measure**\n\nA saw or a drill cannot measure.", "D"),
    ("Let's see:\n\n(A) saw - no.\n(B) paint brush - no.\n(C) drill - yes, it bores.\n(E) glue - no.", "C"),
    ("The most suitable tool is (C) drill.", "C"),
    ("Holes are bored, so the answer is:\n\n**C**", "C"),
    ("\\boxed{\\textbf{(C)}\\ \\text{drill}}", "C"),
    ("The answer is (C) drill. (A) saw is for cutting.", "C"),
    ("The answer is (C).\n(D) is for lengths.", "C"),
    ("I think it's C.", "C"),
    ("The answer is I think C.", "C"),
    ("The answer is drill, which is not (A).", "C"),
    ("The answer should be a tool that makes holes. A drill does that.", "C"),
    ("The answer is: C - drill", "C"),
    ("(C) drill is the tool that makes holes, unlike (A).", "C"),
    ("None of the options is correct.", None),
    ("Both (A) and (C) are correct.", None),
    ("The answer is (A), (C), or (E).", None),
    ("The answer is (C) or possibly (A).", None),
    ("C is right, since a saw only cuts.", "C"),
    ("The answer is E. Glue holds it.", "E"),
]
YES_OR_NO = [
    ("Two presses cancel out. **Yes**, the lamp is still on.", "yes"),
    ("Is the lamp on? No. It was pressed once.", "no"),
    ("Ravi presses it: yes. Mei presses it: no. The lamp is off.", None),
    ("No presses were made, so the lamp is on. The answer is Yes!", "yes"),
    ("So the answer is no the lamp is off", "no"),
    ("The answer is no longer clear.", None),
]
LABELS = [
    ("Sentiment: Negative\n\nThe start is positive, though.", "negative"),
    ("The review is not positive; it is negative.", "negative"),
    ("I would classify this as **neutral**.", "neutral"),
    ("Positive words appear, but overall it is negative.", "negative"),
    ("The sentiment of this review is mixed, with positive parts.", None),
    ("Positive. No, wait: the label is neutral.", "neutral"),
    ("It is neither positive nor negative.", None),
    ("The tone has no warmth and is negative.", "negative"),
]


@pytest.mark.parametrize(("reply", "expected"), NUMBERS)
def test_numbers(reply, expected):
    assert extract_answer(reply, "number") == expected


@pytest.mark.parametrize(("reply", "expected"), CHOICES)
def test_choices(reply, expected):
    assert extract_answer(reply, "choice", TOOLS) == expected


@pytest.mark.parametrize(("reply", "expected"), YES_OR_NO)
def test_yes_or_no(reply, expected):
    assert extract_answer(reply, "yesno") == expected


@pytest.mark.parametrize(("reply", "expected"), LABELS)
def test_labels(reply, expected):
    assert extract_label(reply, ("positive", "negative", "neutral")) == expected
