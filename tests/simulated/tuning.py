"""`icl-bench tune` on the routing task, and simulated models that demos make no difference to."""

import csv

from tests.simulated.commands import run
from tests.simulated.routing import answering, tickets_in, write_rows
from tests.simulated.server import completion

INDIFFERENT = answering(lambda demos, query: query % 5 != 0)
TODAYS_DEMOS = list(range(3000, 3006))


def is_todays(call):
    return tickets_in(call.text)[0] == TODAYS_DEMOS


def query_of(call):
    return tickets_in(call.text)[1]


def counted_as(call, text, reply_tokens, finish="stop"):
    body = completion(call, text, finish)
    body["usage"]["completion_tokens"] = reply_tokens
    return body


def write_task(folder, rows=60):
    write_rows(folder / "tickets.csv", range(rows))
    write_rows(folder / "demos.csv", TODAYS_DEMOS)


def tune(folder, server, *flags, ok=True, yes=True):
    """All that it printed."""
    if not (folder / "tickets.csv").exists():
        write_task(folder)
    command = ["tune", "tickets.csv", "--demos", "demos.csv", "--model", "simulated", "--base-url", server.url]
    return "".join(run(folder, *command, *flags, *["--yes"] * yes, ok=ok))


def decisions(folder, run_name="simulated"):
    with (folder / "icl-study/reports" / run_name / "decisions.csv").open() as file:
        return {row["pick"]: row for row in csv.DictReader(file)}


def gains(folder, run_name="simulated"):
    return {round(float(row["estimate"]), 2) for row in decisions(folder, run_name).values()}
