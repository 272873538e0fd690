"""A kind of candidate that the menu lacks needs changes in search/ alone, from the race to the served request."""

import json

import icl_bench
from icl_bench.search import menu
from icl_bench.search.path import Candidate
from icl_bench.search.report.names import demo_count
from icl_bench.search.report.words import headline
from tests.simulated.routing import TOPICS, answering, ticket, tickets_in, write_routing_task
from tests.simulated.searches import recorded_search

TODAY = list(range(3000, 3006))
TERSE = "Name the team."


def put_on_the_menu(monkeypatch, candidate_of):
    usual = menu.whole_menu
    monkeypatch.setattr(menu, "whole_menu", lambda problem: [candidate_of(problem), *usual(problem)])


def check_reports_and_serving(study, server, name, is_of_the_pick):
    """The reports replay and name the pick, and each way to get it gives the request that was measured."""
    search, module = recorded_search(study.folder), {}
    best = study.rows("decisions.csv")[1]
    assert (best["k"], best["verdict"], search.best.accuracy > 0.95) == (str(search.best.candidate.k), "better", True)
    assert search.recommended is search.best
    assert search.best.candidate in [each.candidate for each in search.tried]
    assert not search.suspects
    assert headline(search).startswith(f"Ship the prompt with {name}. It is proved better than yours")
    assert name in study.report("searches/tickets/standard.md")
    study.cli("explore", "--no-open")
    assert name in (study.folder / "reports/explorer.html").read_text("utf-8")
    assert "--icl-check" not in study.replay_here("--icl-check")

    exec(study.cli("prompt", "--python", with_stderr=False), module)
    result, measured = icl_bench.load(study.folder), {}
    for call in (call for call in server.calls if is_of_the_pick(call)):
        measured[ticket(tickets_in(call.text)[1])] = call.body
    assert len(measured) == search.best.change.n
    for question, body in measured.items():
        if search.best.candidate.nearest:  # what ships retrieves from all rows, the question's own among them
            body = body | {"messages": result.messages(question)}
            assert question in body["messages"][-3]["content"]
        assert {"messages": result.messages(question), **module["PARAMETERS"]} == body
        assert module["messages"](question) == body["messages"]
    assert json.loads(study.cli("prompt", "--question", question, with_stderr=False)) == body["messages"]
    return search, result


def test_todays_demos_and_the_two_nearest(study, serve_directly, monkeypatch):
    def is_right(demos, query):
        has_its_topic = any((demo - query) % TOPICS == 0 for demo in demos)
        return query % 2 == 0 or (demos[:6] == TODAY and has_its_topic)

    put_on_the_menu(monkeypatch, lambda problem: Candidate("bm25", problem.today.k + 2, problem.today.rows))
    server = serve_directly(answering(is_right))
    study.record_here(server, *write_routing_task(study.folder, pool=60))

    def is_of_the_pick(call):
        demos = tickets_in(call.text)[0]
        return len(demos) == 8 and demos[:6] == TODAY

    search, result = check_reports_and_serving(study, server, "6 demos and 2 retrieved demos", is_of_the_pick)

    assert search.best.candidate == Candidate("bm25", 8, search.today.rows)
    assert demo_count(search.best.candidate) == "6 + 2 retrieved"
    assert all(len(set(outcome.trial.demos)) == 8 for outcome in search.best.outcomes)
    # Demo 3001 is of this topic too, but it is already shown.
    shown = tickets_in(str(result.messages(ticket(9001))))[0]
    assert (shown[:6], [demo % TOPICS for demo in shown[6:]], len(set(shown))) == (TODAY, [1, 1], 8)
