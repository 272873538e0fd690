"""The Markdown pages and the terminal's closing lines: those of a simulated model, and the shipped ones."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from icl_bench.search.report.words import headline
from icl_bench.search.result import SearchResult
from tests.simulated.models import read, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import without_http
from tests.simulated.snapshots import assert_is_snapshot
from tests.simulated.study import PROJECT, Study

PAGES = sorted(PROJECT.glob("reports/**/*.md"))
FRONT_PAGES = [path for path in PAGES if path.name in ("README.md", "recommendation.md")]
RUN_WITH_NO_SEARCH = "SmolLM2-360M-Instruct-Q8_0"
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


def name_of(path):
    return path.relative_to(PROJECT / "reports").as_posix()


def test_the_terminal_and_the_pages_open_with_the_answer(recorded):
    study, said = recorded
    parts = {"terminal": said.replace(str(study.folder / "reports" / "README.md"), "reports/README.md")}
    parts["README.md"] = study.report("../README.md")
    for page in ("recommendation.md", "demos.md", "accuracy.md", "easy_hard.md", "claims.md"):
        parts[page] = study.report(page).split("\n## ")[0]

    assert_is_snapshot(parts, Path(__file__).with_name("openings.txt"))


@pytest.mark.parametrize("path", PAGES, ids=name_of)
def test_every_link_of_a_shipped_page_leads_to_a_file_and_a_heading(path):
    for link in re.findall(r"(?<!\\)\]\(([^)]*)\)", path.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = path.parent / unquote(file) if file else path
        assert target.is_file(), link
        assert not anchor or anchor in anchors_of(target), link


def anchors_of(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", FRONT_PAGES, ids=name_of)
def test_a_shipped_front_page_is_short_and_has_the_decisions_at_the_top(path):
    page = path.read_text("utf-8")
    top, searches = page.split("\n## ")[0], sorted(path.parent.glob("**/searches/*/*.json"))

    assert len(page.splitlines()) < 80
    assert bool(searches) == (path.parent.name != RUN_WITH_NO_SEARCH)
    for stored in searches:
        assert headline(SearchResult.read(stored)) in top
        assert f"({stored.with_suffix('.md').relative_to(path.parent).as_posix()})" in top


@pytest.mark.parametrize("path", PAGES, ids=name_of)
def test_a_shipped_page_opens_with_a_short_answer_and_explains_its_terms(path):
    page = path.read_text("utf-8")
    _, answer, exhibit, *_ = page.split("\n\n")
    assert len(answer) <= 5 * 120
    assert exhibit.startswith(("|", "![")) or path.name == "demos.md"  # whose table is on the front page
    sections = page.split("\n## ")
    for term, meaning in MEANINGS.items():
        if first := next((section for section in sections if re.search(rf"\b{term}\b(?! demo\]|\.)", section)), None):
            assert re.search(meaning, first), term
