"""Turn LaTeX, Markdown and typographic characters into plain text."""

import re
import unicodedata

_MARKUP = re.compile(r"[^\n -~]|[\\{$*`<]|Rs|USD|= - ")
_LOOK_ALIKES = str.maketrans("–‐‑‒‘’“”⁄", "----''\"\"/")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_TYPESETTING = r"\\(?:boxed|fbox|(?:text|math)[a-z]{0,6}|mbox|bf|boldsymbol|underline|displaystyle)"
_TYPESET = re.compile(rf"{_TYPESETTING} ?\{{([^{{}}]*+)\}}")
_SYMBOLS = {"times": "×", "cdot": "×", "div": "÷", "approx": "≈", "pi": "π", "sqrt": "√", "pm": "±"}
_SYMBOL = re.compile(rf"\\({'|'.join(_SYMBOLS)})(?![a-z])")
_ARGUMENT = r" ?(?:\{((?:[^{}]|\{[^{}]{0,40}\}){0,80}+)\}|(\d))"
_FRACTION = re.compile(rf"\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}")
_LANGUAGE = re.compile(r"\A[\w+#-]*+ ?\n(?=\s*+\S)")
_SIMPLE_TERM = re.compile(r"-?[\w.,]+")

# These come before Unicode normalisation, which would read 5² as 52 and 2½ as 21/2.
_POWER = re.compile(r"[⁻⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")

_BEFORE_FRACTIONS = (
    (r"<<[^<>\n]{0,80}>>|</?(?:b|i|em|strong|p)>", ""),  # calculator notes and HTML
    (r"\{,\}|,\\[!,] ?", ","),
    (r"\\[,!]|\\(?:left|right)\b|\^\{?\\circ\}?", ""),
    (r"(?<=\d)(?=\\[dtc]?frac)", " "),
    (r"(?:(?<=[={])|(?<== ))- (?=[\d\\$])|− ?", "-"),
)
_AFTER_FRACTIONS = (
    (rf"{_TYPESETTING}\b|\\q?quad|\\[ ;:\\()\[\]]|\\(?:begin|end)\{{[a-z*]{{1,12}}\}}|&(?==)", " "),
    (r"\\(?=[$%_#&*])", ""),
    (r"(?<=[$£€])([\d.]{1,9})M\b", r"\1 million"),
    (r"(?<=\d)\*\*(?=\d)", "^"),
    (r"(?<=\d)[${}`]++(?=\d)", " "),
    (r"\*\*|__|[{}`$£€¥₹\u200b]|\b(?:Rs\.?|USD) ?(?=\d)", ""),
    (r"—", " - "),
    (r"[ \t]{2,}|\t", " "),
)
_RULES_BEFORE = [(re.compile(pattern), new) for pattern, new in _BEFORE_FRACTIONS]
_RULES_AFTER = [(re.compile(pattern), new) for pattern, new in _AFTER_FRACTIONS]


def fenced(text: str) -> str | None:
    """What the first Markdown code block holds."""
    _, _, rest = text.partition("```")
    block, closed, _ = rest.partition("```")
    return _LANGUAGE.sub("", block).strip() if closed else None


def plain(text: str) -> str:
    """The text without markup and currency signs, its formulas written as on a keyboard."""
    if not _MARKUP.search(text):
        return text
    text = standard_characters(_VULGAR_FRACTION.sub(" ", _POWER.sub(r"^\g<0>", text)))
    for pattern, new in _RULES_BEFORE:
        text = pattern.sub(new, text)
    text = _SYMBOL.sub(lambda command: _SYMBOLS[command[1]], _FRACTION.sub(_slashed, text))
    for pattern, new in _RULES_AFTER:
        text = pattern.sub(new, text)
    return text


def usual_width(text: str) -> str:
    """Full-width letters, digits and punctuation as the usual ones. Unlike NFKC, it keeps 5² apart from 52."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def standard_characters(text: str) -> str:
    """One spelling for accents, full-width forms, dashes and quotes."""
    if text.isascii():
        return text
    # In pieces, as normalising is quadratic in a run of combining marks.
    pieces = re.findall(r"\w{1,200}+\W{0,200}+|\W{1,200}+", text)
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).translate(_LOOK_ALIKES)


def folded(text: str) -> str:
    """The text as names are compared: no case and no typesetting, but every symbol kept."""
    if "\\" in text:
        text = _TYPESET.sub(r"\1", text).replace("\\_", "_").replace("\\ ", " ")
    return standard_characters(text).casefold().replace("−", "-")


def _slashed(fraction: re.Match[str]) -> str:
    terms = (fraction[1] or fraction[2] or "", fraction[3] or fraction[4] or "")
    return "/".join(term if _SIMPLE_TERM.fullmatch(term) else f"({term})" for term in map(str.strip, terms))
