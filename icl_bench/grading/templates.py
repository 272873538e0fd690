"""Replies in a user's own wording."""

import re
from collections.abc import Callable

from icl_bench.core.task import Template


def translator(template: Template, strategy: str) -> Callable[[str], str]:
    """Turns the template's words before a question and around an answer into the ones that we read."""
    before, _, after = (template.cot_answer if strategy == "cot" else template.answer).partition("{answer}")
    answer_lead = before.rpartition("{rationale}")[2].strip().rpartition("\n")[2]
    answer_tail = after.partition("{rationale}")[0].partition("\n")[0].strip().rstrip(".")
    question_lead = re.split(r"\{question\}|\{choices\}|\n", template.query.lstrip())[0].strip()

    end = f"(?:{re.escape(answer_tail)}|$)" if answer_tail else "$"
    answer = re.compile(rf"(?<!\w){re.escape(answer_lead)}\s*(.{{1,500}}?){end}", re.IGNORECASE | re.MULTILINE)

    def translate(reply: str) -> str:
        if re.search(r"\w", question_lead) and question_lead != answer_lead:
            reply = reply.replace(f"\n{question_lead}", "\nQ:")
        return answer.sub(r"\nThe answer is \1", reply) if re.search(r"\w", answer_lead) else reply

    return translate
