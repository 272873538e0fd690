"""Numbers spelled out in English."""

import re
from fractions import Fraction

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_SMALL |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}


def _any_of(words: str) -> str:
    return rf"(?:{words.replace(' ', '|')})\b"


SCALE = _any_of(" ".join(SCALES))
_UNIT = _any_of(_UNITS)
_BELOW_100 = rf"(?:{_any_of(_TENS)}(?:[ -]{_UNIT})?|{_any_of(_TEENS)}|{_UNIT})"
_PART = rf"(?:{'|'.join(_PARTS)})s?\b"
AND_A_PART = rf" and (?:an?|{_UNIT})[ -]{_PART}"
SPELLED = (
    rf"(?:(?:{_UNIT}-|one |(?:two|three|four) (?!quarters)){_PART}"
    r"|(?:a )?half\b(?! of| an?\b| the| as)|a dozen\b"
    rf"|(?:{_BELOW_100}|a(?= {SCALE}))"
    rf"(?:[ -]{SCALE}(?:(?: and)?[ -]{_BELOW_100}|, {_BELOW_100}(?= hundred))?){{0,9}}"
    rf"(?: point(?: {_UNIT}){{1,12}})?)"
)


def spelled_value(phrase: str) -> Fraction:
    """The value of a phrase that matches SPELLED, or of a part such as "three quarters"."""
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
        elif word in SCALES:
            total, group = total + group * SCALES[word], 0
        else:
            group += _SMALL.get(word, 1)
    digits = "".join(str(_SMALL[word]) for word in decimals.split())
    return Fraction(f"{total + group}.{digits}0")
