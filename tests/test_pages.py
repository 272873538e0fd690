"""How the Markdown pages and the terminal's closing lines open, on a simulated model."""

import re

import pytest

from tests.simulated.models import read, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import without_http
from tests.simulated.study import PROJECT, Study

PAGES = sorted([PROJECT / "reports/README.md", *PROJECT.glob("reports/*/*.md")])
MEANINGS = {
    "positive": "A demo is positive for a query if",
    "easy": "A query is easy if",
    "one_expected": "on average",
    "one_positive": "positive demo|an oracle",
}


def needs_two_demos_without_reasoning(call):
    """With reasoning, one demo is enough for the 30 queries that 4 does not divide. The other 10 are never right."""
    asked = read(call)
    right = asked.query % 4 and len(asked.demos) >= (1 if "It says" in call.text else 2)
    return f"The answer is {asked.query if right else -1}."


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("pages") / "study")
    with SimulatedServer(needs_two_demos_without_reasoning) as server, without_http(server):
        flags = write_planted_task(study.folder, 40, 2, rationales=True)
        return study, study.record_here(server, *flags)


def opening(page):
    return page.split("\n\n")[1]


def test_several_cells_open_with_a_tally(recorded):
    study, _ = recorded
    accuracy = opening(study.report("accuracy.md"))
    assert re.search(r"In 1 of the 2 studies .*, no difference is shown\. In 1, all demos are better\.", accuracy)
    assert "under standard (40 queries), their lead is +75.0 " in accuracy
    easy_hard = opening(study.report("easy_hard.md"))
    assert "under cot, the easy queries are 30 of 40, and the hard ones 10." in easy_hard
    assert "under standard, the easy queries are 0 of 40, and the hard ones 40." in easy_hard
    assert re.search(r"\| easy_dominates .*\| holds +\| fails +\|", study.report("claims.md"))
    index = opening(study.report("../README.md"))
    assert "the queries cannot yet tell whether fewer demos will do" in index
    assert "In 1, every shorter prompt that was tried does worse." in index
    assert re.search(r"\| cot +\| 40 +\| keep all 2 demos for now +\| 75.0 ", study.report("recommendation.md"))


def test_the_terminal_uses_no_metric_name_and_explains_the_oracle(recorded):
    said = " ".join(recorded[1].split())
    assert "queries all demos one random demo oracle" in said
    assert "The oracle shows each query the one demo that does best on it." in said
    assert not re.search("one_expected|one_positive", said)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_shipped_page_opens_with_a_short_answer_and_explains_its_terms(path):
    page = path.read_text("utf-8")
    _, answer, exhibit, *_ = page.split("\n\n")
    assert len(answer) <= 5 * 120
    assert exhibit.startswith(("|", "!["))
    sections = page.split("\n## ")
    for term, meaning in MEANINGS.items():
        if first := next((section for section in sections if re.search(rf"\b{term}\b(?! demo\]|\.)", section)), None):
            assert re.search(meaning, first), term
