"""What the rows show about how their answers must be read: a rating scale, and the details that are the task."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from icl_bench.core import Answers, Detail, Prompt
from icl_bench.tasks.messages import written_text
from icl_bench.tasks.own.records import Record


def with_conventions(prompt: Prompt, rows: Sequence[Record]) -> tuple[Answers, list[str]]:
    """The prompt's answers with what the rows show, and notes on it."""
    answers, notes = prompt.answers, []
    if answers.scorer == "exact" and answers.kind in ("number", "label") and (top := _top_of_scale(prompt, rows)):
        answers = replace(answers, out_of=top)
    if answers.scorer in ("exact", "f1") and answers.kind == "text" and (details := _details_that_count(rows)):
        answers = replace(answers, details=details)
        notes.append(f"Golds differ from their inputs in these, so they count in a reply: {', '.join(details)}.")
    return answers, notes


# A rating scale

_USUAL_TOPS = (5, 10, 100)
_RATING = re.compile(r"\d{1,3}(?:\.\d)?")
_NAMED_TOP = re.compile(
    r"(?:\b[01] ?(?:\([^()]*\) )?(?:-|–|to|and|through|\.\.) ?|\bout of |[a-z>}]/)(\d{1,3})\b", re.I
)
_ABOUT_RATING = re.compile(r"\b(?:rat(?:e|ing)|scor(?:e|ing)|grade|stars?|scale|out of)\b", re.I)


def _top_of_scale(prompt: Prompt, rows: Sequence[Record]) -> int | None:
    golds = [row.answer for row in rows if re.search(r"\d", row.answer)]  # a word such as NA may stand among them
    if not golds or not all(map(_RATING.fullmatch, golds)):
        return None
    values = set(map(float, golds))
    messages = [*prompt.chat.opening, *prompt.chat.closing] if prompt.chat else []
    wording = [prompt.instruction, *map(written_text, messages)]
    wording += [prompt.template.query, prompt.template.answer] if prompt.template else []
    named = [{int(top) for top in _NAMED_TOP.findall(row.question)} for row in rows]
    tops = set(map(int, _NAMED_TOP.findall("\n".join(wording)))) | set.intersection(*named)
    if fitting := [top for top in tops if top >= max(values) and top > 1]:
        return min(fitting)
    # With no scale named, the golds must look like one: sums and shares have fractions for answers.
    is_rating = _ABOUT_RATING.search("\n".join(wording)) or all(_ABOUT_RATING.search(row.question) for row in rows)
    is_few_steps = 1 < max(values) <= 10 and all(value >= 1 or not value for value in values)
    if (is_rating and max(values) > 1) or (is_few_steps and len(golds) >= 2 * len(values)):
        return next((top for top in _USUAL_TOPS if top >= max(values)), None)
    return None


# Case, a leading article and closing punctuation, where a gold is its input with corrections

_ARTICLES = ("a", "an", "the")
_SHARE_OF_WORDS_KEPT = 0.6
_SHARE_OF_ROWS = 0.1


def _details_that_count(rows: Sequence[Record]) -> tuple[Detail, ...]:
    edits = [(text, row.answer) for row in rows if (text := _edited_input(row))]
    counts = Counter(detail for text, gold in edits for detail in _changed(text, gold))
    # Where most golds are corrections, one row shows it. Elsewhere a few are chance, as "hotel" for "Hotel".
    least = 1 if 2 * len(edits) > len(rows) else max(2, _SHARE_OF_ROWS * len(rows))
    return tuple(detail for detail in get_args(Detail) if counts[detail] >= least)


def _edited_input(row: Record) -> str | None:
    """The part of the input that the gold is a corrected copy of. An instruction may stand before it."""
    wholes = [row.question, *(row.columns or {}).values()]
    ends = [re.split(r": |\n", row.question)[-1], row.question.partition(": ")[2]]
    gold = _content(row.answer)
    for text in filter(None, (*ends, *wholes, *re.findall(r'["“]([^"“”]+)["”]', row.question))):
        words = _content(text)
        kept = (Counter(words) & Counter(gold)).total()
        if gold and ("".join(words) == "".join(gold) or kept >= _SHARE_OF_WORDS_KEPT * max(len(words), len(gold))):
            return text.strip('"“” ')
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _content(text: str) -> list[str]:
    return [word for word in _words(text.casefold()) if word not in _ARTICLES]


def _changed(text: str, gold: str) -> list[Detail]:
    def article(text: str) -> list[str]:
        return [word for word in _words(text.casefold())[:1] if word in _ARTICLES]

    letters = "".join(_words(text))
    words = [word for word in _words(gold) if len(word) > 1 or word == "I"]  # any text holds some single letter
    has_new_capital = gold[:1].isupper() and text[:1].islower()
    changes: dict[Detail, bool] = {
        "case": has_new_capital or any(word not in letters and word.casefold() in letters.casefold() for word in words),
        "leading article": article(text) != article(gold),
        "closing punctuation": _closing(text) != _closing(gold),
    }
    return [detail for detail, is_changed in changes.items() if is_changed]


def _closing(text: str) -> str:
    return text[len(text.rstrip(".!?,;。！？।")) :]
