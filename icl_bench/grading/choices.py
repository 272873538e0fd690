"""Read the letter of a multiple-choice option."""

import re
from collections.abc import Mapping
from functools import lru_cache
from string import ascii_uppercase

from icl_bench.grading.caveats import without_caveats
from icl_bench.grading.cleaning import CUT, plain
from icl_bench.grading.names import Mention, Names, affirmed, comparable, is_hedge, settled
from icl_bench.grading.numbers import Numbers
from icl_bench.grading.reading import UNCLEAR, Cues
from icl_bench.grading.rejections import is_called_unfit
from icl_bench.grading.words import FILLER, REMARK, first_sentence, is_comment, refuses, sentences

_USUAL = re.compile(r" ?\(([A-Z])\)\.?")
_LEAD = re.compile(rf"(?:[\s:,*_\"'#>•]|- |(?i:{FILLER}))*+")
_BRACKETED = re.compile(r"[(\[] ?(?:[Oo]ption )?([A-Za-z]) ?[)\]\0](?! ?[-+*/^=] ?\d)|([A-Za-z])\)")
_BARE = re.compile(r"([A-Za-z])(?![^\W_]|[-'.&]\w| ?[=<>+^]| ?[-*/] ?\d)")
_ARTICLE = re.compile(rf"[aAiI](?:{CUT}| (?!{REMARK}|(?:or|and|is|seems|fits)\b)[\"'*]?[\w{CUT}])")
_RIVAL = re.compile(r"\(([A-Za-z])\)|(?<![\w'])([B-HJ-Z](?![\w'])|[A-Za-z](?![\w']| (?!or |and )\w|\.\w))")
_MARKED = re.compile(
    r"(?<![\w)])[(\[]([A-Za-z])[)\]]|\b(?i:option|choice|letter|answer) \(?([A-Z]|[b-z])\b\)?"
    r"|\A\W{0,3}([A-Z])(?:[).:]?\Z|\) )|\b([A-Z])(?= (?:is|seems) (?:the )?(?:right|correct|best)\b)"
    r"|\b(?:is|be|[Ii]t's|choose|pick|select|prefer|with|say|leaves|leaving|towards?|go for|take|[Ss]o|Therefore"
    r"|Thus),?"
    r" ([A-Z])(?:\)|[.!]?\Z|(?=[,;] | (?:but|or|over|rather|instead|because|since)\b))"
    r"|(?<=[Nn]ot |but )([A-HJ-Z])\b|\A([A-Z])[.!]\Z"
    r"""|"([A-Z])"|'([A-Z])'"""
)
_OPENING_END = re.compile(rf"\A[*_\"']*+(?:\Z|[\n.:,!{CUT}]| [-(]| ?{REMARK})")
_LIST_ITEM = re.compile(r"(?:^|(?<= )(?=\())[ *-]{0,4}(?:Option )?\(?([A-Za-z])[).:] ", re.M)
_ECHOED_OPTIONS = re.compile(r"answer choices:[^\n]*", re.I)
_REJECTED = re.compile(r"\b(?:wrong|incorrect|no\b[.,])", re.I)
_NUMBERS = Numbers()


