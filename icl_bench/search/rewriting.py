"""The teacher writes further wordings, from the instruction and the mistakes that were made under it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from icl_bench.core import EXAMPLES, NUMBER, TOKEN_FIELDS, Outcome, Prompt, Request
from icl_bench.engine.cell import Cell
from icl_bench.runtime import PLACEHOLDER
from icl_bench.tasks.messages import with_texts
from icl_bench.tasks.placeholders import is_jinja

MOST_WORDINGS, _MOST_MISTAKES, _LONGEST_TEXT, ROOM_TO_WRITE = 3, 20, 600, 4096
# A recording is found by its request, so this text never changes.
_BRIEF = (
    "A program sends a language model the instruction below, and the model made the mistakes that follow it. Write "
    "three better instructions that differ from each other. Each must serve for new inputs, so state general rules and "
    "quote no input. Keep the form of reply that the instruction asks for, and every placeholder in braces exactly as "
    "it is. Put each one between <wording> and </wording>."
)
_WORDING = re.compile(r"<wording>(.*?)</wording>", re.DOTALL)


def instruction_of(prompt: Prompt) -> str:
    """Of a prompt file, the text with the most words outside its demos."""
    if not prompt.chat:
        return prompt.instruction
    texts = [prompt.chat.preamble]
    for message in (*prompt.chat.opening, *prompt.chat.closing):
        content = message["content"]
        texts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    return max((text for text in texts if not is_jinja(text)), key=lambda text: len(text.split()))


def writing_request(cell: Cell, outcomes: Sequence[Outcome], golds: Mapping[str, str]) -> Request:
    """`outcomes` are those of today's prompt, on the rows that the writer may see."""
    mistakes = []
    for one in outcomes:
        row = cell.queries[one.trial.query]
        if row.id in golds and not (one.right if row.answer else one.answer == golds[row.id]):
            mistakes.append({"input": row.question, "reply": one.reply.text, "right_answer": golds[row.id]})
    material = {
        "instruction": instruction_of(cell.task.prompt) or cell.recipes[""].prompt.system,
        "labels": cell.task.answers.labels,
        "mistakes": [{name: text[:_LONGEST_TEXT] for name, text in one.items()} for one in mistakes[:_MOST_MISTAKES]],
    }
    teacher = cell.spec.model_under({}, cell.spec.entry.teacher)
    room = {name: max(ROOM_TO_WRITE, teacher.fields[name]) for name in TOKEN_FIELDS if name in teacher.fields}
    messages = [{"role": "user", "content": f"{_BRIEF}\n\n{json.dumps(material, indent=1, ensure_ascii=False)}"}]
    return Request(
        {"model": teacher.name, "messages": messages, **teacher.fields, **room}, role="teacher", prices=teacher.prices
    )


def wordings_in(reply: str, prompt: Prompt) -> dict[str, Prompt]:
    """Those that keep the placeholders, by name."""
    old, filled = instruction_of(prompt), {*prompt.inputs, "question", "choices", EXAMPLES, NUMBER}

    def placeholders(text: str) -> list[str]:
        return sorted(name for name in PLACEHOLDER.findall(text) if name in filled)

    texts = dict.fromkeys(text.strip().replace("\0", "") for text in _WORDING.findall(reply.rpartition("</think>")[2]))
    usable = [
        new
        for new in texts
        if new not in ("", old.strip()) and placeholders(new) == placeholders(old) and not is_jinja(new)
    ]
    return {f"rewrite {n}": _reworded(prompt, old, new) for n, new in enumerate(usable[:MOST_WORDINGS], 1)}


def _reworded(prompt: Prompt, old: str, new: str) -> Prompt:
    if not (chat := prompt.chat):
        return replace(prompt, instruction=new)
    if old == chat.preamble:
        return replace(prompt, chat=replace(chat, preamble=f"{new}\n\n"))
    opening, closing = (
        tuple(with_texts(message, lambda text: new if text == old else text) for message in messages)
        for messages in (chat.opening, chat.closing)
    )
    return replace(prompt, chat=replace(chat, opening=opening, closing=closing))
