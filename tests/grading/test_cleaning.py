import pytest

from icl_bench.grading import extract_answer


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>The answer is 3.</think>It is 4.", "4"),
        ("<THINKING>The answer is 3.</THINKING>4", "4"),
        ("The answer is 3?</think>4", "4"),
        ("<think>The answer is 3.", None),
        ("<think>The answer is 3.</think>", None),
        ("The answer is 4.<think>Or the answer is 3.</think>", "4"),
        ("<think>\nQ: 1 + 2?\nA: 3\n</think>\nA: 4", "4"),
        ("The answer is 4.<|im_end|>The answer is 3.", "4"),
        ("The answer is 4.\r\n\r\nQ: And 1 + 2?\r\nA: The answer is 3.", "4"),
        ("The answer is 4. Question: And 1 + 2? Answer: 3", "4"),
        ("4\n\n**Question 2:** And 1 + 2?\n**Answer:** 3", "4"),
        ("I do not know.\nQ: And 1 + 2?\nA: The answer is 3.", None),
        ("Q: What is 2 + 2?\nA: 4\n\nQ: And 1 + 2?\nA: 3", "4"),
        ("Question: What is 2 + 2?\nAnswer: 4", "4"),
        ("Q: What is 2 + 2? It is 4.", "4"),
        ("Sure, here it is:\nQ: What is 2 + 2?\nA: 4", "4"),
        ("Q: What is 2 + 2?", None),
        ("\n\nQ: And 1 + 2?\nA: The answer is 3.", None),
        ("See the FAQ: the answer is 4.", "4"),
        ("**Answer:** 4", "4"),
        (" \n", None),
    ],
)
def test_only_the_answer_to_the_question_asked_counts(reply, expected):
    assert extract_answer(reply, "number") == expected


def test_a_cut_in_an_invented_question_leaves_the_answer_whole():
    assert extract_answer("He has 4 left.\n\nQ: A shop has 3", "number", truncated=True) == "4"


def test_an_unknown_kind_lists_the_valid_ones():
    with pytest.raises(ValueError, match=r"'float'.*number, choice, yesno, text"):
        extract_answer("4", "float")


@pytest.mark.parametrize(
    "cue",
    [
        *("Die Antwort lautet", "Het antwoord is", "Svaret er", "LA RESPUESTA ES", "Resposta:", "Risposta:"),
        *("Cevap:", "Jawaban:", "La réponse est", "Ответ:"),
    ],
)
def test_a_cue_of_another_language_beats_a_later_number(cue):
    assert extract_answer(f"{cue} 9. 2 + 2 = 4", "number") == "9"
