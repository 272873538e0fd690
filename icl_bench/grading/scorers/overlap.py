"""Scores for free text, by how much it shares with the gold."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable

from icl_bench.core import Row, Task
from icl_bench.grading.cleaning import CUT
from icl_bench.grading.markup import fenced, folded, standard_characters
from icl_bench.grading.scorers.extras import library_for
from icl_bench.grading.texts import normalised
from icl_bench.grading.wording import Wording
from icl_bench.grading.words import scripts_apart, tokens, whole_words


def f1(given: Iterable[Hashable], expected: Iterable[Hashable]) -> float:
    given_counts, expected_counts = Counter(given), Counter(expected)
    shared = (given_counts & expected_counts).total()
    return 2 * shared / (given_counts.total() + expected_counts.total()) if shared else 0.0


class WholeText:
    """Reads all of an answer, however many lines and sentences it has."""

    def __init__(self, task: Task) -> None:
        self._wording = Wording(task.prompt)

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        answer = self._wording.whole_answer(reply, cut_off)
        if answer and _is_one_code_block(answer) and "```" not in query.answer:
            return fenced(answer) or None
        return answer

    def compare(self, answer: str, gold: str) -> float:
        return float(normalised(answer) == normalised(gold))


def _is_one_code_block(text: str) -> bool:
    return text.startswith("```") and text.rstrip(".").endswith("```") and text.count("```") == 2


class Contains(WholeText):
    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        text = self._wording.own_part(reply, cut_off)
        if CUT not in text:
            return text or None
        # Without the gold, nobody can tell whether the rest of the reply would have held it.
        finished = re.sub(r"(?<!\w)\w*+\0", "", text)
        is_found = any(self.compare(finished, gold) for gold in (query.answer, *query.accepted) if gold)
        return finished if is_found else None

    def compare(self, answer: str, gold: str) -> float:
        # Unlike `normalised`, this keeps a leading article: "The Who" does not stand in "who knows".
        wanted = _searchable(gold)
        wanted = wanted.rstrip(". ") or wanted
        return float(bool(wanted and re.search(whole_words(wanted), _searchable(answer))))


def _searchable(text: str) -> str:
    return " ".join(scripts_apart(folded(text)).split())


class TokenF1(WholeText):
    def compare(self, answer: str, gold: str) -> float:
        # Equal texts score 1 even where they are all punctuation.
        return super().compare(answer, gold) or f1(tokens(normalised(answer)), tokens(normalised(gold)))


class Chrf(WholeText):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._metric = library_for("chrf", "sacrebleu").CHRF()
        # The usual wording closes a demo with a full stop of its own, which is no part of the answer.
        self._adds_full_stop = task.prompt.template is None or "{answer}." in task.prompt.template.answer

    def compare(self, answer: str, gold: str) -> float:
        if self._adds_full_stop:
            answer, gold = answer.rstrip(".") or answer, gold.rstrip(".") or gold
        percent: float = self._metric.sentence_score(standard_characters(answer), [standard_characters(gold)]).score
        return percent / 100
