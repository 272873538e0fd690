"""The tutorial's files. They are made up: model-written sentences, filled in by a seeded generator."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import islice
from random import Random

from icl_bench.tasks.synthetic import TICKETS, load_synthetic

_TICKETS, _MAILS, _DEMO_MAILS = 400, 200, 6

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
    tickets = [(query.question, query.answer) for query in load_synthetic(TICKETS).queries[:_TICKETS]]
    mails = _mails()
    messages = [{"role": "system", "content": _INSTRUCTION}]
    for subject, body, answer in islice(mails, _DEMO_MAILS):
        messages.append({"role": "user", "content": _MAIL.format(subject=subject, body=body)})
        messages.append({"role": "assistant", "content": answer})
    messages.append({"role": "user", "content": _MAIL})
    return {
        "tickets.csv": _csv_text([("question", "answer"), *tickets]),
        "mails.csv": _csv_text([("subject", "body", "answer"), *islice(mails, _MAILS)]),
        "mails-prompt.json": json.dumps(messages, indent=1) + "\n",
    }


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
