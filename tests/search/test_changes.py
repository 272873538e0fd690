"""A recorded search whose task, flags or files then change: nothing is spent unasked, lost or served in silence."""

import csv
import json

import pytest

import icl_bench
from icl_bench.api.embedding import Embedder
from icl_bench.api.folder import StudyFolder
from tests.simulated.routing import (
    NEEDS_EACH_TEAM,
    NEEDS_ITS_TOPIC,
    answering,
    team,
    ticket,
    write_routing_task,
    write_rows,
)
from tests.simulated.study import MODEL, parse_flags


def plan_of(study, *flags):
    folder = StudyFolder.open(study.folder, **parse_flags(["--icl-plan", "--icl-model", MODEL, *flags]))
    (plan,) = folder.plan({spec: spec.arms for spec in folder.searches}).values()
    return plan


def write_tickets(study, reworded):
    rows = [(f"q{n}", ticket(n) + (" please" if n in reworded else ""), team(n)) for n in range(120)]
    with (study.folder / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "question", "answer"), *rows])


def test_the_plan_counts_the_calls_for_reworded_questions(study, serve_directly):
    server, flags = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder)
    write_tickets(study, reworded=())
    study.record_here(server, *flags)
    assert plan_of(study, *flags).most.calls == 0

    write_tickets(study, reworded=range(0, 120, 10))
    planned, before = plan_of(study, *flags), len(server.calls)
    study.record_here(server, *flags)

    assert 0 < len(server.calls) - before <= planned.most.calls


def test_another_instruction_starts_a_new_search_that_fits_its_cap(study, serve_directly):
    server, flags = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder)
    study.record_here(server, *flags)
    server.model, before = answering(lambda demos, query: query % 10 != 9), len(server.calls)
    flags += ["--icl-instruction", "Route it.", "--icl-max-calls", 400]

    plan = plan_of(study, *flags)
    assert plan.recorded == 0
    assert "had no --icl-instruction" in plan.notes[0]
    assert "the wording" in plan.notes[1]
    study.record_here(server, *flags)

    assert len(server.calls) - before <= 400
    assert int(study.rows("decisions.csv")[0]["k"]) < 3  # the first search needed one for each team


def test_a_deleted_query_takes_the_figures_away_aloud_and_leaves_the_pick(study, serve_directly):
    study.record_here(serve_directly(NEEDS_EACH_TEAM), *write_routing_task(study.folder))
    assert len(icl_bench.load(study.folder).messages("New")) == 2 * 3 + 1
    write_rows(study.folder / "tickets.csv", range(1, 120))

    result = icl_bench.load(study.folder)
    assert len(result.messages("New")) == 2 * 3 + 1
    assert result.decisions.empty
    warning = (
        "simulated, tickets, standard: the task has changed since the search was recorded, so its decision was taken "
        "out of the reports. Record the search again, which uses every reply that still fits."
    )
    assert repr(result) == warning
    assert warning in study.cli("report")
    assert warning in (study.folder / "reports/README.md").read_text()


def test_pruning_keeps_a_search_under_earlier_flags_while_its_files_exist(study, serve_directly):
    server, flags = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder, queries=40, pool=30)
    study.record_here(server, *flags)
    study.record_here(server, *flags[:-2])
    before = study.files("cassettes")

    assert "left whole" in study.cli("cassettes", "--prune")
    assert study.files("cassettes") == before
    (study.folder / "pool.csv").unlink()
    assert "pruned" in study.cli("cassettes", "--prune")
    assert study.files("cassettes") != before


def test_a_study_that_stopped_under_format_1_is_named_and_outlives_a_search(study, serve_directly):
    server, flags = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder, queries=40)
    study.record_here(server, *flags[1:5], "--icl-limit", 5)
    settings = study.folder / "cassettes" / MODEL / "settings.jsonl"
    settings.write_text(settings.read_text().splitlines(keepends=True)[0])  # as format 1 left it
    assert f"It has {len(server.calls)} replies" in StudyFolder.open(study.folder).notes[0]

    study.record_here(server, *flags)

    assert "left whole" in study.cli("cassettes", "--prune")


def test_serving_a_pick_keeps_the_models_key_from_the_embedding_server(study, serve, monkeypatch):
    model, embedder = serve(NEEDS_ITS_TOPIC), serve(NEEDS_ITS_TOPIC)
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-model")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    flags = write_routing_task(study.folder, queries=24, pool=10)
    study.record_here(model, *flags, "--icl-embedding-model", "words", "--icl-embedding-url", embedder.url)
    folder = StudyFolder.open(study.folder, embedding_url=embedder.url)

    Embedder(folder.searches[0].run, "words", folder.options)(["A new one"])

    assert embedder.calls[-1].texts == ["A new one"]
    assert "key-of-the-model" not in json.dumps([call.headers for call in embedder.calls])


def test_the_plan_prices_embeddings_at_their_own_price(study):
    flags = [*write_routing_task(study.folder, pool=2000), "--icl-base-url", "http://127.0.0.1:9/v1"]
    flags += ["--icl-price-in", 0, "--icl-price-out", 0, "--icl-embedding-model", "text-embedding-3-small"]
    size = sum(len(ticket(n)) for n in (*range(120), *range(3000, 3006), *range(6000, 8000)))

    # OpenAI lists it at $0.02 for a million tokens, and the plan takes a token for four bytes.
    assert plan_of(study, *flags).least.cost == pytest.approx(size / 4 * 0.02 / 1e6)
