"""The paper's datasets with their published demonstrations."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from icl_bench.core import Answers, Kind, Prompt, Row, Task
from icl_bench.tasks import sources
from icl_bench.tasks.pools import new_demo
from icl_bench.tasks.published.dataset import Published, Read, json_lines
from icl_bench.tasks.sources import Source


def _plain_decimal(gold: object) -> str:
    return format(Decimal(str(gold).replace(",", "")).normalize(), "f")


def _gsm8k(text: str) -> Iterator[Row]:
    for number, row in json_lines(text):
        yield Row(number, row["question"].strip(), _plain_decimal(row["answer"].rpartition("####")[2]))


def _mawps(text: str) -> Iterator[Row]:
    for row in json.loads(text):
        yield Row(str(row["iIndex"]), row["sQuestion"].strip(), _plain_decimal(row["lSolutions"][0]))


def _svamp(text: str) -> Iterator[Row]:
    for row in json.loads(text):
        question = f"{row['Body'].strip()} {row['Question'].strip()}"
        yield Row(row["ID"], question, _plain_decimal(row["Answer"]))


def _aqua(text: str) -> Iterator[Row]:
    for number, row in json_lines(text):
        # The letter is repeated in some options, as in "A)A)59".
        choices = {option[0]: re.sub(rf"^({option[0]}\)\s*)+", "", option).strip() for option in row["options"]}
        yield Row(number, row["question"].strip(), row["correct"], choices=choices)


def _csqa(text: str) -> Iterator[Row]:
    for _, row in json_lines(text):
        choices = {choice["label"]: choice["text"] for choice in row["question"]["choices"]}
        yield Row(row["id"], row["question"]["stem"].strip(), row["answerKey"], choices=choices)


def _coin_flip(text: str) -> Iterator[Row]:
    for number, row in enumerate(json.loads(text)["examples"], 1):
        yield Row(str(number), row["question"].strip(), row["answer"])


def _demos(text: str) -> Iterator[Row]:
    for row in json.loads(text)["demo"]:
        asked = row["question"].removeprefix("Q:").removesuffix("A:")
        question, _, options = asked.partition("Answer Choices:")
        _, *pieces = re.split(r"\(([A-E])\)", options)
        choices = {letter: option.strip() for letter, option in zip(pieces[::2], pieces[1::2], strict=True)}
        rationale = re.sub(r"(So the|The) answer is \S+$", "", row["rationale"].strip())
        yield new_demo(question.strip(), row["pred_ans"], rationale.strip(), choices or None)


def _dataset(
    kind: Kind,
    parse: Callable[[str], Iterator[Row]],
    queries: Source,
    demos: Source = sources.ARITHMETIC_DEMOS,
    demo_count: int = 8,
) -> Published:
    def load(name: str, read: Read) -> Task:
        return Task(name, Prompt(Answers(kind)), tuple(parse(read(queries))), tuple(_demos(read(demos))))

    return Published(load, demo_count)


DATASETS = {
    "gsm8k": _dataset("number", _gsm8k, sources.GSM8K),
    "multiarith": _dataset("number", _mawps, sources.MULTIARITH),
    "addsub": _dataset("number", _mawps, sources.ADDSUB),
    "svamp": _dataset("number", _svamp, sources.SVAMP),
    "aqua": _dataset("choice", _aqua, sources.AQUA, sources.AQUA_DEMOS, 4),
    "singleeq": _dataset("number", _mawps, sources.SINGLEEQ),
    "csqa": _dataset("choice", _csqa, sources.CSQA, sources.CSQA_DEMOS, 7),
    "coin_flip": _dataset("yesno", _coin_flip, sources.COIN_FLIP, sources.COIN_FLIP_DEMOS),
    "singleop": _dataset("number", _mawps, sources.SINGLEOP),
}
