"""Datasets for models that get nearly all of the paper's right: BIG-Bench Hard and MATH-500."""

import json
import re
from collections.abc import Mapping

from icl_bench.core import Answers, Kind, Prompt, Row, Task
from icl_bench.tasks import sources
from icl_bench.tasks.pools import new_demo, shuffled
from icl_bench.tasks.published.dataset import Published, Read, json_lines

_BBH_KINDS: dict[str, Kind] = {
    "bbh_date_understanding": "choice",
    "bbh_logical_deduction_seven_objects": "choice",
    "bbh_multistep_arithmetic_two": "number",
    "bbh_causal_judgement": "yesno",
    "bbh_word_sorting": "text",
}
_BBH_DEMO_COUNT = 3
_MATH_DEMO_COUNT = 4
_LONGEST_MATH_DEMO = 600  # characters of problem and solution


def _big_bench_hard(name: str, read: Read) -> Task:
    kind = _BBH_KINDS[name]
    queries_file, demos_file = map(read, sources.big_bench_hard(name.removeprefix("bbh_")))
    queries = []
    for number, row in enumerate(json.loads(queries_file)["examples"], 1):
        question, choices = _question_and_choices(row["input"], kind)
        queries.append(Row(str(number), question, _gold(row["target"], kind), choices=choices))
    description, *blocks = demos_file.partition("-----\n")[2].split("\n\nQ: ")
    demos = []
    for block in blocks:
        asked, _, reply = block.partition("\nA: ")
        rationale, _, answer = reply.strip().removesuffix(".").rpartition("So the answer is ")
        question, choices = _question_and_choices(asked, kind)
        demos.append(new_demo(question, _gold(answer, kind), rationale.strip(), choices))
    return Task(name, Prompt(Answers(kind), description.strip()), tuple(queries), tuple(demos))


def _question_and_choices(text: str, kind: Kind) -> tuple[str, Mapping[str, str] | None]:
    if kind != "choice":
        return text.strip(), None
    question, _, options = text.partition("\nOptions:")
    return question.strip(), dict(re.findall(r"\n\(([A-Z])\) (.+)", options))


def _gold(target: str, kind: Kind) -> str:
    return target.lower() if kind == "yesno" else target.strip("()")


def _math500(name: str, read: Read) -> Task:
    """It has no published demos, so a few short problems with no drawing are held out."""
    rows = [
        Row(number, row["problem"].strip(), row["answer"], row["solution"].strip())
        for number, row in json_lines(read(sources.MATH500))
    ]
    short = [
        row for row in rows if len(text := row.question + row.rationale) <= _LONGEST_MATH_DEMO and "[asy]" not in text
    ]
    demos = shuffled(short, name, "demos")[:_MATH_DEMO_COUNT]
    queries = tuple(row for row in rows if row not in demos)
    return Task(name, Prompt(Answers("text", scorer="math")), queries, tuple(demos))


DATASETS = {name: Published(_big_bench_hard, _BBH_DEMO_COUNT) for name in _BBH_KINDS}
DATASETS["math500"] = Published(_math500, _MATH_DEMO_COUNT)
