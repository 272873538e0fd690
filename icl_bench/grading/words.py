"""Where words begin and end, in any script."""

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
