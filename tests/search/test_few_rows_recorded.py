"""A small file through the commands: what is compared, what ships, what a further try costs, and the gate."""

import csv
import json
import shutil

import pytest

import icl_bench
from icl_bench.core import BenchError
from tests.simulated.routing import (
    NEEDS_EACH_TEAM,
    NEEDS_ITS_TOPIC,
    answering,
    team,
    ticket,
    tickets_in,
    write_routing_task,
    write_rows,
)
from tests.simulated.searches import recorded_search

SYSTEM, QUESTION = {"role": "system", "content": "Name the team."}, {"role": "user", "content": "{question}"}


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def with_prompt(study, messages, queries=120):
    write_rows(study.folder / "tickets.csv", range(queries))
    (study.folder / "prompt.json").write_text(json.dumps(messages))
    return ["--icl-search", "--icl-queries", "tickets.csv", "--icl-prompt", "prompt.json"]


def test_a_prompt_with_no_demos_is_compared_as_it_stands(study, serve_directly):
    server = serve_directly(NEEDS_ITS_TOPIC)
    said = study.record_here(server, *with_prompt(study, [SYSTEM, QUESTION]))

    sent = [call.body["messages"] for call in server.calls]
    assert all([SYSTEM, {"role": "user", "content": ticket(n)}] in sent for n in range(120))
    search, (_, best) = recorded_search(study.folder), study.rows("decisions.csv")
    assert (search.today.k, search.today_accuracy.value) == (0, 0.5)
    assert (best["recommended"], best["pick_model"], best["pick_prompt"]) == ("true", "simulated", "prompt.json")
    assert "drawn" not in said
    assert "shortest" not in said
    assert tickets_in(str(icl_bench.load(study.folder).messages(ticket(9001))))[0][-1] % 30 == 1


def test_the_recommendation_ships_unless_only_proved_picks_are_wanted(study, serve_directly):
    def is_right(demos, query):  # retrieval gains 20 rows and loses 11
        return 11 <= query < 85 if any(demo < 3000 for demo in demos) else query < 65 and len(demos) == 6

    flags = [*write_routing_task(study.folder, queries=100), "--icl-margin", 5]
    study.record_here(serve_directly(answering(is_right)), *flags)

    result, today = icl_bench.load(study.folder), list(range(3000, 3006))
    assert result.decisions.query("recommended")["verdict"].tolist() == ["undecided"]
    assert tickets_in(str(result.messages(ticket(9001))))[0] != today
    assert tickets_in(str(result.messages(ticket(9001), confirmed=True)))[0] == today
    assert tickets_in(study.cli("prompt", "--confirmed", "--question", ticket(1), with_stderr=False))[0] == today
    assert "confirmed=True" not in study.cli("prompt", "--python")


@pytest.mark.parametrize(
    ("queries", "flags", "said"),
    [
        (60, ["--icl-seed", 1, "--icl-run", "again"], "seed 0 in the run simulated"),
        (60, ["--icl-metric", "macro-f1"], "the metric mean"),
        (420, ["--icl-margin", 20], "a margin of 15"),
    ],
)
def test_a_further_try_names_the_earlier_one_and_gets_half_the_error(study, serve_directly, queries, flags, said):
    server, first = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder, queries)
    assert "searched before" not in study.record_here(server, *first)

    for _ in range(2):
        assert f"These rows were searched before, with {said}." in study.record_here(server, *first, *flags)

    file = study.folder / "cassettes" / ("again" if "again" in flags else "simulated") / "tickets/standard.search.json"
    alphas = {candidate: alpha for _, candidate, alpha, *_ in json.loads(file.read_text())["contenders"]}
    assert sum(alphas.values()) <= 0.025 + 1e-9


def test_naming_a_group_later_starts_the_search_anew(study, serve_directly):
    server, flags = serve_directly(NEEDS_ITS_TOPIC), write_routing_task(study.folder)
    rows = [(ticket(n), team(n), f"customer {n % 30}") for n in range(120)]
    write_table(study.folder / "tickets.csv", [("question", "answer", "customer"), *rows])
    study.record_here(server, *flags, "--icl-column", "ignore=customer")
    assert recorded_search(study.folder).best.verdict == "better"

    said = study.record_here(server, *flags, "--icl-column", "group=customer")

    assert "your 120 rows weigh as 30" in said
    assert recorded_search(study.folder).best.accuracy < 0.65  # today's demos show 6 of the 30 topics


