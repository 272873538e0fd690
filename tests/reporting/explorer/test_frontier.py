"""A search over several models in the explorer: each point opens its requests, and the rows that it gains and loses."""

import json
import re
from base64 import b64decode
from xml.etree import ElementTree

import pytest

from icl_bench.cli import main
from tests.reporting.explorer.reading import DESKTOP, PHONE, address, prompt, table_rows, tickets_listed
from tests.search.test_grid import LARGE, SMALL, Setup, with_a_log, write_prompt
from tests.simulated.routing import tickets_in
from tests.simulated.server import SimulatedServer

WORDING = "<b>terse&.json"


def explored(folder, flags):
    with pytest.MonkeyPatch.context() as patch, SimulatedServer(LARGE) as large, SimulatedServer(SMALL) as small:
        patch.setenv("SMALL_KEY", "key-of-the-small")
        grid = Setup(folder, large, small)
        grid.tune(*flags(grid))
        patch.chdir(folder)
        assert main(["explore", "--no-open"]) == 0  # with its figures drawn
    return grid, folder / "icl-study/reports/explorer.html"


@pytest.fixture(scope="session")
def two_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_models")
    write_prompt(folder, WORDING, "Team?")
    return explored(folder, lambda grid: ["--model", "small", "--prompt", WORDING])


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    return explored(tmp_path_factory.mktemp("taught"), with_a_log)


@pytest.fixture(scope="module")
def browser(two_models, taught, browser):
    """Nothing can be recorded once it runs."""
    return browser


def sent_as(page, card):
    *turns, (_, fields) = prompt(page, card)
    return {"messages": [{"role": role, "content": content} for role, content in turns], **json.loads(fields)}


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_a_click_on_the_mark_of_a_pick_opens_its_request(explore, two_models, viewport):
    grid, path = two_models
    page = explore(path, "", viewport)
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    image = page.locator(".linked img")
    image.scroll_into_view_if_needed()
    source, width = image.evaluate("e => e.decode().then(() => [e.currentSrc, e.naturalWidth])")
    mark = ElementTree.fromstring(b64decode(source.partition(",")[2])).find(".//*[@id='panel-1-cheapest']//{*}use")
    box = image.bounding_box()
    page.mouse.click(*(box[axis] + float(mark.get(axis)) * box["width"] / width for axis in "xy"))

    assert "cheapest" in page.inner_text('#tabs [aria-current="page"]').lower()
    assert sent_as(page, "chosen") in [call.body for call in grid.small.calls]
    assert sent_as(page, "beside") in [call.body for call in grid.large.calls]


def test_every_point_opens_and_only_then_has_a_tab(explore, two_models):
    page = explore(two_models[1], "")
    tabs, points = page.locator("#tabs a").count(), page.locator(".linked .broad a")
    assert points.count() == page.locator('table:has(th:text-is("Which demos")) tbody a').count() > 5
    for number in range(points.count()):
        name = points.nth(number).text_content()
        points.nth(number).dispatch_event("click")
        assert not page.inner_text("#notice")
        assert sent_as(page, "chosen")["model"] == ("small" if ": small" in name else "large")
        assert page.locator("#tabs a").count() == tabs + name.startswith("exploratory")
        page.go_back()
        page.wait_for_selector(".linked")


def test_an_exploratory_prompt_lists_the_rows_that_it_loses(explore, two_models):
    page = explore(two_models[1], "")
    rows = page.locator('table:has(th:text-is("Which demos")) tbody tr:has(td:text-is("small"))')
    rows.filter(has_text="exploratory").filter(has_not_text="retrieved").locator("a").first.dispatch_event("click")
    assert "plain counts" in page.inner_text("#explanation")
    asked = tickets_listed(page)
    page.select_option("#group", "lost")
    assert set(tickets_listed(page)) <= {ticket for ticket in asked if ticket % 10 != 9}
    lost, place = tickets_listed(page), address(page)
    page.reload()
    assert (tickets_listed(page), address(page)) == (lost, place)
    assert lost


def test_the_page_names_every_model_and_wording_as_text(explore, two_models):
    page = explore(two_models[1], "")
    text = page.inner_text("#page")
    assert f"Wordings: route.json (yours) and {WORDING}." in text
    assert "Another model, small: $0.1 prompt" in text
    assert "pays for itself after about" in text
    assert "okens against" not in text
    assert all(float(row[7]) >= 0 for row in table_rows(page, "Seconds", which=1))
    assert "key-of-the" not in two_models[1].read_text("utf-8")


def test_model_labelled_demos_are_marked_in_each_request(explore, taught):
    page, taught_places = explore(taught[1], ""), []
    page.locator('tr:has-text("model-labelled") a').first.dispatch_event("click")
    for row in page.locator("#grid tbody tr").all()[:6]:
        row.locator(".symbol").last.click()
        demos, _ = tickets_in(str(prompt(page, "chosen")))
        marked = page.inner_text("#chosen-prompt h3").partition("model-labelled here:")[2]
        places = [str(place) for place, demo in enumerate(demos, 1) if demo >= 6000]
        assert re.findall(r"\d+", marked) == places
        taught_places += places
    assert taught_places
