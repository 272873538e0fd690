"""A recipe and a row -> a request. A recording is found by its request, so a change of any text here orphans it."""

import json
from collections.abc import Sequence
from dataclasses import replace

from icl_bench.core import Chat, Message, Recipe, Request, Row, answer_field
from icl_bench.runtime import fill
from icl_bench.tasks.placeholders import is_jinja, render

Messages = list[dict[str, str]]

_SAMPLING_TEMPERATURE = 0.7
# Small models copy a placeholder that is made of words, so only two kinds have one.
_CLOSINGS = {
    "number": 'the sentence "The answer is <number>."',
    "choice": 'the sentence "The answer is (<letter>)."',
    "yesno": 'the sentence "The answer is {yes}." or "The answer is {no}."',
    "label": 'the words "The answer is" and one of these labels: {labels}',
    "text": 'the words "The answer is" and your answer.',
    "set": 'the words "The answer is" and all of these labels that apply, with commas between them: {labels}',
}


class Requests:
    """Builds the requests of one recipe, for measuring and for serving alike."""

    def __init__(self, recipe: Recipe) -> None:
        self._model, self._prompt, self._answers = recipe.model, recipe.prompt, recipe.prompt.answers
        self._cot = recipe.prompt.strategy == "cot"
        usual_labels = ("", "") if recipe.prompt.template else ("Q: ", "A: ")
        self._question_label, self._answer_label = ("Question: ", "Answer: ") if recipe.prompt.retest else usual_labels
        # By the identity of each demo that was shown. The row is held, so that no other can take its place.
        self._worded: dict[int, tuple[Row, tuple[str, str]]] = {}

    def request(self, query: Row, demos: Sequence[Row], draw: int = 0) -> Request:
        """`demos` are those that the recipe shows this query, in their order."""
        model, chat = self._model, self._prompt.chat
        prompt = self._own_messages(chat, query, demos) if chat else self._laid_out(query, demos)
        body = {"model": model.name, "prompt" if isinstance(prompt, str) else "messages": prompt, **model.fields}
        if draw and model.fields.get("temperature") == 0:
            body["temperature"] = _SAMPLING_TEMPERATURE
        if draw and isinstance(body.get("seed"), int):
            body["seed"] += draw  # or every sample would be the same
        return Request(body, draw, prices=model.prices)

    def _laid_out(self, query: Row, demos: Sequence[Row]) -> Messages | str:
        prompt, shown = self._prompt, list(map(self._word, demos))
        question, instruction = self._question(query), prompt.instruction
        if not shown and not prompt.template:
            instruction = paragraphs(instruction, self._closing_request())
        if prompt.layout == "chat":
            turns = [text for demo in shown for text in demo] + [question]
            turns[0] = paragraphs(instruction, turns[0])
            return self._messages(turns)
        opening = f"{question}\n{self._answer_label}".rstrip()
        text = paragraphs(instruction, *map("\n".join, shown), opening)
        return self._messages([text]) if prompt.layout == "single" else paragraphs(prompt.system, text)

    def _messages(self, turns: list[str]) -> Messages:
        system = [{"role": "system", "content": self._prompt.system}] if self._prompt.system else []
        return system + [{"role": "assistant" if n % 2 else "user", "content": t} for n, t in enumerate(turns)]

    def _own_messages(self, chat: Chat, query: Row, demos: Sequence[Row]) -> Messages:
        values = self._values(query)
        looped = list(map(self._demo_values, demos)) if chat.loops else []

        def filled(messages: Sequence[Message]) -> Messages:
            return [{**message, "content": render(message["content"], values, looped)} for message in messages]

        turns = [] if chat.loops else [turn for demo in demos for turn in self._turns(chat, demo)]
        turns += filled(chat.closing)
        turns[-1]["content"] = self._question_label + turns[-1]["content"]
        first = next(turn for turn in turns if turn["role"] == "user")
        first["content"] = chat.preamble + first["content"]
        return self._messages([]) + filled(chat.opening) + turns

    def _turns(self, chat: Chat, demo: Row) -> Messages:
        question, answer = self._word(demo)
        asked, reply = demo.turns or (chat.closing[-1], {"role": "assistant"})
        return [{**asked, "content": question}, {**reply, "content": answer}]

    def _word(self, demo: Row) -> tuple[str, str]:
        if known := self._worded.get(id(demo)):
            return known[1]
        as_shown = replace(demo, columns=_demo_columns(demo))
        if demo.turns:
            worded = self._question_label + demo.turns[0]["content"], self._answer_label + demo.turns[1]["content"]
        elif chat := self._prompt.chat:
            worded = self._question_label + self._own_question(chat, as_shown), self._answer(demo)
        else:
            worded = self._question(as_shown), self._answer(demo)
        self._worded[id(demo)] = demo, worded
        return worded

    def _own_question(self, chat: Chat, demo: Row) -> str:
        """A demo is one user turn, so the inputs that a query has in other messages go before it."""
        values, last = self._values(demo), chat.closing[-1]["content"]
        elsewhere = [] if is_jinja(last) else [name for name in self._prompt.inputs if f"{{{name}}}" not in last]
        return paragraphs(*(values[name] for name in elsewhere), render(last, values))

    def _values(self, row: Row) -> dict[str, str]:
        options = {} if self._prompt.choices_in_question else row.choices or {}
        choices = " ".join(f"({letter}) {text}" for letter, text in options.items())
        return {"question": row.question, "choices": choices, **(row.columns or {})}

    def _demo_values(self, demo: Row) -> dict[str, str]:
        answered = {"answer": self._spelled(demo.answer), "rationale": demo.rationale}
        return self._values(demo) | _demo_columns(demo) | answered

    def _question(self, row: Row) -> str:
        values = self._values(row)
        if template := self._prompt.template:
            return self._question_label + fill(template.query, values)
        choices = values["choices"]
        return self._question_label + row.question + (choices and f" Answer Choices: {choices}")

    def _answer(self, demo: Row) -> str:
        if template := self._prompt.template:
            wording = template.cot_answer if self._cot else template.answer
            values = self._demo_values(demo)
            if self._answers.scorer == "set" and '["{answer}"]' in wording:
                values["answer"] = json.dumps(demo.answer.split(", "), ensure_ascii=False)[2:-2]
            elif self._prompt.chat and '"{answer}"' in wording and answer_field(wording):
                values["answer"] = json.dumps(values["answer"], ensure_ascii=False)[1:-1]
            return self._answer_label + fill(wording, values)
        answer = f"({demo.answer})" if self._answers.kind == "choice" else self._spelled(demo.answer)
        return f"{self._answer_label}{demo.rationale + ' ' if self._cot else ''}The answer is {answer}."

    def _spelled(self, answer: str) -> str:
        """A canonical answer in the words of the user's file."""
        if self._answers.kind == "yesno":
            return self._answers.yes_no[0 if answer == "yes" else 1]
        if self._answers.kind == "number" and self._answers.decimal == ",":
            return answer.replace(".", ",")
        return answer

    def _closing_request(self) -> str:
        """With no demos, nothing else shows the model how to answer."""
        answers = self._answers
        lead = "Reason step by step, then end with" if self._cot else "Reply with nothing but"
        words = {"yes": answers.yes_no[0], "no": answers.yes_no[1], "labels": ", ".join(answers.labels)}
        return f"{lead} {fill(_CLOSINGS['set' if answers.scorer == 'set' else answers.kind], words)}"


def _demo_columns(demo: Row) -> dict[str, str]:
    return {**(demo.columns or {}), **(demo.demo_columns or {})}


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
