"""Where the golds are ratings, "4/5" is 4 and no fraction, and the ends of the scale are no answers."""

import re

_RANGE = r"[01] ?(?:-|–|to) ?{top}"
_RATING = (
    r"(?<![\d.])(\d++(?:\.\d++)?)(\**)(?: (?:stars?|points?))? ?"
    r"(\()?(?:/|out of(?: a possible)?|of|von|sur|de|su|из) ?{top}(?:\.0)?(?(3)\))(?!\.?\d| ?=)"
)
_SCALE = (
    rf",? ?\b(?:on|using) (?:an?|the) (?:scale (?:of|from) {_RANGE}|{_RANGE} scale|{{top}}.(?:point|star) scale)\b"
    rf"| ?\((?:{_RANGE}|out of {{top}})\)"
)
_OTHER_SCALE = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d)?) ?(?:/|out of) ?(5|10|100)\b(?!\.\d| ?=)")
_CUE = re.compile(
    r"(?:^|(?<=[.!] ))[ *#]{0,6}(?:(?:overall|final|my|the) )?(?:rating|score|grade|stars)\**(?::\**| is\b)",
    re.I | re.M,
)


def without_scale(reply: str, top: int) -> str:
    """The reply with its rating as a plain number, and "Rating:" as a cue."""

    def bare(rating: re.Match[str]) -> str:
        return rating[1] + rating[2] if float(rating[1]) <= top else rating[0]

    reply = re.sub(_RATING.format(top=top), bare, reply, flags=re.I)
    return _CUE.sub(" The answer is ", re.sub(_SCALE.format(top=top), "", reply, flags=re.I))


def is_on_another_scale(answer: str, reply: str) -> bool:
    """Whether the answer was read from a rating that `without_scale` has left, such as 4/10 where the top is 5."""
    ratings = ((float(rating), float(top)) for rating, top in _OTHER_SCALE.findall(reply))
    return any(rating <= top and answer in (f"{rating:g}", f"{rating / top:g}") for rating, top in ratings)
