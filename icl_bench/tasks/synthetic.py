"""Generated tasks that need no download. Recordings depend on every word and number here."""

import csv
import json
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from io import StringIO
from itertools import count, islice
from random import Random
from typing import Any, TypeVar

from icl_bench.core import Answers, Kind, Prompt, Row, Task, stable_hash
from icl_bench.tasks.datasets import BARE_ANSWERS, Dataset, covering_demos, new_demo

_DEMO_COUNT = 8
_QUERY_COUNT = 500

_TICKETS = "synthetic_tickets"
_TICKET_DEMO_COUNT = 24
_TICKET_POOL_SIZE = 300
_TICKET_QUERY_COUNT = 1200

_NAMES = ("Amara", "Bruno", "Chen", "Dalia", "Emil", "Farah", "Goran", "Hana", "Ivo", "Juno", "Kofi", "Lena")
_GOODS = ("lanterns", "teapots", "kites", "candles", "baskets", "ribbons", "marbles", "postcards")

T = TypeVar("T")


class _Dice:
    def __init__(self, *key: object) -> None:
        self._rolls = (stable_hash(*key, roll) for roll in count())

    def pick(self, options: Sequence[T]) -> T:
        return options[next(self._rolls) % len(options)]

    def shuffle(self, options: Sequence[T]) -> list[T]:
        return sorted(options, key=lambda _: next(self._rolls))


def _stock_step(dice: _Dice, name: str, goods: str, stock: int, largest: int) -> tuple[str, str, int]:
    """One event in a shop: its sentence, its sum and the stock after it."""
    amount, boxes = dice.pick(range(2, largest)), dice.pick(range(2, 10))
    events = [
        (f"{name} buys {amount} more.", f"{stock} + {amount}", stock + amount),
        (
            f"{name} gets {boxes} boxes with {amount} {goods} in each.",
            f"{stock} + {boxes} * {amount}",
            stock + boxes * amount,
        ),
    ]
    if stock > amount + 1:
        events.append((f"{name} sells {amount}.", f"{stock} - {amount}", stock - amount))
    if stock > boxes * amount + 1:
        sale = f"{boxes} customers buy {amount} {goods} each."
        events.append((sale, f"{stock} - {boxes} * {amount}", stock - boxes * amount))
    return dice.pick(events)


def _arithmetic(dice: _Dice, turn: int) -> Row:
    """One to four events; more events come with larger numbers."""
    level = turn % 4
    name, goods, largest = dice.pick(_NAMES), dice.pick(_GOODS), 10 + 10 * level
    stock = dice.pick(range(5, 5 * largest))
    story, working = [f"{name} has {stock} {goods} in a shop."], [f"{name} starts with {stock} {goods}."]
    for _ in range(level + 1):
        sentence, calculation, stock = _stock_step(dice, name, goods, stock, largest)
        story.append(sentence)
        working.append(f"Then there are {calculation} = {stock}.")
    story.append(f"How many {goods} are in the shop now?")
    return new_demo(" ".join(story), str(stock), " ".join(working))


