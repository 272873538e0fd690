"""Find the numbers in plain text, in digits or in English words, and write them as plain decimals."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_SMALL |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}


def _any_of(words: str) -> str:
    return rf"(?:{words.replace(' ', '|')})\b"


_SCALE = _any_of(" ".join(_SCALES))
_UNIT = _any_of(_UNITS)
_BELOW_100 = rf"(?:{_any_of(_TENS)}(?:[ -]{_UNIT})?|{_any_of(_TEENS)}|{_UNIT})"
_PART = rf"(?:{'|'.join(_PARTS)})s?\b"
_AND_A_PART = rf" and (?:an?|{_UNIT})[ -]{_PART}"
_SPELLED = (
    rf"(?:(?:{_UNIT}-|one |(?:two|three|four) (?!quarters)){_PART}"
    r"|(?:a )?half\b(?! of| an?\b| the| as)|a dozen\b"
    rf"|(?:{_BELOW_100}|a(?= {_SCALE}))"
    rf"(?:[ -]{_SCALE}(?:(?: and)?[ -]{_BELOW_100}|, {_BELOW_100}(?= hundred))?){{0,9}}"
    rf"(?: point(?: {_UNIT}){{1,12}})?)"
)


def _spelled_value(phrase: str) -> Fraction:
    """The value of a phrase that matches _SPELLED, or of a part such as "three quarters"."""
    whole, _, decimals = phrase.lower().partition(" point ")
    words = [word for word in re.findall(r"[a-z]+", whole) if word != "and"]
    if denominator := _PARTS.get(words[-1].removesuffix("s")):
        return Fraction(_SMALL.get(words[0], 1), denominator)
    total = group = 0
    for word in words:
        if word == "dozen":
            group *= 12
        elif word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += _SMALL.get(word, 1)
    digits = "".join(str(_SMALL[word]) for word in decimals.split())
    return Fraction(f"{total + group}.{digits}0")


# Any number

_MAX_LENGTH = 400  # also of an exponent: longer numbers take quadratic time
_REPEATING_PLACES = 10

_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3})++|(?:,\d\d){1,3},\d{3}|(?: \d{3})++(?![-/]))(?!\d)"
_DECIMAL = rf"(?:(?:{_GROUPED}|\d++)(?:\.\d++)?|(?<![.)])\.\d++)"
_NUMERAL = re.compile(
    r"(?=[-.\w])(?<![a-z\d^])(?<![a-z]_)(?<!\^[-(])"  # not the 2 of cm2, m^2 or x_2
    r"(?P<minus>(?<![)%-])-|negative |minus )?"
    rf"(?:(?:(?P<whole>\d{{1,9}})(?: and | |-)(?=\d{{1,2}}/\d))?(?P<decimal>{_DECIMAL})"
    rf"(?: ?/ ?(?P<denominator>-?{_DECIMAL}))?"
    r"(?:(?:e| ?[x×*] ?10\^)(?P<exponent>[-+]?\d++))?"
    rf"|(?P<spelled>(?a:{_SPELLED})))"
    rf"(?P<part>(?a:{_AND_A_PART}))?(?P<scale>(?a:(?: {_SCALE}){{1,2}}|k\b))?"
    r"(?P<more>(?:[.,:/]\d++| ?\^ ?[-(]?\w++| ?[π√]\d*+|\.?\\[a-z]++\d*+|\.\(\d++\))++)?",  # 3:30, 2^5, 2√3
    re.I,
)
_GROUPED_BY_POINTS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:\.\d{3})++(?!\d)")
_DECIMAL_COMMA = re.compile(r"(?<=\d)(?:,|\{,\})(?=\d)")


class Numeral(NamedTuple):
    value: Fraction | None  # None where the digits are no single number: a time, a power, 1/0
    start: int
    end: int
    spelled: bool


def numerals(text: str) -> Iterator[Numeral]:
    return map(_numeral, _NUMERAL.finditer(text))


def numeral_at(text: str, position: int) -> Numeral | None:
    found = _NUMERAL.match(text, position)
    return _numeral(found) if found else None


def with_decimal_points(text: str) -> str:
    """Text that is written with decimal commas, as it is with points: 1.250,5 becomes 1250.5."""
    ungrouped = _GROUPED_BY_POINTS.sub(lambda number: number[0].replace(".", ""), text)
    return _DECIMAL_COMMA.sub(".", ungrouped)


def plain_decimal(value: Fraction) -> str:
    """Exact where the decimal ends, else rounded; no exponent and no needless zero."""
    places = value.denominator.bit_length()
    if 10**places % value.denominator:
        places = _REPEATING_PLACES
    scaled = round(value * 10**places)
    digits = str(abs(scaled)).zfill(places + 1)
    return f"{'-' * (scaled < 0)}{digits[:-places]}.{digits[-places:]}".rstrip("0").rstrip(".")


def _numeral(found: re.Match[str]) -> Numeral:
    return Numeral(_value(found), found.start(), found.end(), bool(found["spelled"]))


def _value(found: re.Match[str]) -> Fraction | None:
    if found["more"] or len(found[0]) > _MAX_LENGTH:
        return None
    exponent, denominator = int(found["exponent"] or 0), _decimal(found["denominator"] or "1")
    if abs(exponent) > _MAX_LENGTH or not denominator:
        return None
    value = _spelled_value(found["spelled"]) if found["spelled"] else _decimal(found["decimal"])
    value = (value / denominator + int(found["whole"] or 0)) * Fraction(10) ** exponent
    if found["part"]:
        value += _spelled_value(found["part"])
    for scale in (found["scale"] or "").lower().split():
        value *= 1000 if scale == "k" else _SCALES[scale]
    return -value if found["minus"] else value


def _decimal(digits: str) -> Fraction:
    return Fraction(digits.replace(",", "").replace(" ", ""))
