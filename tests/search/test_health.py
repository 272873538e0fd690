"""Which replies to today's prompt stop a search."""

import csv

import pytest

from icl_bench.core import BenchError
from tests.simulated.routing import team, ticket, tickets_in, write_routing_task
from tests.simulated.server import completion

TOPICS = 30


def write_task_with_a_label_for_each_topic(folder):
    flags = write_routing_task(folder, pool=60)
    for name, numbers in {"tickets": range(120), "demos": range(3000, 3006), "pool": range(6000, 6060)}.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("question", "answer"), *((ticket(n), f"desk_{n % TOPICS}") for n in numbers)])
    return [*flags, "--icl-kind", "label"]


def test_made_up_labels_among_many_are_wrong_answers_that_retrieval_mends(study, serve_directly):
    def model(call):
        demos, query = tickets_in(call.text)
        is_shown = any((demo - query) % TOPICS == 0 for demo in demos)
        return f"desk_{query % TOPICS}" if is_shown else f"office{query % TOPICS}x"

    said = study.record_here(serve_directly(model), *write_task_with_a_label_for_each_topic(study.folder))

    best = next(row for row in study.rows("decisions.csv") if row["pick"] == "best")
    assert (best["selector"], best["verdict"], float(best["accuracy"])) == (
        "bm25",
        "better",
        pytest.approx(1, abs=0.03),
    )
    # Today's demos show 6 of the 30 topics.
    assert float(best["estimate"]) == pytest.approx(24 / 30, abs=0.1)
    unreadable = 120 * 24 // 30
    assert f"Of {best['n']} replies to your prompt, {unreadable} score 0 because they hold no valid answer" in said


@pytest.mark.parametrize(
    ("write_task", "reply"),
    [
        (write_task_with_a_label_for_each_topic, "N/A"),
        (write_task_with_a_label_for_each_topic, "Ticket {} needs a closer look."),
        (write_routing_task, "office{}x"),
    ],
)
def test_other_unreadable_replies_stop_it_after_eight_calls(study, serve_directly, write_task, reply):
    server = serve_directly(lambda call: reply.format(tickets_in(call.text)[1]))

    with pytest.raises(BenchError, match="with all 6 demos, 8 of 8 replies hold no answer"):
        study.record_here(server, *write_task(study.folder))

    assert len(server.calls) == 8


def test_a_server_that_counts_the_same_tokens_in_every_prompt_stops_no_search(study, serve_directly):
    def model(call):
        return completion(call, team(tickets_in(call.text)[1])) | {
            "usage": {"prompt_tokens": 9, "completion_tokens": 1}
        }

    study.record_here(serve_directly(model), *write_routing_task(study.folder, demos=2))

    assert [float(row["accuracy"]) for row in study.rows("decisions.csv")] == pytest.approx([1, 1], abs=0.005)
