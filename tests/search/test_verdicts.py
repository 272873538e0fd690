"""Cases in which a search's figures could look right and be wrong."""

import csv
import json
import re
from io import StringIO

import pytest

from tests.simulated.routing import NEEDS_EACH_TEAM, answering, team, ticket, tickets_in, write_routing_task, write_rows
from tests.simulated.searches import recorded_search
from tests.simulated.server import Raw, completion


def write_answers(path, numbers, answer_of):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *((ticket(n), answer_of(n)) for n in numbers)])


def task_with(study, answer_of, queries=40):
    flags = write_routing_task(study.folder)
    write_answers(study.folder / "tickets.csv", range(queries), answer_of)
    write_answers(study.folder / "demos.csv", range(3000, 3006), answer_of)
    return flags


def rows_to_label(study):
    return list(csv.DictReader(StringIO((study.folder / "log.to-label.csv").read_text("utf-8-sig"))))


def numbers_of(rows):
    return sorted(tickets_in(row["question"])[1] for row in rows)


def slips(call):
    """With fewer than today's demos, on every tenth unlabelled row."""
    demos, query = tickets_in(call.text)
    return len(demos) < 6 and 1000 <= query < 1100 and query % 10 == 0


def test_long_answers_that_differ_only_at_their_end_need_a_label(study, serve_directly):
    def form(number):
        return json.dumps({"note": "word " * 45, "team": team(number)})

    server = serve_directly(lambda call: form(tickets_in(call.text)[1] + slips(call)))
    write_rows(study.folder / "log.csv", range(1000, 1100), labelled=False)

    study.record_here(server, *task_with(study, form), "--icl-unlabelled", "log.csv")

    assert numbers_of(rows_to_label(study)) == list(range(1000, 1100, 10))


def test_under_a_grader_hook_other_words_around_one_answer_need_a_label(study, serve_directly):
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("\n\ndef pytest_icl_grade(reply):\n    return False if 'Sorry' in reply else None\n")
    right = answering(lambda demos, query: True)
    server = serve_directly(lambda call: f"Sorry. {right(call)}" if slips(call) else right(call))
    write_rows(study.folder / "log.csv", range(1000, 1100), labelled=False)

    study.record_here(server, *write_routing_task(study.folder, queries=40), "--icl-unlabelled", "log.csv")

    assert numbers_of(rows_to_label(study)) == list(range(1000, 1100, 10))


def test_two_tasks_on_one_log_do_not_share_labels(study, serve_directly):
    server = serve_directly(lambda call: f"The answer is {team(tickets_in(call.text)[1] + slips(call))}.")
    write_rows(study.folder / "log.csv", range(1000, 1100), labelled=False)
    flags = [*write_routing_task(study.folder, queries=40), "--icl-unlabelled", "log.csv"]
    study.record_here(server, *flags)
    to_label = study.folder / "log.to-label.csv"
    to_label.write_bytes(to_label.read_bytes().replace(b',""\r\n', b',"billing"\r\n'))
    write_rows(study.folder / "others.csv", range(100, 140))

    study.record_here(server, *(flag.replace("tickets", "others") for flag in flags))

    waiting = [row for row in rows_to_label(study) if not row["answer"]]
    assert numbers_of(waiting) == list(range(1000, 1100, 10))
    assert {row["task"] for row in waiting} == {"others"}


# A gold form gets three fields of four everywhere, and the fourth on one query of 40. All three labels get 0.8.
@pytest.mark.parametrize(
    ("scorer", "answer_of", "constant", "score"),
    [
        (
            "json",
            lambda n: json.dumps({"id": n, "a": None, "b": None, "c": 0}),
            '{"id":-1,"a":null,"b":null,"c":0}',
            75.6,
        ),
        ("set", lambda n: f"{team(n)}, {team(n + 1)}", "billing, shipping, repairs", 80),
    ],
)
def test_one_answer_to_all_is_no_working_prompt_under_partial_credit(
    study, serve_directly, scorer, answer_of, constant, score
):
    study.record_here(serve_directly(lambda call: constant), *task_with(study, answer_of), "--icl-scorer", scorer)

    search = recorded_search(study.folder)
    assert (search.nothing_works, search.recommended) == (True, None)
    assert round(100 * search.facts.commonest_share, 1) == score
    assert round(search.today_accuracy.value, 6) <= search.facts.commonest_share
    assert not search.uncovered(search.today)


def test_every_value_of_an_invented_field_is_counted(study, serve_directly):
    def inventing(call):
        return json.dumps({"team": team(tickets_in(call.text)[1]), **{f"extra{n}": n for n in range(70)}})

    flags = task_with(study, lambda number: json.dumps({"team": team(number)}), queries=80)
    study.record_here(serve_directly(inventing), *flags, "--icl-scorer", "json")

    (page,) = study.folder.glob("reports/*/searches/tickets/standard.md")
    replies = int(re.search(r"\| team +\| 100\.0 \((\d+) of", page.read_text())[1])
    assert re.search(rf"In no gold: [^|]+\| {70 * replies:,} values", page.read_text())


def test_queries_that_a_content_filter_refuses_are_left_out(study, serve_directly):
    def filtering(call):
        is_refused = tickets_in(call.text)[1] in (7, 8, 9)
        return Raw(400, {"error": {"code": "content_filter"}}) if is_refused else NEEDS_EACH_TEAM(call)

    study.record_here(serve_directly(filtering), *write_routing_task(study.folder))

    search = recorded_search(study.folder)
    assert len(search.left_out) == 3
    assert set(search.path.unanswerable.values()) == {"content_filter"}
    assert study.rows("decisions.csv")[0]["verdict"] == "enough"


def test_the_dollars_include_writes_to_the_cache(study, serve_directly):
    def writing(call):
        body = completion(call, NEEDS_EACH_TEAM(call))
        body["usage"]["prompt_tokens_details"] = {"cache_write_tokens": body["usage"]["prompt_tokens"]}
        return body

    server, prices = serve_directly(writing), ["--icl-price-in", 1000, "--icl-price-out", 0]
    flags = [*write_routing_task(study.folder, queries=40), *prices, "--icl-price-cache-write", 2000]

    said = study.record_here(server, *flags)

    assert f"${sum(len(call.text.split()) for call in server.calls) * 2000 / 1e6:.2f}" in said
