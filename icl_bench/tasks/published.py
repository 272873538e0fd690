"""The published datasets. Recordings depend on every word and draw here."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from icl_bench.core import Answers, Kind, Prompt, Row, Task
from icl_bench.tasks.datasets import BARE_ANSWERS, Dataset, Read, covering_demos, new_demo, shuffled


def _json_lines(text: str) -> Iterator[tuple[str, Any]]:
    """Each record with its line number, which serves as the id where the file has none."""
    return ((str(number), json.loads(line)) for number, line in enumerate(text.strip().split("\n"), 1))


# The paper's datasets, with their published demonstrations


def _plain_decimal(gold: object) -> str:
    return format(Decimal(str(gold).replace(",", "")).normalize(), "f")


def _gsm8k(text: str) -> Iterator[Row]:
    for number, row in _json_lines(text):
        yield Row(number, row["question"].strip(), _plain_decimal(row["answer"].rpartition("####")[2]))


def _mawps(text: str) -> Iterator[Row]:
    for row in json.loads(text):
        yield Row(str(row["iIndex"]), row["sQuestion"].strip(), _plain_decimal(row["lSolutions"][0]))


def _svamp(text: str) -> Iterator[Row]:
    for row in json.loads(text):
        question = f"{row['Body'].strip()} {row['Question'].strip()}"
        yield Row(row["ID"], question, _plain_decimal(row["Answer"]))


def _aqua(text: str) -> Iterator[Row]:
    for number, row in _json_lines(text):
        # The letter is repeated in some options, as in "A)A)59".
        choices = {option[0]: re.sub(rf"^({option[0]}\)\s*)+", "", option).strip() for option in row["options"]}
        yield Row(number, row["question"].strip(), row["correct"], choices=choices)


def _csqa(text: str) -> Iterator[Row]:
    for _, row in _json_lines(text):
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


def _of_paper(
    kind: Kind, parse: Callable[[str], Iterator[Row]], demos: str = "arithmetic_demos", demo_count: int = 8
) -> Dataset:
    def build(name: str, read: Read) -> Task:
        return Task(name, Prompt(Answers(kind)), tuple(parse(read(name))), tuple(_demos(read(demos))))

    return Dataset(build, demo_count)


_PAPER = {
    "gsm8k": _of_paper("number", _gsm8k),
    "multiarith": _of_paper("number", _mawps),
    "addsub": _of_paper("number", _mawps),
    "svamp": _of_paper("number", _svamp),
    "aqua": _of_paper("choice", _aqua, "aqua_demos", 4),
    "singleeq": _of_paper("number", _mawps),
    "csqa": _of_paper("choice", _csqa, "csqa_demos", 7),
    "coin_flip": _of_paper("yesno", _coin_flip, "coin_flip_demos"),
}
PAPER_DATASETS = tuple(_PAPER)


# Datasets whose training file is the pool

_FEWEST_QUERIES = 1200
_TREC_LABELS = ("description", "entity", "expression", "human", "location", "number")

Pairs = Iterator[tuple[str, str]]  # each question with its answer


def _trec(text: str) -> Pairs:
    for _, row in _json_lines(text):
        # The quotes are left over from a CSV file.
        yield row["sentence"].strip('"'), _TREC_LABELS[int(row["label"])]


def _banking77(text: str) -> Pairs:
    for row in csv.DictReader(io.StringIO(text)):
        yield row["text"], row["category"]


def _snips(text: str) -> Pairs:
    for row in json.loads(text)["BookRestaurant"]:
        slots = defaultdict(list)
        for chunk in row["data"]:
            if "entity" in chunk:
                slots[chunk["entity"]].append(" ".join(chunk["text"].split()))
        gold = {slot: values[0] if len(values) == 1 else values for slot, values in slots.items()}
        yield "".join(chunk["text"] for chunk in row["data"]), json.dumps(gold, ensure_ascii=False)


def _pooled(parse: Callable[[str], Pairs], demo_count: int, instruction: str, *, has_slots: bool = False) -> Dataset:
    """With `has_slots`, the answers are JSON objects, and not labels."""

    def build(name: str, read: Read) -> Task:
        seen: set[str] = set()
        asked = _new_rows("test", parse(read(f"{name}_test")), seen)
        train = shuffled(_new_rows("train", parse(read(f"{name}_train")), seen), name, "queries")
        lacking = max(0, _FEWEST_QUERIES - len(asked))
        queries, rows = tuple(asked + train[:lacking]), train[lacking:]
        if has_slots:
            answers = Answers("text", scorer="json")
            demos, pool = covering_demos(name, rows, demo_count, lambda row: json.loads(row.answer))
        else:
            answers = Answers("label", tuple(sorted({row.answer for row in rows})))
            demos, pool = covering_demos(name, rows, demo_count)
        return Task(name, Prompt(answers, system=instruction, template=BARE_ANSWERS), queries, demos, pool)

    return Dataset(build, demo_count, ("standard",))


def _new_rows(split: str, pairs: Pairs, seen: set[str]) -> list[Row]:
    """The rows whose question has not been seen, whatever its case, spacing and punctuation."""
    rows = []
    for number, (question, answer) in enumerate(pairs, 1):
        letters = re.sub(r"\W+", "", question.casefold())
        if letters not in seen:
            seen.add(letters)
            rows.append(Row(f"{split}-{number}", " ".join(question.split()), answer))
    return rows


# For models that get nearly all of the paper's right: BIG-Bench Hard and MATH-500

_BBH_KINDS: dict[str, Kind] = {
    "bbh_date_understanding": "choice",
    "bbh_logical_deduction_seven_objects": "choice",
    "bbh_multistep_arithmetic_two": "number",
    "bbh_causal_judgement": "yesno",
    "bbh_word_sorting": "text",
}
_MATH_DEMO_COUNT = 4
_LONGEST_MATH_DEMO = 600  # characters of problem and solution


def _big_bench_hard(name: str, read: Read) -> Task:
    kind = _BBH_KINDS[name]
    queries_file, demos_file = read(name), read(f"{name}_demos")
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
        for number, row in _json_lines(read(name))
    ]
    short = [
        row for row in rows if len(text := row.question + row.rationale) <= _LONGEST_MATH_DEMO and "[asy]" not in text
    ]
    demos = shuffled(short, name, "demos")[:_MATH_DEMO_COUNT]
    queries = tuple(row for row in rows if row not in demos)
    return Task(name, Prompt(Answers("text", scorer="math")), queries, tuple(demos))


PUBLISHED = {
    **_PAPER,
    "singleop": _of_paper("number", _mawps),
    "trec": _pooled(
        _trec,
        demo_count=24,
        instruction="Classify the question by the type of its answer. "
        "Reply with one label: description, entity, expression, human, location or number.",
    ),
    "banking77": _pooled(
        _banking77,
        demo_count=77,
        instruction="Classify the bank customer's message by its intent. Reply with the intent's label alone.",
    ),
    "snips_restaurant": _pooled(
        _snips,
        demo_count=14,
        instruction="Extract the slots of the restaurant booking request. Reply with one JSON object alone. "
        "Copy each value from the request as a string, and leave out the slots that it does not mention. "
        "The slots are city, country, cuisine, facility, party_size_description, party_size_number, poi, "
        "restaurant_name, restaurant_type, served_dish, sort, spatial_relation, state and timeRange.",
        has_slots=True,
    ),
    **dict.fromkeys(_BBH_KINDS, Dataset(_big_bench_hard, demo_count=3)),
    "math500": Dataset(_math500, _MATH_DEMO_COUNT),
}
