import pytest

from icl_bench.grading import is_right


@pytest.mark.parametrize(
    ("answer", "gold", "kind", "expected"),
    [
        ("18", "18.0", "number", True),
        ("0.3333333333", "0.33333", "number", True),
        ("1.00001", "1", "number", True),
        ("1.00002", "1", "number", False),
        ("-5", "5", "number", False),
        ("9" * 40, "9" * 39 + "8", "number", False),
        ("nan", "1", "number", False),
        (None, "1", "number", False),
        ("B", "B", "choice", True),
        ("no", "yes", "yesno", False),
        ("us", "US", "label", False),
        ("nile", "The Nile", "text", True),
        ("c", "C++", "text", False),
        ("7", "007", "text", False),
        ("314", "3.14", "text", False),
        ("st", "St. Louis", "text", False),
    ],
)
def test_is_right(answer, gold, kind, expected):
    assert is_right(answer, gold, kind) is expected


def test_an_unknown_kind_lists_the_valid_ones():
    with pytest.raises(ValueError, match="label, text"):
        is_right("1", "1", "float")
