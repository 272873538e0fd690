"""Where words begin and end, in any script, and the English that every kind of answer is wrapped in."""

import re
import unicodedata

# Scripts in which no space marks the end of a word: Thai to Myanmar, Khmer, Chinese, Japanese and Korean.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
# These patterns are slow to compile and seldom needed, so they are kept as text.
_SPACED_LETTER = rf"[^\W_{_UNSPACED}]"
_CHANGE_OF_SCRIPT = rf"(?<=[{_UNSPACED}])(?={_SPACED_LETTER})|(?<={_SPACED_LETTER})(?=[{_UNSPACED}])"
_TOKEN = rf"[{_UNSPACED}]|(?:[^\s,;{_UNSPACED}]|(?<=\d),(?=\d))++"


def is_unspaced(text: str) -> bool:
    return not text.isascii() and re.search(f"[{_UNSPACED}]", text) is not None


def scripts_apart(text: str) -> str:
    """With spaces around each word that stands in the midst of an unspaced script."""
    return text if text.isascii() else re.sub(_CHANGE_OF_SCRIPT, " ", text)


def word_start(text: str) -> str:
    """A pattern that holds where the text does not begin in the middle of a word."""
    return rf"(?<!{_SPACED_LETTER})" if _is_spaced(text[0]) else ""


def whole_words(text: str) -> str:
    """A pattern under which C is not found in C++, nor 1 in -1 or 1.5. Both texts have their scripts apart."""
    before = r"(?<![^\W_])(?<!\w['.])" if _is_spaced(text[0]) else ""
    after = r"(?!['.]?[^\W_]|[+#])" if _is_spaced(text[-1]) or text[-1] in "+#" else ""
    return before + ("(?<!-)" if text[0].isdigit() else "") + re.escape(text) + after


def tokens(text: str) -> list[str]:
    """The words without the punctuation around them. In an unspaced script, each character is one."""
    return [word for token in re.findall(_TOKEN, text) if (word := _without_punctuation(token))]


def _without_punctuation(token: str) -> str:
    marks = "".join(mark for mark in set(token) if unicodedata.category(mark)[0] == "P" and mark not in "#%")
    return token.rstrip(marks) if re.match(r"[-.]\d", token) else token.strip(marks)


def _is_spaced(character: str) -> bool:
    return character.isalnum() and not is_unspaced(character)


# English phrases

# Words that may stand between a cue and its answer.
FILLER = (
    r"(?:therefore|thus|then|so|hence|indeed|actually|still|also|now|simply|just|clearly|obviously"
    r"|definitely|certainly|probably|most likely|likely|either|exactly|approximately|approx\.?|about"
    r"|around|roughly|equal to|a total of|going to be|i think|option|choice|letter|answer)\b"
)
# Words that open a remark on the answer.
REMARK = r"(?:because|since|which|as|given|due|based|but|although|though|where|when|if|not|rather|instead)\b"

CONCLUSION = re.compile(r"=|\b(?:so|therefore|thus|hence|then|total|altogether|leav(?:es|ing))\b", re.I)
_REFUSAL = re.compile(
    r"\b(?:can ?not|can't|unable to|impossible to|not possible to|no way (?:to|of))"
    r" (?:be )?(?:\w+ly )?(?:give|provide|answer|determin|tell|say|solv|calculat|know|help|decid|classif)"
    r"|\b(?:not|n't|without)(?: \w+)? (?:enough|sufficient) (?:info|data|detail|context)"
    r"|\b(?:insufficient|need more) (?:info|data|detail|context)"
    r"|\bI(?: do not know| don't know|'m not sure| am not sure)|\bno (?:valid )?(?:solution|answer)\b"
    r"|\banswer is (?:unknown|unclear|undefined|none|impossible|not (?:possible|known|given))",
    re.I,
)
_SENTENCE_END = re.compile(r"\n|(?<=[.!?。])(?<!\bi\.e\.)(?<!\be\.g\.)(?<!\bapprox\.)(?<!\bsq\.) ")
_APPENDIX = re.compile(
    r"(?:\n|(?<=\. ))[ *#(]{0,8}(?:(?:note|explanation|reason(?:ing)?|check|verification|proof)\b\W{0,2}[:\n]"
    r"|note that|(?:to|let's|let me|we can) (?:double.)?(?:check|verify)"
    r"|let me know|(?:i )?hope th|would you like|do you want|feel free)",
    re.I,
)
_COMMENT = re.compile(
    r"\W*+(?:not )?(?:correct|right|wrong|incorrect|clear|obvious|simple|easy|reasonable|valid|based|found"
    r"|given|below|above|consistent|straightforward)\b",
    re.I,
)


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text.lstrip(), maxsplit=1)[0].rstrip()


def without_appendix(text: str) -> str:
    """The text before a closing note, check or explanation, unless that corrects it."""
    appendix = _APPENDIX.search(text)
    if not appendix or re.search(r"(?i)\b(?:wait|actually|mistake)\b", text[appendix.end() :]):
        return text
    return text[: appendix.start()]


def refuses(text: str) -> bool:
    """Whether the text declines to answer, and reaches no conclusion in a later sentence."""
    *before, after = _REFUSAL.split(text)
    return bool(before) and not ("=" in after or any(map(CONCLUSION.search, sentences(after)[1:])))


def is_comment(statement: str) -> bool:
    """Whether the words after "the answer is" judge the answer and do not give it."""
    return _COMMENT.match(statement) is not None