def test_a_label_that_only_the_prompts_demos_show_can_be_given_to_an_unlabelled_row(study, serve_directly):
    demos = [(ticket(3000), "billing"), (ticket(3001), "legal"), (ticket(3002), "repairs")]
    turns = [
        {"role": role, "content": text}
        for demo in demos
        for role, text in zip(("user", "assistant"), demo, strict=True)
    ]
    write_rows(study.folder / "log.csv", range(1000, 1030), labelled=False)
    flags = [*with_prompt(study, [SYSTEM, *turns, QUESTION], queries=30), "--icl-unlabelled", "log.csv"]

    def model(call):
        demos, query = tickets_in(call.text)
        return "legal" if query == 1000 and len(demos) == 3 else team(query)

    study.record_here(serve_directly(model), *flags)
    to_label = study.folder / "log.to-label.csv"
    to_label.write_bytes(to_label.read_bytes().replace(b',""\r\n', b',"legal"\r\n'))
    study.replay_here()

    (lost,) = [pair for pair in recorded_search(study.folder).best.pairs if pair.today.answer == "legal"]
    assert (lost.today.right, lost.pick.right) == (True, False)


def test_a_row_that_moves_from_the_log_to_the_labelled_rows_costs_only_the_requests_that_now_show_it(
    study, serve_directly
):
    server = serve_directly(NEEDS_EACH_TEAM)
    write_rows(study.folder / "log.csv", range(40, 100), labelled=False)
    flags = [*write_routing_task(study.folder, queries=40), "--icl-unlabelled", "log.csv"]
    study.record_here(server, *flags)
    asked = len(server.calls)

    write_rows(study.folder / "tickets.csv", range(41))
    study.record_here(server, *flags)

    assert all(40 in tickets_in(call.text)[0] for call in server.calls[asked:])


@pytest.mark.parametrize("job", [["--icl-search"], ["--icl-limit", 100]], ids=["search", "study"])
def test_the_gate_fails_when_a_rare_label_is_lost_though_accuracy_holds(study, serve_directly, job):
    def label(number):
        return "fraud" if number % 100 < 7 else "fine"

    def finding(found, false_alarms):
        def model(call):
            query = tickets_in(call.text)[1]
            return f"The answer is {'fraud' if query < found or 50 <= query < 50 + false_alarms else 'fine'}."

        return model

    for name, numbers in {"tickets": range(100), "demos": range(3006, 3008)}.items():
        write_table(study.folder / f"{name}.csv", [("question", "answer"), *((ticket(n), label(n)) for n in numbers)])
    flags = [*job, "--icl-queries", "tickets.csv", "--icl-demos", "demos.csv"]
    study.record_here(serve_directly(finding(6, false_alarms=5)), *flags)
    shutil.copytree(study.folder / "reports", study.folder / "baseline")
    flags += ["--icl-baseline", "baseline"]

    assert "rare label" not in study.record_here(serve_directly(finding(6, false_alarms=4)), *flags, model="same")
    said = study.record_here(serve_directly(finding(1, false_alarms=0)), *flags, model="blind")
    assert "loses a rare label. It finds 1 row of fraud where it found 6." in said


def test_a_metric_that_does_not_fit_is_refused_before_any_call(study, serve_directly):
    server, flags = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder)
    with pytest.raises(BenchError, match="Choose from: billing, repairs, shipping"):
        study.record_here(server, *flags, "--icl-metric", "f1:legal")
    assert not server.calls


def test_a_prompt_with_no_demos_whose_replies_hold_no_label_is_mended_and_not_refused(study, serve_directly):
    def model(call):
        demos, query = tickets_in(call.text)
        return team(query) if demos else f"This should go to office {query}."

    study.record_here(serve_directly(model), *with_prompt(study, [SYSTEM, QUESTION], queries=40))

    search = recorded_search(study.folder)
    assert (search.today_accuracy.value, search.recommended.verdict) == (0, "better")
