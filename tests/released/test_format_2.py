"""A study that the second release recorded from a simulated model opens whole, and replays with no new call.

It has three searches, which picked a fixed set, retrieval by BM25 and retrieval by embedding, and a study with a
scorer. Its prices are in both of their old forms, and some prompts overflowed. Never record it again.
"""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

import icl_bench
from icl_bench.core import Prices
from icl_bench.search.result import SearchResult
from tests.simulated.study import Study

RELEASED = Path(__file__).with_name("format_2")
FIGURES = ("decisions.csv", "summary.csv", "claims.csv")
SERVED = json.loads((RELEASED / "served.json").read_text())  # dataset -> question -> the messages that it was given


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    shutil.rmtree(study.folder)
    shutil.copytree(RELEASED, study.folder)
    return study


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def assert_released_figures(study):
    """A later release may add columns, but every released row stays as it was."""
    for name in FIGURES:
        released = rows_of(RELEASED / "reports/simulated" / name)
        assert [{column: row[column] for column in released[0]} for row in study.rows(name)] == released


def test_it_holds_each_kind_of_pick():
    picks = [row for row in rows_of(RELEASED / "reports/simulated/decisions.csv") if row["pick"] == "best"]

    assert {row["dataset"]: row["selector"] for row in picks} == {
        "fixed": "fixed",
        "lexical": "bm25",
        "embedded": "embedding",
    }


def test_it_replays_to_the_same_figures_and_pruning_keeps_every_reply(study):
    cassettes = study.files("cassettes")
    shutil.rmtree(study.folder / "reports")

    study.cli("cassettes", "--prune")
    study.pytest()

    assert_released_figures(study)
    assert study.files("cassettes") == cassettes


def test_its_outcomes_open_whole_without_the_recording_or_the_task_files(study):
    for folder in ("cassettes", "data"):
        shutil.rmtree(study.folder / folder)
    for name in FIGURES:
        (study.folder / "reports/simulated" / name).unlink()

    study.cli("report")

    assert_released_figures(study)
    stored = [row for path in RELEASED.glob("reports/*/*/*/*.csv") for row in rows_of(path)]
    outcomes = icl_bench.load(study.folder).outcomes
    assert len(outcomes) == len(stored)
    assert outcomes["prompt_tokens"].sum() == sum(int(row["prompt_tokens"] or 0) for row in stored)


def test_recording_it_again_asks_nothing_and_stores_only_its_picks(study, serve):
    server, cassettes = serve(lambda call: "The answer is billing."), study.files("cassettes")

    for dataset in SERVED:
        study.record_here(server, "--icl-search", "--icl-dataset", dataset)
    study.record_here(server, "--icl-dataset", "scored")

    assert not server.calls
    assert {name: text for name, text in study.files("cassettes").items() if ".picks." not in name} == cassettes
    assert_released_figures(study)


def test_its_prices_hold(study):
    (fixed,) = [line for line in repr(icl_bench.load(study.folder, "fixed")).splitlines() if line.startswith("best")]
    stored = {path.parent.name: SearchResult.read(path) for path in SearchResult.stored_in(study.folder / "reports")}

    assert {dataset: search.info.prices for dataset, search in stored.items()} == {
        "fixed": Prices(2, 2, 8),
        "lexical": Prices(2, 2, 8, cache_write=2.5),
        "embedded": None,
    }
    assert " 0.11 " in fixed  # 1,000 calls of 39 prompt tokens at $2 a million and 4 reply tokens at $8


@pytest.mark.parametrize("dataset", SERVED)
def test_its_picks_serve_the_same_messages(study, dataset):
    result = icl_bench.load(study.folder, dataset)

    assert {question: result.messages(question) for question in SERVED[dataset]} == SERVED[dataset]


def test_reports_written_from_its_outcomes_are_those_of_a_replay(study):
    def but_for_the_bill():
        """Its outcomes hold only the model's part of that."""
        beyond = rb',"bill":.*|, and an unknown sum for embeddings'
        return {name: re.sub(beyond, b"", content) for name, content in study.files("reports").items()}

    study.cli("report")
    written = but_for_the_bill()

    study.pytest()

    assert but_for_the_bill() == written
