"""F1 over labels, in any order."""

import re

from icl_bench.core import Row, Task
from icl_bench.grading.markup import fenced
from icl_bench.grading.names import comparable
from icl_bench.grading.scorers.overlap import f1
from icl_bench.grading.wording import Wording

_SEPARATOR = r"[,;\n、]|(?<= )(?:and|&) "
_WRAPPING = r"""[ *_"'`\[\]{}.。]"""
_BULLET = re.compile(r"^ *+(?:[-•]|\d{1,2}[.)]) ", re.M)
_HEADING = re.compile(r"\A[^:,\n]{1,60}:[\s*]++")
_END_OF_LIST = re.compile(r"\n\n|\.\s|。| because ")


class LabelSet:
    def __init__(self, task: Task) -> None:
        self._wording = Wording(task.prompt)
        self._spellings = {comparable(label).strip(): label for label in reversed(task.answers.labels)}
        known = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True))) or "(?!)"
        # A known label is tried first, since it may itself hold a separator or a full stop.
        self._known = re.compile(
            rf"{_WRAPPING}{{0,12}}?({known})(?={_WRAPPING}*?(?:{_SEPARATOR}|{_END_OF_LIST.pattern}|\Z))"
        )
        self._item_end = re.compile(rf"(?P<last>{_END_OF_LIST.pattern}|\Z)|{_SEPARATOR}")

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        answer = self._wording.whole_answer(reply, cut_off)
        if answer is None:
            return None
        return ", ".join(sorted(self.labels_in(fenced(answer) or answer))) or None

    def compare(self, answer: str, gold: str) -> float:
        return f1(self.labels_in(answer), self.labels_in(gold))

    def labels_in(self, text: str) -> set[str]:
        """The items of the list that opens the text. Those that the task knows are spelled as it spells them."""
        text = comparable(_BULLET.sub("", text))
        if not self._known.match(text):
            text = _HEADING.sub("", text)
        labels, position = set(), 0
        while True:
            known = self._known.match(text, position)
            end = self._item_end.search(text, known.end() if known else position)
            assert end  # the end of the text ends an item
            labels.add(self._spellings[known[1]] if known else text[position : end.start()].strip(" *_\"'`[]{}."))
            if end["last"] is not None:
                return labels - {""}
            position = end.end()
