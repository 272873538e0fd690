"""Replies in the words, marks and script of a user's own task."""

import pytest

from icl_bench.core import Reply, Row, Template
from icl_bench.grading import extract_answer, extract_label, is_right
from icl_bench.grading.grader import Grader
from tests.simulated.tasks import make_task

SPEEDS = {"A": "30 knots", "B": "40 knots", "C": "50 knots"}


def read(kind, reply, **task):
    query = Row("1", "?", "x", choices=SPEEDS if kind == "choice" else None)
    return Grader(make_task("own", kind, (query,), (), **task)).score(query, Reply(reply, "stop")).answer


@pytest.mark.parametrize(
    ("kind", "query", "answer", "reply", "expected"),
    [
        ("choice", "質問：{question}", "正解は{answer}です。", "よって正解はCです。", "C"),
        ("choice", "质疑：{question}", "结果为{answer}。", "因此结果为（B）。", "B"),
        ("number", "質問: {question}", "正解は{answer}。", "正解は9。\n\n質問：3足す1は？\n正解は4。", "9"),
        ("number", "質問：{question}", "正解：{answer}", "正解: ９ (3×3)\n質問: 次は？\n正解: 4", "9"),
        ("number", "Énoncé : {question}", "Total : {answer}", "**Total:** 9 en 2 jours\nÉnoncé: et 3 ?\nTotal: 4", "9"),
        ("number", "Note: {body}", "Sum: {answer}", "Sum: 9\nNote: another\nSum: 4", "9"),
        ("number", "{question}", "Sum: {answer}", "Sum: 9, with checksum: 4", "9"),
        ("text", "{question}", '{"town": "{answer}"}', '{\n  "town":"Oslo"\n}', "oslo"),
        ("label", "{question}", "分类是{answer}", "我认为分类是投诉类。", "投诉"),
    ],
)
def test_the_templates_words_are_cues_at_any_width_and_spacing(kind, query, answer, reply, expected):
    assert read(kind, reply, template=Template(query, answer, answer), labels=("投诉", "咨询")) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The answer is 4.500.", "4500"),
        ("The answer is 1.250.000,75 €.", "1250000.75"),
        ("2,5", "2.5"),
        ("The answer is 1,250.", "1.25"),
        (r"\boxed{0{,}125}", "0.125"),
        ("The answer is 2.5.", "2.5"),
        ("The answer is 0.125.", "0.125"),
    ],
)
def test_a_decimal_comma_holds_for_replies_too(reply, expected):
    assert read("number", reply, decimal=",") == expected


@pytest.mark.parametrize(
    ("words", "reply", "expected"),
    [
        (("yes", "no"), "Nine is three squared, so the answer is False.", "no"),
        (("yes", "no"), "Is it wet? No. So it is safe, and the answer is **true**.", "yes"),
        (("yes", "no"), "The answer is true or false.", None),
        (("yes", "no"), "The answer is not true.", None),
        (("yes", "no"), "True north is elsewhere, so no.", "no"),
        (("True", "False"), "False, since 9 is odd.", "no"),
        (("True", "False"), "Nine is odd, so the statement is true.", "yes"),
        (("True", "False"), "That is not true.", None),
        (("True", "False"), "The answer is yes.", "yes"),
        (("Y", "N"), "N", "no"),
        (("1", "0"), "No doubt about it. The answer is 1.", "yes"),
        (("1", "0"), "The answer is 10.", None),
        (("1", "0"), "It leaves a rest of 1.", None),
        (("tak", "nie"), "The answer is Nie.", "no"),
    ],
)
def test_true_false_and_the_files_own_words(words, reply, expected):
    assert read("yesno", reply, yes_no=words) == expected


@pytest.mark.parametrize(
    ("labels", "reply", "expected"),
    [
        (("긍정", "부정"), "이 리뷰는 긍정입니다.", "긍정"),
        (("苦情", "質問"), "これは苦情です。", "苦情"),
        (("spam", "ham"), "这封邮件是spam邮件", "spam"),
        (("ດີ", "ຮ້າຍ"), "ຮ້ານນີ້ດີຫຼາຍ", "ດີ"),
        (("жалоба", "вопрос"), "Это жалоба клиента.", "жалоба"),
        (("苦情", "質問"), "苦情か質問です。", None),
        (("spam", "ham"), "```text\nspam\n```", "spam"),
        (("card_lost", "top_up"), "card_lost_abroad", None),
    ],
)
def test_a_label_in_any_script(labels, reply, expected):
    assert extract_label(reply, labels) == expected


@pytest.mark.parametrize(
    ("kind", "reply", "expected"),
    [
        ("choice", "I get 41. The answer is (B), although the precise answer is slightly higher.", "B"),
        ("choice", "The answer is (B), but the exact answer is 41 knots.", "B"),
        ("choice", "The exact answer is (C).", "C"),
        ("choice", "I get 90. The closest option is 50 knots, which is not correct. Something is off.", None),
        ("choice", "The answer is (A), but that is wrong.", None),
        ("number", "The answer is at most 40.", None),
        ("number", "The answer is over 40.", None),
        ("number", "The answer is ≥ 40.", None),
        ("number", "She must hire at least 4 vans.", "4"),
        ("number", "This film gets 7 out of 10.", "7"),
        ("number", "My rating: 3 stars out of 5", "3"),
        ("number", "The answer is 0.002 or 0.005.", None),
        ("number", "The answer is 4 × 10⁻⁸.", "0.00000004"),
        ("number", "```python\n12\n```", "12"),
        ("text", "दिल्ली।", "दिल्ली"),
        ("text", "لاہور۔", "لاہور"),
        ("text", "Երևան։", "երեւան"),
        ("text", "The answer is −2y.", "-2y"),
        ("text", '```json\n{"legs": 4}\n```', '{"legs": 4}'),
    ],
)
def test_caveats_bounds_ratings_and_marks(kind, reply, expected):
    assert extract_answer(reply, kind, SPEEDS) == expected


@pytest.mark.parametrize(
    ("answer", "gold", "expected"),
    [
        ("0", "0.000000004", False),
        ("0.000005", "0.000004", False),
        ("0.000001", "0", False),
        ("0.0000040", "0.000004", True),
        ("0.0166666667", "0.01667", True),
    ],
)
def test_small_numbers_are_not_all_equal(answer, gold, expected):
    assert is_right(answer, gold, "number") is expected
