"""The tables of errors: on which queries they rest, what they name, and where they lead."""

import json

import pytest

from tests.reporting.explorer.cells import record
from tests.reporting.explorer.reading import (
    address,
    replies,
    table_rows,
    tickets_listed,
)
from tests.simulated import routing


def makes_up_labels(call):
    """With all six demos it calls repairs "<b>fixing" if the ticket is even, and says nothing if it is odd."""
    demos, query = routing.tickets_in(call.text)
    if demos == list(range(3000, 3006)) and routing.team(query) == "repairs":
        return "" if query % 2 else "The answer is <b>fixing."
    return f"The answer is {routing.team(query)}."


@pytest.mark.parametrize("unlabelled", [False, True])
def test_a_made_up_label_is_shown_and_leads_to_its_queries(explore, study, serve_directly, unlabelled):
    routing.write_rows(study.folder / "log.csv", range(1000, 1030), labelled=False)
    flags = routing.write_routing_task(study.folder, queries=60) + unlabelled * ["--icl-unlabelled", "log.csv"]
    record(study, serve_directly(makes_up_labels), *flags)
    study.cli("explore", "--no-open")

    page = explore(study.folder / "reports/explorer.html", "")
    assert table_rows(page, "Was answered") == [
        ["yours", "repairs", "(empty)", "10 of 20"],
        ["yours", "repairs", "(not a label) <b>fixing ×10", "10 of 20"],
    ]
    assert "(not a label) &lt;b&gt;fixing ×10" in study.report("searches/tickets/standard.md")
    page.get_by_role("link", name="10 of 20").nth(1).click()
    assert sorted(tickets_listed(page)) == list(range(2, 60, 6))
    assert replies(page)[0] == "The answer is <b>fixing."


def test_with_no_pick_to_compare_a_confusion_leads_to_your_own_replies(explore, study, serve_directly):
    """The search is left as a kill before its picks would leave it."""
    server, flags = serve_directly(makes_up_labels), routing.write_routing_task(study.folder, queries=450)
    record(study, server, *flags)
    path = study.folder / "cassettes/simulated/tickets/standard.search.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"contenders": [], "finished": False}))
    study.replay_here()
    study.cli("explore", "--no-open")

    page = explore(study.folder / "reports/explorer.html", "")
    times = page.locator('table:has(th:text-is("Was answered")) a').first
    count = int(times.text_content().split()[0])
    times.click()
    assert (address(page)["view"], page.is_visible("#notice")) == ("yours", False)
    assert [routing.team(ticket) for ticket in tickets_listed(page)] == ["repairs"] * count


def test_a_gain_in_json_shows_the_field_that_changed(explore, study, serve_directly):
    def answer(number, team):
        return {"note": "long " * 50, "team": routing.team(team), "ticket": number}

    def model(call):
        demos, query = routing.tickets_in(call.text)
        return json.dumps(answer(query, query + (not routing.has_a_demo_of_its_topic(demos, query))))

    for name, numbers in [("tickets", range(60)), ("demos", range(3000, 3002))]:
        rows = (json.dumps({"question": routing.ticket(n), "answer": answer(n, n)}) for n in numbers)
        (study.folder / f"{name}.jsonl").write_text("\n".join(rows))
    files = ["--icl-queries", "tickets.jsonl", "--icl-demos", "demos.jsonl"]
    record(study, serve_directly(model), "--icl-search", "--icl-scorer", "json", *files)
    study.cli("explore", "--no-open")

    gained = explore(study.folder / "reports/explorer.html", "").locator(".queries li").first
    _, ticket = routing.tickets_in(gained.locator("a").inner_text())
    right, wrong = (f'{{team: "{routing.team(n)}", …}}' for n in (ticket, ticket + 1))
    assert gained.locator("small").inner_text() == f"gold: {right} · yours: {wrong} · best: {right}"
