"""The words that the prompt puts before a question and around an answer, as they come back in replies."""

import re

from icl_bench.core import Prompt, answer_field
from icl_bench.grading.cleaning import CUT, own_answer, usual_width
from icl_bench.grading.json_values import field_in, path_of_answer
from icl_bench.grading.words import word_start
from icl_bench.tasks.fields import headed_fields, marked_fields

_CUE = re.compile(
    r"(?:\b(?:the |my )?(?:final |correct )?answer is\b|\bfinal answer(?=\**:))(?:\**:(?:\*\*(?!\w))?)?", re.I
)


class Wording:
    def __init__(self, prompt: Prompt, has_lines: bool = False) -> None:
        """`has_lines` says that some golds have several, which may look like fields or turns."""
        self._has_lines = has_lines
        template, strategy = prompt.template, prompt.strategy
        self._question: re.Pattern[str] | None = None
        self._lead: re.Pattern[str] | None = None
        self._tail = ""
        self._field: str | None = None  # the key of the answer in JSON
        self._name: str | None = None  # that of its field in other markup
        # A bare reply is all answer, whatever it says further on.
        self._is_bare = template is not None and strategy != "cot"
        if template is None:
            return
        wording = template.cot_answer if strategy == "cot" else template.answer
        self._field, self._path = answer_field(wording), path_of_answer(wording)
        # Beside commentary, a lone "Team: {answer}" is a field too.
        fields = marked_fields(wording) or headed_fields(f"{wording}\nNote: x") or headed_fields(f"{wording}\n# Note")
        self._name = next((field.name for field in fields if field.value == "{answer}"), None)
        before, _, after = wording.partition("{answer}")
        lead = usual_width(before.rpartition("{rationale}")[2].strip().rpartition("\n")[2])
        tail = usual_width(after.partition("{rationale}")[0].partition("\n")[0].strip().rstrip("."))
        question = usual_width(re.split(r"\{[^{}\"]+\}|\n", template.query.lstrip())[0].strip())
        if re.search(r"\w", question) and question != lead:
            self._question = re.compile(rf"\n{_loosely(question)}")
        if re.search(r"[\w>→]" if prompt.examples else r"\w", lead):
            self._lead = re.compile(word_start(lead) + _loosely(lead), re.I)
            self._tail = _loosely(tail)
            end = f"(?:{self._tail}|$)" if tail else "$"
            self._statement = re.compile(rf"{self._lead.pattern}\s*(.{{1,500}}?){end}", re.I | re.M)

    def in_our_words(self, reply: str, cut_off: bool) -> str:
        """The reply with the words that the extraction rules know in place of the template's."""
        if (self._field or self._name) and (value := self._in_field(self.own_part(reply, cut_off))):
            return f"The answer is {usual_width(value).removesuffix(CUT)}" + ("" if CUT in value else "\n")
        reply = usual_width(reply)
        if self._question:
            reply = self._question.sub("\nQ:", reply)
        return self._statement.sub(r"\nThe answer is \1", reply) if self._lead else reply

    def own_part(self, reply: str, cut_off: bool) -> str:
        """The reply without thinking or an invented next question. It ends in CUT if that part was cut off."""
        if self._question and (invented := self._question.search(usual_width(reply))):
            reply, cut_off = reply[: invented.start()], False
        return own_answer(reply, cut_off, has_lines=self._has_lines)

    def after_lead(self, text: str) -> str | None:
        """What stands between the template's words around an answer; None if the text lacks them."""
        start = self._lead and _start_of_answer(self._lead, text)
        if not start:
            return None
        answer = text[start:].strip()
        ends = [tail.start() for tail in re.finditer(rf"{self._tail}\.?$", usual_width(answer), re.M)]
        return answer[: ends[-1]] if self._tail and ends else answer

    def whole_answer(self, reply: str, cut_off: bool) -> str | None:
        """All that follows the cue, or the whole reply if it has none. None if that is empty or cut off."""
        text = self.own_part(reply, cut_off)
        answer = self._in_field(text) or self.after_lead(text)
        if answer is None:
            start = _start_of_answer(_CUE, text) if _CUE.match(text) or not self._is_bare else 0
            answer = text[start:]
        return None if CUT in answer else answer.strip() or None

    def _in_field(self, text: str) -> str | None:
        if self._field:
            return field_in(text, self._field, self._path)
        if not self._name:
            return None
        fields = marked_fields(text) or ([] if self._has_lines else headed_fields(text))
        return next((field.value for field in reversed(fields) if field.name == self._name), None)


def _start_of_answer(cue: re.Pattern[str], text: str) -> int:
    """Where a cue that opens the text ends, or else the last cue. 0 if there is none."""
    cues = list(cue.finditer(usual_width(text)))
    if not cues:
        return 0
    return cues[0].end() if cues[0].start() == 0 else cues[-1].end()


def _loosely(words: str) -> str:
    """A pattern for the words with any spacing or bold marks between them."""
    return r"[\s*]{0,20}".join(map(re.escape, re.findall(r"\w+|\S", words)))
