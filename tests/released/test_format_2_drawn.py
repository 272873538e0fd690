"""A search of the second release that drew its demos and pool from the rows. Never record it again."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import icl_bench
from tests.simulated.routing import NEEDS_EACH_TEAM
from tests.simulated.study import Study

RELEASED = Path(__file__).with_name("format_2_drawn")


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    shutil.rmtree(study.folder)
    shutil.copytree(RELEASED, study.folder)
    return study


def test_it_replays_to_the_same_figures_and_serves_the_same_prompt(study):
    released = list(csv.DictReader((RELEASED / "reports/simulated/decisions.csv").read_text().splitlines()))
    shutil.rmtree(study.folder / "reports")

    study.replay_here()

    assert [{column: row[column] for column in released[0]} for row in study.rows("decisions.csv")] == released
    assert icl_bench.load(study.folder).messages("A new ticket") == json.loads((RELEASED / "served.json").read_text())


def test_recording_it_again_uses_every_row_and_loses_no_reply(study, serve_directly):
    cassette = study.folder / "cassettes/simulated/tickets/standard.jsonl"
    before = cassette.read_bytes()
    flags = ["--icl-queries", "data/tickets.csv", "--icl-prompt", "data/prompt.json", "--icl-demo-count", 6]

    study.record_here(serve_directly(NEEDS_EACH_TEAM), "--icl-search", *flags)

    assert study.rows("decisions.csv")[1]["n"] == "80"
    assert cassette.read_bytes().startswith(before)
