"""A planted routing task and simulated models for it. Ticket n belongs to team n % 3 and is about topic n % 30."""

import csv
import re
from random import Random
from string import ascii_lowercase

TEAMS = ("billing", "shipping", "repairs")
TOPICS = 30


def made_up_word(seed, letters=12):
    return "".join(Random(seed).choices(ascii_lowercase, k=letters))


def ticket(number):
    """Two words of its own keep it from being a near-copy of the others on its topic."""
    own = f"{made_up_word(f'first {number}')} {made_up_word(f'second {number}')}"
    return f"Ticket #{number} {own} {made_up_word(number % TOPICS, letters=8)}"


def team(number):
    return TEAMS[number % len(TEAMS)]


def write_rows(path, numbers, *, labelled=True):
    rows = [("question", "answer"), *((ticket(number), team(number)) for number in numbers)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(row[: 1 + labelled] for row in rows)


def write_routing_task(folder, queries=120, demos=6, pool=0):
    """Write the files, and return the flags of a search on them."""
    write_rows(folder / "tickets.csv", range(queries))
    write_rows(folder / "demos.csv", range(3000, 3000 + demos))
    flags = ["--icl-search", "--icl-queries", "tickets.csv", "--icl-demos", "demos.csv", "--icl-margin", "15"]
    if pool:
        write_rows(folder / "pool.csv", range(6000, 6000 + pool))
        flags += ["--icl-pool", "pool.csv"]
    return flags


def tickets_in(text):
    """The demos' numbers, and the query's."""
    *demos, query = map(int, re.findall(r"#(\d+)", text))
    return demos, query


def answering(is_right):
    def model(call):
        demos, query = tickets_in(call.text)
        return f"The answer is {team(query if is_right(demos, query) else query + 1)}."

    return model


def has_a_demo_of_its_team(demos, query):
    """Every tenth ticket is beyond the model, and so are all with fewer demos than there are teams."""
    return query % 10 != 9 and len(demos) >= len(TEAMS) and team(query) in map(team, demos)


def has_a_demo_of_its_topic(demos, query):
    """Without one, the model gets the even tickets right."""
    return query % 2 == 0 or any((demo - query) % TOPICS == 0 for demo in demos)


NEEDS_EACH_TEAM = answering(has_a_demo_of_its_team)
NEEDS_ITS_TOPIC = answering(has_a_demo_of_its_topic)
