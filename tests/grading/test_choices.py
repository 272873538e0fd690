import pytest

from icl_bench.grading import extract_answer

PLACES = {"A": "cellar", "B": "library", "C": "bus stop", "D": "stop", "E": "a meadow"}
AMOUNTS = {"A": "25 km", "B": "125 km", "C": "$1,500", "D": "25 km", "E": "None of these"}
FORMULAS = {"A": "x > y", "B": "3/4", "C": "2√3", "D": "3:4", "E": "A and B"}
LISTED = "(A) cellar (B) library (C) bus stop (D) stop (E) a meadow"

ABOUT_PLACES = [
    *[(f"The answer is {b}.", "B") for b in ("(B)", "B", "b", "[B]", "**B**", "option B", "B) library")],
    *[(f"The answer is {b}.", "B") for b in (r"$\boxed{\text{(B)}}$", "'B'", "the library", "a library")],
    *[(bare, "B") for bare in ("B", "(b)", "B. library", "B: library", "Library.", "Option B", "Answer: B")],
    *[(a, "A") for a in ("A", "A.", "(A) cellar", "The answer is a.", "The answer is A because it is dark.")],
    ("The answer is A cellar.", "A"),
    ("The answer is a bus stop.", "C"),
    ("The answer is meadow.", "E"),
    ("The answer is (B) cellar.", "B"),
    ("The answer is the cellar (B).", "B"),
    ("The answer is B, a quiet place.", "B"),
    ("The answer is (B), not (C).", "B"),
    ("The answer is B, and C is too loud for that.", "B"),
    ("The answer is not (A) but (B).", "B"),
    ("Books live there.\nAnswer: Answer: B", "B"),
    ("The correct option is C. B is a trap.", "C"),
    ("The best choice is (C), though (B) is close.", "C"),
    ("(A) is damp. B is the correct answer.", "B"),
    ("The answer is (A). Wait, no. Option B is correct.", "B"),
    ("The answer is (B). The answer is based on the books.", "B"),
    ("B\n\n(A) is damp and (C) is loud.", "B"),
    ("A reader would go to the library.", "B"),
    ("I would pick (B).", "B"),
    ("(A) is wrong. (B) fits.", "B"),
    ("Neither (A) nor (C) has books, so it is (B).", "B"),
    ("A) cellar: damp\nB) library: quiet\nC) bus stop: loud\nSo the best is (B).", "B"),
    ("The answer must be a place with grass. Of these, only meadows have grass.", "E"),
    ("The answer must be a stop where people wait. So the answer is (C).", "C"),
    (f"Answer Choices: {LISTED}\nBooks are in the library.", "B"),
    (f"Q: Where are books?\nAnswer Choices: {LISTED}\nA: (B)", "B"),
    *[(f"The answer is {x}.", None) for x in ("(F)", "B or C", "(B) and (C)", "B, C", "B/C", "not (B)")],
    *[(f"The answer is {x}.", None) for x in ("(B) library or (A) cellar", "cellar or library", "A or B")],
    *[(x, None) for x in (LISTED, f"Answer Choices: {LISTED}", "It could be (A) or (B).", "I cannot tell.")],
    ("A cellar is dark. The answer is kitchen.", None),
    ("The answer must be a place where people read.", None),
    ("A) cellar\nB) library\nC) bus stop", None),
    ("A good question.", None),
    ("", None),
]
CASES = [
    *[(PLACES, reply, expected) for reply, expected in ABOUT_PLACES],
    (AMOUNTS, "The answer is 125.", "B"),
    (AMOUNTS, "The answer is 25 km.", "A"),
    (AMOUNTS, "The answer is 25.0.", "A"),
    (AMOUNTS, "The answer is 1500 dollars.", "C"),
    (AMOUNTS, "The answer is none of these.", "E"),
    (AMOUNTS, "The answer is 25, which is option (D).", "D"),
    (AMOUNTS, "A and B each walk 25 km, and 25 * 5 = 125.", "B"),
    (AMOUNTS, "The answer is -25.", None),
    (AMOUNTS, "The answer is 25 or 125.", None),
    (AMOUNTS, "It is 25 km each way, so 50 km.", None),
    (FORMULAS, "The answer is x > y.", "A"),
    (FORMULAS, "The answer is 0.75.", "B"),
    (FORMULAS, r"\boxed{2\sqrt{3}}", "C"),
    (FORMULAS, "The answer is 3:4.", "D"),
    (FORMULAS, "The answer is A and B.", "E"),
    (FORMULAS, "The answer is 2.", None),
    (None, "The answer is (G).", "G"),
    ({"A": "still", "B": "Cannot be told"}, "The answer is still.", "A"),
    ({"A": "still", "B": "Cannot be told"}, "(B) Cannot be told", "B"),
]


@pytest.mark.parametrize("speaker", ["", "A: ", "Answer: "])
@pytest.mark.parametrize(("choices", "reply", "expected"), CASES)
def test_replies(speaker, choices, reply, expected):
    assert extract_answer(speaker + reply, "choice", choices) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The answer is (B). The cellar is", "B"),
        ("The answer is (B", "B"),
        ("The answer is a", None),
        ("The answer is (", None),
        ("A", None),
        ("The library is quiet, while the", None),
    ],
)
def test_truncated_replies(reply, expected):
    assert extract_answer(reply, "choice", PLACES, truncated=True) == expected
