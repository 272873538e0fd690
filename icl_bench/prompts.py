"""Trial -> prompt. A recording is found by its request, so changing any text here orphans recordings."""

import re
from collections.abc import Sequence

from icl_bench.core.task import Demo, Query, Task

LAYOUTS = ("chat", "single", "completion")

Messages = list[dict[str, str]]
Prompt = Messages | str

_PLACEHOLDER = re.compile(r"\{(question|choices|answer|rationale)\}")
# Small models copy a placeholder that is made of words, so only two kinds have one.
_CLOSINGS = {
    "number": 'the sentence "The answer is <number>."',
    "choice": 'the sentence "The answer is (<letter>)."',
    "yesno": 'the sentence "The answer is yes." or "The answer is no."',
    "label": 'the words "The answer is" and one of these labels: ',
    "text": 'the words "The answer is" and your answer.',
}


class Prompter:
    """Words the prompts of one task and strategy. The retest's wording changes the labels alone."""

    def __init__(self, task: Task, strategy: str, layout: str, system: str = "", *, retest: bool = False) -> None:
        self._task, self._cot, self._layout = task, strategy == "cot", layout
        self._system = _paragraphs(system, task.system)
        first_labels = ("", "") if task.template else ("Q: ", "A: ")
        self._question_label, self._answer_label = ("Question: ", "Answer: ") if retest else first_labels
        self._demos = [(self._question(demo), self._answer(demo)) for demo in task.demos]

    def prompt(self, query: Query, demos: Sequence[int]) -> Prompt:
        """The prompt that asks a query after the given demos, which are numbered from 1."""
        shown, question = [self._demos[number - 1] for number in demos], self._question(query)
        instruction = self._task.instruction
        if not shown and not self._task.template:
            instruction = _paragraphs(instruction, self._closing_request())
        if self._layout == "chat":
            turns = [text for demo in shown for text in demo] + [question]
            turns[0] = _paragraphs(instruction, turns[0])
            return self._messages(turns)
        opening = f"{question}\n{self._answer_label}".rstrip()
        text = _paragraphs(instruction, *map("\n".join, shown), opening)
        return self._messages([text]) if self._layout == "single" else _paragraphs(self._system, text)

    def _messages(self, turns: list[str]) -> Messages:
        system = [{"role": "system", "content": self._system}] if self._system else []
        return system + [{"role": "assistant" if n % 2 else "user", "content": t} for n, t in enumerate(turns)]

    def _question(self, example: Query | Demo) -> str:
        choices = " ".join(f"({letter}) {text}" for letter, text in (example.choices or {}).items())
        if template := self._task.template:
            return self._question_label + _fill(template.query, question=example.question, choices=choices)
        return self._question_label + example.question + (choices and f" Answer Choices: {choices}")

    def _answer(self, demo: Demo) -> str:
        if template := self._task.template:
            wording = template.cot_answer if self._cot else template.answer
            return self._answer_label + _fill(wording, answer=demo.answer, rationale=demo.rationale)
        answer = f"({demo.answer})" if self._task.kind == "choice" else demo.answer
        return f"{self._answer_label}{demo.rationale + ' ' if self._cot else ''}The answer is {answer}."

    def _closing_request(self) -> str:
        """With no demos, nothing else shows the model how to answer."""
        lead = "Reason step by step, then end with" if self._cot else "Reply with nothing but"
        return f"{lead} {_CLOSINGS[self._task.kind]}{', '.join(self._task.labels)}"


def _fill(template: str, **values: str) -> str:
    # One pass, so that braces in a question or in JSON wording stay text.
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
