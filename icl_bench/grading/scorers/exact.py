"""1 if the answer is the gold answer, and otherwise 0."""

from functools import cached_property, lru_cache

from icl_bench.core import Row, Task
from icl_bench.grading.comparison import is_right
from icl_bench.grading.extraction import extract_answer, extract_label, extract_yesno
from icl_bench.grading.json_values import canonical
from icl_bench.grading.markup import fenced
from icl_bench.grading.numerals import with_decimal_points
from icl_bench.grading.scorers.json_fields import JsonFields
from icl_bench.grading.scorers.label_set import LabelSet
from icl_bench.grading.texts import normalised
from icl_bench.grading.wording import Wording

_GOLDS_LOOKED_AT = 200
_SHARE_OF_LONG_GOLDS = 0.2


@lru_cache(maxsize=4096)
def is_long(gold: str) -> bool:
    """Whether the rules for short answers would read only a part of this text: a first line, sentence or clause."""
    replies = (gold, f"The answer is {gold}.")
    return any(extract_answer(reply, "text") != normalised(gold) for reply in replies)


def _as_json(gold: str) -> str | None:
    return canonical(gold) if gold.startswith(("{", "[")) else None


class Exact:
    def __init__(self, task: Task) -> None:
        self._task, self._wording = task, Wording(task.prompt)
        self._json = JsonFields(task)
        self._lists = LabelSet(task) if any("," in label for label in task.answers.labels) else None

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        task = self._task
        if task.answers.kind == "text":
            return self._read_text(query, reply, cut_off)
        text = self._wording.in_our_words(reply)
        if task.answers.kind == "label":
            return self._with_extra_labels(query, reply, extract_label(text, task.answers.labels, cut_off))
        if task.answers.kind == "yesno":
            return extract_yesno(text, query.question, cut_off, task.answers.yes_no)
        if task.answers.kind == "number" and task.answers.decimal == ",":
            text = with_decimal_points(text)
        return extract_answer(text, task.answers.kind, query.choices, cut_off)

    def compare(self, answer: str, gold: str) -> float:
        if self._task.answers.kind != "text":
            return float(is_right(answer, gold, self._task.answers.kind))
        if value := _as_json(gold):
            return float(canonical(answer) == value)
        return float(normalised(answer) == normalised(gold))

    def _read_text(self, query: Row, reply: str, cut_off: bool) -> str | None:
        """The golds' form says how much of the reply is its answer. An unlabelled row goes by the task's."""
        golds = (query.answer, *query.accepted) if query.answer else self._some_golds[:1]
        if golds and all(map(_as_json, golds)):
            return self._json.read(query, reply, cut_off)
        if not self._has_long_answers and not any(map(is_long, golds)):
            return extract_answer(self._wording.in_our_words(reply), "text", truncated=cut_off)
        answer = self._wording.whole_answer(reply, cut_off)
        if answer and "```" not in query.answer:
            answer = fenced(answer) or answer
        return answer and normalised(answer)

    @cached_property
    def _some_golds(self) -> tuple[str, ...]:
        """Taken by id, so that the order of the file's rows changes no score."""
        labelled = sorted((query for query in self._task.queries if query.answer), key=lambda query: query.id)
        step = len(labelled) // _GOLDS_LOOKED_AT + 1
        return tuple(query.answer for query in labelled[::step])

    @cached_property
    def _has_long_answers(self) -> bool:
        """Among long answers, a reply that goes on past a one-line gold is another answer, not a remark."""
        return sum(map(is_long, self._some_golds)) > _SHARE_OF_LONG_GOLDS * len(self._some_golds)

    def _with_extra_labels(self, query: Row, reply: str, label: str | None) -> str | None:
        """Where a gold may be a list of labels, a reply that lists more than one class does not give that class."""
        if not self._lists or label is None:
            return label
        listed = self._lists.read(query, reply, cut_off=False)
        return listed if listed and self._lists.labels_in(listed) > {label} else label
