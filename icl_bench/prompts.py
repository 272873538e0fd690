"""Trial -> prompt. A recording is found by its request, so changing any text here orphans recordings."""

import json
from collections.abc import Sequence
from dataclasses import replace

from icl_bench.core import BenchError, Chat, Message, Row, Task, answer_field
from icl_bench.tasks.placeholders import fill, is_jinja, render

LAYOUTS = ("chat", "single", "completion")

Messages = list[dict[str, str]]
Prompt = Messages | str

# Small models copy a placeholder that is made of words, so only two kinds have one.
_CLOSINGS = {
    "number": 'the sentence "The answer is <number>."',
    "choice": 'the sentence "The answer is (<letter>)."',
    "yesno": 'the sentence "The answer is {yes}." or "The answer is {no}."',
    "label": 'the words "The answer is" and one of these labels: {labels}',
    "text": 'the words "The answer is" and your answer.',
    "set": 'the words "The answer is" and all of these labels that apply, with commas between them: {labels}',
}


class Prompter:
    """Words the prompts of one task and strategy. The retest's wording changes the labels alone."""

    def __init__(self, task: Task, strategy: str, layout: str, system: str = "", *, retest: bool = False) -> None:
        self._task, self._cot, self._layout = task, strategy == "cot", layout
        self._system = _paragraphs(system, task.prompt.system)
        first_labels = ("", "") if task.prompt.template else ("Q: ", "A: ")
        self._question_label, self._answer_label = ("Question: ", "Answer: ") if retest else first_labels
        self._worded: dict[int, tuple[str, str]] = {}  # filled as demos are asked for, since a pool can be large
        if task.prompt.chat:
            _refuse_other_wording(task.name, task.prompt.chat, layout, system)

    def prompt(self, query: Row, demos: Sequence[int]) -> Prompt:
        """The prompt that asks a query after the given demos, in their order. They number `demos + pool` from 1."""
        if self._task.prompt.chat:
            return self._own_messages(self._task.prompt.chat, query, demos)
        shown = [self._worded.get(number) or self._word(number) for number in demos]
        question, instruction = self._question(query), self._task.prompt.instruction
        if not shown and not self._task.prompt.template:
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

    def _own_messages(self, prompt: Chat, query: Row, demos: Sequence[int]) -> Messages:
        values = self._values(query)
        looped = [self._demo_values(self._demo(number)) for number in demos] if prompt.loops else []

        def filled(messages: Sequence[Message]) -> Messages:
            return [{**message, "content": render(message["content"], values, looped)} for message in messages]

        turns = [] if prompt.loops else [turn for number in demos for turn in self._turns(prompt, number)]
        turns += filled(prompt.closing)
        turns[-1]["content"] = self._question_label + turns[-1]["content"]
        first = next(turn for turn in turns if turn["role"] == "user")
        first["content"] = prompt.preamble + first["content"]
        return self._messages([]) + filled(prompt.opening) + turns

    def _turns(self, prompt: Chat, number: int) -> Messages:
        question, answer = self._worded.get(number) or self._word(number)
        asked, reply = self._demo(number).turns or (prompt.closing[-1], {"role": "assistant"})
        return [{**asked, "content": question}, {**reply, "content": answer}]

    def _demo(self, number: int) -> Row:
        demos = self._task.demos
        return demos[number - 1] if number <= len(demos) else self._task.pool[number - 1 - len(demos)]

    def _word(self, number: int) -> tuple[str, str]:
        demo = self._demo(number)
        if demo.turns:
            worded = self._question_label + demo.turns[0]["content"], self._answer_label + demo.turns[1]["content"]
        elif prompt := self._task.prompt.chat:
            worded = self._question_label + self._own_question(prompt, demo), self._answer(demo)
        else:
            worded = (
                self._question(replace(demo, columns={**(demo.columns or {}), **(demo.demo_columns or {})})),
                self._answer(demo),
            )
        self._worded[number] = worded
        return worded

    def _own_question(self, prompt: Chat, demo: Row) -> str:
        """A demo is one user turn, so the inputs that a query has in other messages go before it."""
        values, last = self._values(demo) | dict(demo.demo_columns or {}), prompt.closing[-1]["content"]
        elsewhere = [] if is_jinja(last) else [name for name in self._task.prompt.inputs if f"{{{name}}}" not in last]
        return _paragraphs(*(values[name] for name in elsewhere), render(last, values))

    def _values(self, example: Row) -> dict[str, str]:
        options = {} if self._task.prompt.choices_in_question else example.choices or {}
        choices = " ".join(f"({letter}) {text}" for letter, text in options.items())
        return {"question": example.question, "choices": choices, **(example.columns or {})}

    def _demo_values(self, demo: Row) -> dict[str, str]:
        return (
            self._values(demo)
            | dict(demo.demo_columns or {})
            | {"answer": self._spelled(demo.answer), "rationale": demo.rationale}
        )

    def _question(self, example: Row) -> str:
        values = self._values(example)
        if template := self._task.prompt.template:
            return self._question_label + fill(template.query, values)
        choices = values["choices"]
        return self._question_label + example.question + (choices and f" Answer Choices: {choices}")

    def _answer(self, demo: Row) -> str:
        if template := self._task.prompt.template:
            wording = template.cot_answer if self._cot else template.answer
            values = self._demo_values(demo)
            if self._task.answers.scorer == "set" and '["{answer}"]' in wording:
                values["answer"] = json.dumps(demo.answer.split(", "), ensure_ascii=False)[2:-2]
            elif self._task.prompt.chat and '"{answer}"' in wording and answer_field(wording):
                values["answer"] = json.dumps(values["answer"], ensure_ascii=False)[1:-1]
            return self._answer_label + fill(wording, values)
        answer = f"({demo.answer})" if self._task.answers.kind == "choice" else self._spelled(demo.answer)
        return f"{self._answer_label}{demo.rationale + ' ' if self._cot else ''}The answer is {answer}."

    def _spelled(self, answer: str) -> str:
        """A canonical answer in the words of the user's file."""
        if self._task.answers.kind == "yesno":
            return self._task.answers.yes_no[0] if answer == "yes" else self._task.answers.yes_no[1]
        if self._task.answers.kind == "number" and self._task.answers.decimal == ",":
            return answer.replace(".", ",")
        return answer

    def _closing_request(self) -> str:
        """With no demos, nothing else shows the model how to answer."""
        task = self._task
        lead = "Reason step by step, then end with" if self._cot else "Reply with nothing but"
        words = {"yes": task.answers.yes_no[0], "no": task.answers.yes_no[1], "labels": ", ".join(task.answers.labels)}
        return f"{lead} {fill(_CLOSINGS['set' if task.answers.scorer == 'set' else task.answers.kind], words)}"


def _refuse_other_wording(name: str, prompt: Chat, layout: str, system: str) -> None:
    if layout != "chat":
        raise BenchError(f"{name} has chat messages of its own, so it cannot go with --icl-layout {layout}.")
    if system and any(message["role"] in ("system", "developer") for message in prompt.opening + prompt.closing):
        raise BenchError(f"{name} has a system message of its own, so it cannot go with --icl-system.")


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
