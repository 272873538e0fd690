"""Keep the part of a reply that answers the question asked, and turn its markup into plain text."""

import re
import unicodedata
from functools import lru_cache
from itertools import islice

from icl_bench.grading import languages

# Ends a truncated reply, so that a pattern can tell a finished answer from one that was cut short.
CUT = "\0"
# The reasons for a reply's end that leave it unfinished.
CUT_OFF = frozenset({"length", "repetition", "content_filter"})

_THINKING = r"(?:think|thinking|thought|reasoning|scratchpad|inner_monologue)"
_THINKING_TAG = re.compile(
    rf"[<\[◁](?P<end>/)?(?:\w{{1,12}}:)?{_THINKING}[>\]▷]|<\|(?:begin_of|start"
    rf"|(?P<end_token>end(?:_of)?))_{_THINKING}\|>"
    r"|<\|channel>thought|(?P<end_channel><channel\|>)",
    re.I,
)
_RESPONSE_TOKEN = re.compile(r"<\|(?:begin_of|end_of|start|end)_(?:solution|response|box)\|>", re.I)
# The harmony format. A server that drops its tokens leaves "analysis...assistantfinal...".
_CHANNEL = re.compile(r"<\|channel\|> ?\w|\Aanalysis[A-Z]\w* \w|assistantfinal")
_FINAL_CHANNEL = re.compile(
    r"<\|channel\|> ?final\b(?:[^<]{0,40}<\|constrain\|>)?[^<]{0,40}<\|message\|>|assistantfinal"
)
_SIGNS_OF_THINKING = ("<", "[", "◁", "analysis", "assistantfinal")  # each of those patterns holds one
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|eot|endoftext|end_of_text|end|return)\|>|<end_of_turn>|</s>")
_QUESTION_LABEL = r"Q(?:uestion|UESTION)?(?: ?\d{1,3})?\*{0,2}:"
_ANSWER_LABEL = r"[*#]{0,4} ?(?:A|Answer|ANSWER|answer|Assistant)\*{0,2}:(?:\*\*(?!\w))?"
_PREAMBLE = r"(?:Sure|Okay|Certainly|Here|Let's|Let us)\b[^\d\n]{0,80}(?::|step\.)\s++"
_ECHO = re.compile(rf"(?:{_PREAMBLE}|{_ANSWER_LABEL})?[*# ]{{0,6}}{_QUESTION_LABEL}")
_ECHO_END = re.compile(rf"(?:\n|[?.] ){_ANSWER_LABEL}")
_ECHOED_LINE = re.compile(r"\s*+(?:[^\n]*\?|[^\n]*)")
_QUESTION = re.compile(_QUESTION_LABEL)
_SENTENCE_START = re.compile(r"(?:\n|[.!?)*] )[ \t*#>]*\Z")
_NEXT_TURN = re.compile(
    r"\n[ *#]{0,6}(?:(?P<speaker>User|USER|Human|HUMAN)\**(?::|\n)"
    rf"|(?:(?:Next|New|Another) (?:question|problem)|Problem|Exercise|Example|Input|Instruction|{languages.QUESTION})"
    rf"(?: ?\d{{1,3}})?\** ?[:：]|(?=[^\n]{{12,400}}\?\s*\n{_ANSWER_LABEL}))"
)
_HAS_ANSWERED = re.compile(
    rf"answer(?: is|\**:) *[^\s:]|\\boxed|#### \d|{languages.CUE}|\A\S+(?: \S+)?(?<![:*])\s*\Z", re.I
)
_ABOUT_THE_ANSWER = re.compile(
    r"\b(?:wait|but|really|sure|(?:is|was) (?:that|this)|did (?:i|we)|i (?:forgot|missed))\b", re.I
)
_MOST_TURNS = 20
_SPEAKER = re.compile(rf"(?:{_ANSWER_LABEL}\s*+)++")


def own_answer(text: str, truncated: bool, *, has_lines: bool = False) -> str:
    """The reply without thinking, an echoed or invented question, and the speaker's label.

    `has_lines` says that an answer may have several, so that one such as "User:" may be a part of it.
    """
    reply = text.replace(CUT, " ").replace("\r", "")
    if truncated:
        reply += CUT
    reply = _END_OF_TURN.split(without_thinking(reply), maxsplit=1)[0]
    if "Q" in reply:
        # A question after a blank first line follows an empty answer: it is invented, not echoed.
        is_blank = text.startswith("\n\n")
        reply = _before_next_question(reply) if is_blank else _without_questions(reply.lstrip())
    reply = reply.strip() if has_lines else _before_next_turn(reply.strip())
    speaker = _SPEAKER.match(reply)
    return reply[speaker.end() :] if speaker else reply


