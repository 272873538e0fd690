"""Read a yes or no that is given by saying the question back as a statement."""

import re

from icl_bench.grading.phrases import sentences

_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "has", "have", "can", "will"}
_SHORT_FORMS = {"no longer": "not still", "cannot": "can not", "can't": "can not", "won't": "will not", "n't": " not"}
_SHORT_FORM = re.compile("|".join(_SHORT_FORMS))
_DOUBT = re.compile(r"\b(?:if|unless|otherwise|whether|either|or|suppos\w*|assum\w*|maybe|perhaps|possibly)\b|\?", re.I)
_CLAUSE_START = re.compile(r"[,;:] |\b(?:so|therefore|thus|hence) ", re.I)


def restated(question: str, sentence: str) -> str | None:
    """Yes for "so the lamp is on" after "Is the lamp on?", and no for "so the lamp is not on"."""
    asked = [_words(part) for part in sentences(question) if part.endswith("?")]
    if len(asked) != 1 or not _AUXILIARIES.intersection(asked[0][:1]) or _DOUBT.search(sentence):
        return None
    auxiliary, *claim = asked[0]
    said = _words(_CLAUSE_START.split(sentence)[-1])
    if "not" in claim or "or" in claim or not said:
        return None
    if auxiliary not in said:  # "Does it glow?" "It glows."
        return "yes" if auxiliary in ("do", "does") and _stems(said) == _stems(claim) else None
    at = said.index(auxiliary)
    negated = said[at + 1 : at + 2] == ["not"]
    if at == 0 or said[:at] + said[at + 1 + negated :] != claim:
        return None
    return "no" if negated else "yes"


def _words(text: str) -> list[str]:
    spelled_out = _SHORT_FORM.sub(lambda short: _SHORT_FORMS[short[0]], text.lower().replace("’", "'"))
    return [word for word in re.findall(r"[^\W_]+|[^\w\s.?!*\"']", spelled_out) if word not in ("a", "an", "the")]


def _stems(words: list[str]) -> list[str]:
    return [word.removesuffix("s") for word in words]
