"""Generated tasks that need no download. Recordings depend on every word and number here."""

import tomllib
from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import count
from typing import TypeVar

from icl_bench.core import Answers, Kind, Prompt, Row, Task, stable_hash
from icl_bench.tasks.pools import BARE_ANSWERS, covering_demos, new_demo

DEMO_COUNT = 8
QUERY_COUNT = 500

TICKETS = "synthetic_tickets"
TICKET_DEMO_COUNT = 24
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


def _tickets() -> Task:
    """Support tickets to route. The pool and the queries are drawn alike, and share no request word for word."""
    parts = tomllib.loads((files("icl_bench.tasks") / "tickets.toml").read_text(encoding="utf-8"))
    labels = tuple(parts["requests"])
    pool: dict[str, Row] = {}  # by request
    asked: dict[str, Row] = {}  # by whole text
    attempts = count()
    while len(asked) < _TICKET_QUERY_COUNT:
        dice = _Dice(TICKETS, next(attempts))
        label = labels[(len(pool) + len(asked)) % len(labels)]
        words = {slot: dice.pick(options) for slot, options in parts["words"].items()}
        request = dice.pick(parts["requests"][label]).format(**words)
        text = dice.pick(parts["openings"]) + request + dice.pick(parts["closings"])
        if len(pool) < _TICKET_POOL_SIZE:
            pool.setdefault(request, Row(f"pool-{len(pool) + 1}", text, label))
        elif request not in pool:
            asked.setdefault(text, Row(str(len(asked) + 1), text, label))
    demos, rest = covering_demos(TICKETS, list(pool.values()), TICKET_DEMO_COUNT)
    prompt = Prompt(Answers("label", labels), system=parts["instruction"], template=BARE_ANSWERS)
    return Task(TICKETS, prompt, tuple(asked.values()), demos, rest)


_WORKED: dict[str, tuple[Kind, Callable[[_Dice, int], Row]]] = {
    "synthetic_arithmetic": ("number", _arithmetic),
    "synthetic_coin_flip": ("yesno", _coin_flip),
}
SYNTHETIC = (*_WORKED, TICKETS)


def load_synthetic(name: str) -> Task:
    if name == TICKETS:
        return _tickets()
    kind, generate = _WORKED[name]
    examples: dict[str, Row] = {}
    attempts = count()
    while len(examples) < DEMO_COUNT + QUERY_COUNT:
        attempt = next(attempts)
        example = generate(_Dice(name, attempt), attempt)
        examples.setdefault(example.question, example)
    distinct = list(examples.values())
    queries = (Row(str(n), one.question, one.answer) for n, one in enumerate(distinct[DEMO_COUNT:], 1))
    return Task(name, Prompt(Answers(kind)), tuple(queries), tuple(distinct[:DEMO_COUNT]))