def without_thinking(reply: str) -> str:
    if not any(map(reply.__contains__, _SIGNS_OF_THINKING)):
        return reply
    if _CHANNEL.search(reply):
        _, *finals = _FINAL_CHANNEL.split(reply)
        reply = finals[-1] if finals else CUT * reply.endswith(CUT)
    kept, position, thinking = list[str](), 0, False
    for tag in _THINKING_TAG.finditer(reply):
        is_end = tag.lastgroup is not None
        if not thinking:  # at an end, the chat template opened the block
            kept = [] if is_end else [*kept, reply[position : tag.start()]]
        position, thinking = tag.end(), not is_end
    if not thinking or reply.endswith(CUT):
        kept.append(CUT if thinking else reply[position:])
    return _RESPONSE_TOKEN.sub("", "\n".join(kept))


def _without_questions(reply: str) -> str:
    echo = _ECHO.match(reply)
    if not echo:
        return _before_next_question(reply)
    reply = _before_next_question(reply[echo.end() :])
    end = _ECHO_END.search(reply) or _ECHOED_LINE.match(reply)
    return reply[end.end() :] if end else ""


def _before_next_question(reply: str) -> str:
    for label in _QUESTION.finditer(reply):
        if _SENTENCE_START.search(reply, max(label.start() - 12, 0), label.start()):
            return reply[: label.start()].rstrip("#> \t")
    return reply


def _before_next_turn(reply: str) -> str:
    """Working too may have a line such as "Problem:", so only one after an answer starts another question."""
    for turn in islice(_NEXT_TURN.finditer(reply), _MOST_TURNS):
        before = reply[: turn.start()]
        asks_itself = _ABOUT_THE_ANSWER.search(reply[turn.end() :].partition("\n")[0])
        if turn["speaker"] or (_HAS_ANSWERED.search(before) and not asks_itself):
            return before.rstrip()
    return reply


# LaTeX, Markdown and typographic characters

_MARKUP = re.compile(r"[^\n -~]|[\\{$*`<]|Rs|USD|= - ")
_LOOK_ALIKES = str.maketrans("–‐‑‒⁄", "----/")
_OTHER_MARK = re.compile(r"[^\w\0-\x7f]")
# Unicode files some quotation marks as brackets or symbols, so their names count beside their categories.
_QUOTE_NAME = re.compile(
    r"QUOTATION MARK|(?:CORNER|LENTICULAR) BRACKET|^(?:LEFT|RIGHT) ANGLE BRACKET|DOUBLE ANGLE BRACKET"
)
_QUOTED = re.compile(r'"([^"\n]*)"')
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


def usual_quotes(text: str) -> str:
    """The quotation marks of any language as those of a keyboard, without the spaces that French puts inside them."""
    if text.isascii():
        return text
    usual = _OTHER_MARK.sub(lambda mark: _usual_quote(mark[0]), text)
    return text if usual == text else _QUOTED.sub(lambda quoted: f'"{quoted[1].strip()}"', usual)


@lru_cache(maxsize=1024)
def _usual_quote(mark: str) -> str:
    if mark in "‘’‚‛":  # these are apostrophes too
        return "'"
    is_quote = unicodedata.category(mark) in ("Pi", "Pf") or _QUOTE_NAME.search(unicodedata.name(mark, ""))
    return '"' if is_quote else mark


def standard_characters(text: str) -> str:
    """One spelling for accents, full-width forms, dashes and quotes."""
    if text.isascii():
        return text
    # In pieces, as normalising is quadratic in a run of combining marks.
    pieces = re.findall(r"\w{1,200}+\W{0,200}+|\W{1,200}+", usual_quotes(text))
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).translate(_LOOK_ALIKES)


def folded(text: str) -> str:
    """The text as names are compared: no case and no typesetting, but every symbol kept."""
    return without_typesetting(text).casefold()


def without_typesetting(text: str) -> str:
    if "\\" in text:
        text = _TYPESET.sub(r"\1", text).replace("\\_", "_").replace("\\ ", " ")
    return standard_characters(text).replace("−", "-")


def _slashed(fraction: re.Match[str]) -> str:
    terms = (fraction[1] or fraction[2] or "", fraction[3] or fraction[4] or "")
    return "/".join(term if _SIMPLE_TERM.fullmatch(term) else f"({term})" for term in map(str.strip, terms))