class Choices:
    cues = Cues(
        # The exact answer is what the working gives, which need not be on offer.
        r"(?<!exact )(?<!precise )(?<!calculated )(?<!computed )answer"
        r"|(?:(?<=correct )|(?<=right )|(?<=best )|(?<=closest )|(?<=final )|(?<=appropriate )"
        r"|(?<=likely )|(?<=my ))(?:option|choice)",
        verdicts=r"(?<= is )correct(?=[.,!\n]| because|\Z)",
    )

    def __init__(self, options: Mapping[str, str] | None) -> None:
        self._options = options or dict.fromkeys(ascii_uppercase, "")

    def claims(self, text: str) -> str:
        return without_caveats(
            text, lambda claim: self.opening(claim) or self.implied(claim), "\n".join(self._options.values()).lower()
        )

    def stated(self, words: str) -> str | None:
        usual = _USUAL.fullmatch(words)
        return self._offered(usual[1]) if usual else self.stated_in_any_way(words)

    def stated_in_any_way(self, words: str) -> str | None:
        text = _LEAD.sub("", plain(words), count=1)
        if letter := self._leading_letter(text):
            return self._unless_hedged(letter, text)
        sentence = self.claims(first_sentence(text))
        claim = re.split(r"\b(?:because|since|but)\b", sentence)[0]
        letters = affirmed(claim, self._letters(claim))
        if letters:
            return letters.pop() if len(letters) == 1 else UNCLEAR
        if (named := self._names.leading(_key(first_sentence(words.lstrip(" :*\n"))))) is not None:
            return named
        if (value := _NUMBERS.stated(sentence)) is not None:
            return self._with_value(value) or self._by_letters(text) or UNCLEAR
        if CUT in sentence or not sentence or sentence.startswith("not ") or is_comment(sentence):
            return None
        if len(sentence.split()) > 4:  # a description, such as "a place where ..."
            return None
        return self._by_names(sentence) or UNCLEAR

    def opening(self, text: str) -> str | None:
        text = _LEAD.sub("", plain(text), count=1)
        letter = self._leading_letter(text)
        if not letter:
            sentence = first_sentence(text)
            is_short = len(sentence.split()) <= 3 or self._names.is_name(_key(sentence))
            is_answer = is_short and CUT not in sentence and not self._letters(text)
            return self._names.leading(_key(sentence)) if is_answer else None
        line = text[letter.end :].partition("\n")[0]
        if line.strip(" .") and (_walks_through_options(text) or _REJECTED.search(first_sentence(line))):
            return None
        answer = self._unless_hedged(letter, text)
        alone = _OPENING_END.match(line) or self._names.leading(_key(line)) or len(line.split()) <= 2
        is_own_text = _key(line) == _key(self._option(letter.key))  # it may read "cannot be told"
        rejected = not is_own_text and not affirmed(first_sentence(text), [letter])
        return answer if not answer or (alone and not rejected) else None

    def implied(self, text: str) -> str | None:
        text = _ECHOED_OPTIONS.sub("", plain(text))
        if (letter := self._by_letters(text)) is not None:
            return letter
        if refuses(text):
            return UNCLEAR
        return self._with_value(_NUMBERS.implied(text)) or self._by_names(text)

    @property
    def _names(self) -> Names:
        return _option_names(tuple(self._options.items()))

    def _offered(self, letter: str) -> str:
        return letter.upper() if letter.upper() in self._options or letter.lower() in self._options else UNCLEAR

    def _leading_letter(self, text: str) -> Mention | None:
        letter = _BRACKETED.match(text)
        if not letter:
            letter = _BARE.match(text)
            if not letter:
                return None
            sentence = _key(first_sentence(text))
            is_own_text = self._names.leading(_key(text[1:200])) == letter[0]
            is_option_text = self._names.is_name(sentence) and not (len(sentence) == 1 and self._offered(sentence))
            if is_option_text or (_ARTICLE.match(text) and not is_own_text):
                return None
        return Mention(letter[letter.lastindex or 0].upper(), *letter.span())

    def _unless_hedged(self, letter: Mention, text: str) -> str:
        rest = first_sentence("_" + text[letter.end : letter.end + 200])[1:]
        rival = _RIVAL.search(rest)
        if rival and (other := rival[rival.lastindex or 0].upper()) != letter.key and self._offered(other):
            between = _key(rest[: rival.start()]).replace(_key(self._option(letter.key)), "", 1)
            following = rest[rival.end() :]
            is_weighed = is_called_unfit(following) or self.claims(following) != following
            is_next_clause = "or" not in between and (len(following.split()) > 3 or is_weighed)
            if is_hedge(between) and not is_next_clause:
                return UNCLEAR
        return self._offered(letter.key)

    def _option(self, letter: str) -> str:
        return self._options.get(letter) or self._options.get(letter.lower(), "")

    def _letters(self, sentence: str) -> list[Mention]:
        found = ((self._offered(mark[mark.lastindex or 0]), mark) for mark in _MARKED.finditer(sentence))
        return [Mention(letter, *mark.span()) for letter, mark in found if letter]

    def _by_letters(self, text: str) -> str | None:
        parts = sentences(re.sub(r"(?m)^(\W{0,3}[A-Z])[.:] ", r"\1) ", text))
        return settled((sentence, self._letters(sentence)) for sentence in parts)

    def _by_names(self, text: str) -> str | None:
        """Numbers are left out: working mentions many, and only its result counts."""
        values = _option_values(tuple(self._options.items()))
        return settled(
            (sentence, [mention for mention in self._names.mentions(sentence) if mention.key not in values])
            for sentence in sentences(_key(text))
        )

    def _with_value(self, value: str | None) -> str | None:
        values = _option_values(tuple(self._options.items()))
        matches = [letter for letter in values if values[letter] == value]
        return matches[0] if len({_key(self._option(letter)) for letter in matches}) == 1 else None


def _key(text: str) -> str:
    return comparable(plain(text)).strip().removesuffix(".")


def _walks_through_options(text: str) -> bool:
    return [letter.upper() for letter in _LIST_ITEM.findall(text)[:2]] == ["A", "B"]


@lru_cache(maxsize=4096)
def _option_names(options: tuple[tuple[str, str], ...]) -> Names:
    """Each option's text, also without its article and in the other number. The first option wins a tie."""
    exact = {_key(text): letter.upper() for letter, text in reversed(options)}
    variants: dict[str, str] = {}
    for name, letter in exact.items():
        if re.fullmatch(r"[a-z' ]{3,}", name):
            stem = re.sub(r"\A(?:an?|the|to) ", "", name)
            variants |= dict.fromkeys((stem, f"{stem}s", f"{stem}es", re.sub(r"(?<=\w{3})s\Z", "", stem)), letter)
    return Names(variants | exact)


@lru_cache(maxsize=4096)
def _option_values(options: tuple[tuple[str, str], ...]) -> dict[str, str]:
    values = {letter.upper(): _NUMBERS.opening(text) for letter, text in options}
    return {letter: value for letter, value in values.items() if value}