def _coin_flip(dice: _Dice, turn: int) -> Row:
    """One to four people, each of whom turns the coin over or leaves it."""
    faces = ("heads", "tails")
    face = dice.pick(faces)
    story, working = [f"A coin lies on a table, showing {face}."], [f"At first it shows {face}."]
    for name in dice.shuffle(_NAMES)[: turn % 4 + 1]:
        if dice.pick((True, False)):
            face = faces[face == "heads"]
            story.append(f"{name} turns it over.")
            working.append(f"{name} turns it, so it shows {face}.")
        else:
            story.append(f"{name} leaves it alone.")
            working.append(f"{name} leaves it, so it still shows {face}.")
    # Yes and no take turns, so that the demos favour neither at any length.
    asked = face if (turn + turn // 4) % 2 else faces[face == "heads"]
    story.append(f"Does it show {asked} now?")
    return new_demo(" ".join(story), "yes" if face == asked else "no", " ".join(working))


def _ticket_parts() -> dict[str, Any]:
    return tomllib.loads((files("icl_bench.tasks") / "tickets.toml").read_text(encoding="utf-8"))


def _tickets() -> Task:
    """Support tickets to route. The pool and the queries are drawn alike, and share no request word for word."""
    parts = _ticket_parts()
    labels = tuple(parts["requests"])
    pool: dict[str, Row] = {}  # by request
    asked: dict[str, Row] = {}  # by whole text
    attempts = count()
    while len(asked) < _TICKET_QUERY_COUNT:
        dice = _Dice(_TICKETS, next(attempts))
        label = labels[(len(pool) + len(asked)) % len(labels)]
        words = {slot: dice.pick(options) for slot, options in parts["words"].items()}
        request = dice.pick(parts["requests"][label]).format(**words)
        text = dice.pick(parts["openings"]) + request + dice.pick(parts["closings"])
        if len(pool) < _TICKET_POOL_SIZE:
            pool.setdefault(request, Row(f"pool-{len(pool) + 1}", text, label))
        elif request not in pool:
            asked.setdefault(text, Row(str(len(asked) + 1), text, label))
    demos, rest = covering_demos(_TICKETS, list(pool.values()), _TICKET_DEMO_COUNT)
    prompt = Prompt(Answers("label", labels), system=parts["instruction"], template=BARE_ANSWERS)
    return Task(_TICKETS, prompt, tuple(asked.values()), demos, rest)


def _worked(name: str, kind: Kind, generate: Callable[[_Dice, int], Row]) -> Task:
    examples: dict[str, Row] = {}
    attempts = count()
    while len(examples) < _DEMO_COUNT + _QUERY_COUNT:
        attempt = next(attempts)
        example = generate(_Dice(name, attempt), attempt)
        examples.setdefault(example.question, example)
    distinct = list(examples.values())
    queries = (Row(str(n), one.question, one.answer) for n, one in enumerate(distinct[_DEMO_COUNT:], 1))
    return Task(name, Prompt(Answers(kind)), tuple(queries), tuple(distinct[:_DEMO_COUNT]))


SYNTHETIC = {
    "synthetic_arithmetic": Dataset(lambda name, _: _worked(name, "number", _arithmetic), _DEMO_COUNT),
    "synthetic_coin_flip": Dataset(lambda name, _: _worked(name, "yesno", _coin_flip), _DEMO_COUNT),
    _TICKETS: Dataset(lambda *_: _tickets(), _TICKET_DEMO_COUNT, ("standard",)),
}


# The tutorial's files. They are made up: model-written sentences, filled in by a seeded generator.

_DEMO_TICKETS, _EXAMPLE_TICKETS, _DEMO_MAILS, _MAILS = 12, 100, 6, 100

_INSTRUCTION = "Read the mail. Reply with JSON: its order, its item, and what it wants (refund, swap or repair)."
_MAIL = "Subject: {subject}\nBody: {body}"
_SUBJECTS = ("Order {order}", "Problem with {order}", "Re: your shipment {order}", "{order} arrived today")
_ITEMS = ("laptop", "tablet", "phone", "speaker", "camera", "printer", "headset", "drone")
_TROUBLES = (
    "The {item} will not turn on.",
    "My new {item} has a crack.",
    "The {other} is fine, but the {item} is dead.",
    "The {item} overheats, unlike my old {other}.",
)
_WISHES = {
    "refund": ("I want my money back.", "Do not send another, just pay me back.", "Please credit my card."),
    "swap": ("Please send a new one.", "I need no refund, only one that works.", "Can you exchange it?"),
    "repair": ("Can you fix it?", "I would rather have it mended than replaced.", "Please send a technician."),
}


def example_files() -> dict[str, str]:
    """Each file's text, by its name."""
    instruction, tickets = _ticket_parts()["instruction"], iter(distinct_tickets())
    ticket_demos, mails = list(islice(tickets, _DEMO_TICKETS)), _mails()
    mail_demos = [(_MAIL.format(subject=one, body=other), answer) for one, other, answer in islice(mails, _DEMO_MAILS)]
    return {
        "tickets.csv": _csv_text([("question", "answer"), *islice(tickets, _EXAMPLE_TICKETS)]),
        "tickets-prompt.json": _prompt_text(instruction, ticket_demos, "{question}"),
        "mails.csv": _csv_text([("subject", "body", "answer"), *islice(mails, _MAILS)]),
        "mails-prompt.json": _prompt_text(_INSTRUCTION, mail_demos, _MAIL),
    }


def distinct_tickets() -> list[tuple[str, str]]:
    """One ticket of each request, with its label. Each run of six has all the labels."""
    parts, random, tickets = _ticket_parts(), Random(0), []
    piles = [[(text, label) for text in random.sample(own, len(own))] for label, own in parts["requests"].items()]
    for turn in zip(*piles, strict=False):
        for request, label in random.sample(turn, len(turn)):
            words = {slot: random.choice(options) for slot, options in parts["words"].items()}
            text = random.choice(parts["openings"]) + request.format(**words) + random.choice(parts["closings"])
            tickets.append((text, label))
    return tickets


def _prompt_text(instruction: str, demos: Iterable[tuple[str, str]], last: str) -> str:
    messages = [{"role": "system", "content": instruction}]
    for question, answer in demos:
        messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return json.dumps([*messages, {"role": "user", "content": last}], indent=1) + "\n"


def _mails() -> Iterator[tuple[str, str, str]]:
    """A subject, a body, and the JSON that they should give."""
    random = Random(0)
    for number in random.sample(range(1000, 10_000), _DEMO_MAILS + _MAILS):
        order, (item, other), wants = f"A{number}", random.sample(_ITEMS, 2), random.choice(list(_WISHES))
        body = f"{random.choice(_TROUBLES).format(item=item, other=other)} {random.choice(_WISHES[wants])}"
        answer = json.dumps({"order": order, "item": item, "wants": wants})
        yield random.choice(_SUBJECTS).format(order=order), body, answer


def _csv_text(rows: Iterable[Sequence[str]]) -> str:
    with StringIO() as text:
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()
