"""A recipe and a row -> a request. A recording is found by its request, so a change of any text here orphans it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from icl_bench.core import EXAMPLES, NUMBER, Chat, Examples, Message, Recipe, Request, Row, answer_field
from icl_bench.runtime import fill
from icl_bench.tasks.messages import prefixed, with_texts, without_cache_marks, written_text
from icl_bench.tasks.placeholders import is_jinja, render
from icl_bench.tasks.replies import call_turns, calls_for, json_reply

Messages = list[dict[str, Any]]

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
        self._worded: dict[int, tuple[Row, list[Message]]] = {}

    def request(self, query: Row, demos: Sequence[Row], draw: int = 0) -> Request:
        """`demos` are those that the recipe shows this query, in their order."""
        model, chat = self._model, self._prompt.chat
        prompt = self._own_messages(chat, query, demos) if chat else self._laid_out(query, demos)
        ours: dict[str, Any] = {"model": model.name, "prompt" if isinstance(prompt, str) else "messages": prompt}
        body = {name: value for name, value in ours.items() if name not in model.fields} | {**model.fields, **ours}
        if draw and model.fields.get("temperature") == 0:
            body["temperature"] = _SAMPLING_TEMPERATURE
        if draw and isinstance(body.get("seed"), int):
            body["seed"] += draw  # or every sample would be the same
        return Request(body, draw, prices=model.prices)

    def _laid_out(self, query: Row, demos: Sequence[Row]) -> Messages | str:
        prompt, shown = self._prompt, [[turn["content"] for turn in self.turns(demo)] for demo in demos]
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
        if form := self._prompt.examples:
            texts = (self.example(form, demo, str(number)) for number, demo in enumerate(demos, form.first))
            written = f"{form.opening}{form.between.join(texts)}{form.closing}" if demos else ""
            values |= {EXAMPLES: written, NUMBER: str(form.first + len(demos))}

        def filled(messages: Sequence[Message]) -> Messages:
            return [with_texts(message, lambda text: render(text, values, looped)) for message in messages]

        turns: list[Message] = [] if chat.loops or form else [turn for demo in demos for turn in self.turns(demo)]
        turns += filled(chat.closing)
        turns[-1] = prefixed(turns[-1], self._question_label)
        first = next(place for place, turn in enumerate(turns) if turn["role"] == "user")
        turns[first] = prefixed(turns[first], chat.preamble)
        prefill = [reply.prefill] if (reply := self._prompt.reply) and reply.prefill else []
        return [*self._messages([]), *filled(chat.opening), *map(dict, turns), *filled(prefill)]

    def example(self, form: Examples, demo: Row, number: str) -> str:
        """A demo as it is written out inside a message."""
        if demo.turns:
            return fill(demo.turns[0]["content"], {NUMBER: number})
        values = self._demo_values(demo)
        reply = fill(form.reply, values) if form.reply else self._answer(demo)
        return fill(form.form, values | {"answer": reply, NUMBER: number})

    def turns(self, demo: Row) -> list[Message]:
        """A demo's question and reply, and after a tool call its results."""
        if known := self._worded.get(id(demo)):
            return known[1]
        as_shown = replace(demo, columns=_demo_columns(demo))
        if demo.turns:
            asked, reply, *rest = demo.turns
            turns = [prefixed(asked, self._question_label), prefixed(reply, self._answer_label), *rest]
        elif chat := self._prompt.chat:
            turns = [prefixed(self._own_question(chat, as_shown), self._question_label), *self._reply(demo)]
        else:
            turns = [{"role": "user", "content": self._question(as_shown)}, *self._reply(demo)]
        self._worded[id(demo)] = demo, turns
        return turns

    def _own_question(self, chat: Chat, demo: Row) -> Message:
        """A demo is one user turn, so the inputs that a query has in other messages go before it."""
        values, last = self._values(demo), written_text(chat.closing[-1])
        elsewhere = [] if is_jinja(last) else [name for name in self._prompt.inputs if f"{{{name}}}" not in last]
        asked = with_texts(without_cache_marks(chat.closing[-1]), lambda text: render(text, values))
        lead = paragraphs(*(values[name] for name in elsewhere))
        return prefixed(asked, lead + "\n\n" if lead and written_text(asked) else lead)

    def _reply(self, demo: Row) -> list[Message]:
        form, text = self._prompt.reply, self._answer(demo)
        if form and (calls := calls_for(form, text, self._demo_values(demo))):
            return call_turns(form, calls, demo.id)
        return [{"role": "assistant", "content": self._answer_label + text}]

    def _values(self, row: Row) -> dict[str, str]:
        options = {} if self._prompt.choices_in_question else row.choices or {}
        choices = " ".join(f"({letter}) {text}" for letter, text in options.items())
        return {"question": row.question, "choices": choices, **(row.columns or {})}

    def _demo_values(self, demo: Row) -> dict[str, str]:
        answered = {"answer": self._answers.spelled(demo.answer), "rationale": demo.rationale}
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
            if (form := self._prompt.reply) and form.schema is not None:
                return json_reply(form, wording, values)
            if self._answers.scorer == "set" and '["{answer}"]' in wording:
                values["answer"] = json.dumps(demo.answer.split(", "), ensure_ascii=False)[2:-2]
            elif self._prompt.chat and '"{answer}"' in wording and answer_field(wording):
                values["answer"] = json.dumps(values["answer"], ensure_ascii=False)[1:-1]
            return fill(wording, values)
        answer = f"({demo.answer})" if self._answers.kind == "choice" else self._answers.spelled(demo.answer)
        return f"{demo.rationale + ' ' if self._cot else ''}The answer is {answer}."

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
