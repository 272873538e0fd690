"""F1 over the (path, value) leaves of a JSON value."""

from icl_bench.core import BenchError, Row, Task
from icl_bench.grading.cleaning import CUT
from icl_bench.grading.json_values import canonical, leaves, values_in
from icl_bench.grading.scorers.overlap import f1
from icl_bench.grading.wording import Wording


class JsonFields:
    def __init__(self, task: Task) -> None:
        self._wording, self._reasons_first = Wording(task.prompt), task.prompt.strategy == "cot"

    def read(self, query: Row, reply: str, cut_off: bool) -> str | None:
        # Pure JSON is not cleaned, as a string in it may look like thinking or like a next question.
        is_pure = canonical(reply.strip().removeprefix("```json").strip("`")) is not None
        text = reply if is_pure else self._wording.own_part(reply, cut_off)
        text = self._wording.after_lead(text) or text
        values = list(values_in(text))
        # A value of the gold's shape comes first: beside an object, "[1]" is a footnote.
        wanted = "[" if query.answer.startswith("[") else "{"
        values = [value for value in values if value.startswith(wanted)] or values
        if not values:
            return canonical((self._wording.whole_answer(reply, cut_off) or "").removesuffix("."))
        if not self._reasons_first:
            return values[0]
        return None if text.endswith(CUT) and not text.rstrip(f"{CUT}.` \n").endswith(("}", "]")) else values[-1]

    def compare(self, answer: str, gold: str) -> float:
        try:
            expected = leaves(gold)
        except ValueError:
            raise BenchError(f"The gold {gold[:60]!r} is not JSON. Choose another --icl-scorer than json.") from None
        return f1(leaves(answer), expected)
