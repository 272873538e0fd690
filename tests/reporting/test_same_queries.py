"""Figures that stand side by side are of the same queries, also where one pick's test stopped early."""

import json
import re
from collections import defaultdict

from icl_bench.api.folder import StudyFolder
from icl_bench.search.path import read_path
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import tables
from icl_bench.study.result import StudyResult
from tests.simulated import routing
from tests.simulated.models import following, write_planted_task


def table_under(heading, page):
    """The rows of the first table after a heading, as lists of cells."""
    table = re.search(rf"{heading}.*?\n\n(\|.*?)\n\n", page, re.S)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def tickets_that_tested(decision, study):
    """The first of the confirming queries, which the search lists before it asks any."""
    folder = StudyFolder.open(study.folder)
    cell = folder.cell(*folder.searches)
    queries = read_path(cell.cassette.path).confirming[: int(decision["n"])]
    return [routing.tickets_in(cell.queries[query].question)[1] for query in queries]


def today_is_right(ticket):
    return ticket % 2 == 0 or ticket % routing.TOPICS < 6


def test_the_decision_and_the_labels(study, serve_directly):
    server = serve_directly(routing.NEEDS_ITS_TOPIC)
    study.record_here(server, *routing.write_routing_task(study.folder, queries=600), "--icl-margin", 5)
    shortest, best = study.rows("decisions.csv")
    assert int(best["n"]) != int(shortest["n"])
    tickets, page = tickets_that_tested(best, study), study.report("searches/tickets/standard.md")

    yours, pick = [row for row in table_under("# The search", page) if row[1] == best["n"]][:2]
    accuracy = sum(map(today_is_right, tickets)) / len(tickets)
    assert (yours[0], yours[3], pick[0], pick[3]) == ("yours", f"{accuracy:.1%}", "best", "100.0%")
    assert pick[4].startswith(f"+{100 * (1 - accuracy):.1f} ")

    by_team = defaultdict(list)
    for ticket in tickets:
        by_team[routing.team(ticket)].append(today_is_right(ticket))
    assert {row[0]: row[2:] for row in table_under("Errors by label: best", page)} == {
        team: [f"{sum(right) / len(right):.0%} of {len(right)}", f"100% of {len(right)}"]
        for team, right in by_team.items()
    }


def test_the_json_fields(study, serve_directly):
    def model(call):
        demos, query = routing.tickets_in(call.text)
        return json.dumps(
            {"ticket": query, "team": routing.team(query + (not routing.has_a_demo_of_its_topic(demos, query)))}
        )

    for name, numbers in [("tickets", range(600)), ("demos", range(3000, 3006))]:
        rows = ({"question": routing.ticket(n), "answer": {"ticket": n, "team": routing.team(n)}} for n in numbers)
        (study.folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    server, files = serve_directly(model), ["--icl-queries", "tickets.jsonl", "--icl-demos", "demos.jsonl"]
    study.record_here(server, "--icl-search", "--icl-scorer", "json", "--icl-margin", 2, *files)
    shortest, best = study.rows("decisions.csv")
    assert int(best["n"]) < int(shortest["n"])

    tickets = tickets_that_tested(best, study)
    n, right = len(tickets), sum(map(today_is_right, tickets))
    team = table_under("Errors by JSON field: best", study.report("searches/tickets/standard.md"))[0]
    assert team == ["team", f"{100 * right / n:.1f} ({right} of {n})", f"100.0 ({n} of {n})"]


def test_a_chosen_set_of_the_study_stands_beside_all_demos_on_its_half(study, serve_directly):
    """Every prompt is right on the same queries, so on any half of them the two are equal."""
    study.record_here(
        serve_directly(following(lambda asked: asked.query < 8)), *write_planted_task(study.folder, 20, 3)
    )
    (path,) = StudyResult.stored_in(study.folder / "reports")
    _, rows = tables.candidates(Summary(StudyResult.read(path)))
    halves = [row for row in rows if row[2] == 10]
    assert halves
    assert all(row[3].startswith(f"{row[4]} ") and row[4] != "35.0" for row in halves)
