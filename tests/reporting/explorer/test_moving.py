"""Pickers, tabs, addresses and Back."""

import re
from urllib.parse import urlencode, urlsplit

import pytest

from tests.reporting.explorer.cells import record
from tests.reporting.explorer.reading import (
    PHONE,
    address,
    chosen,
    everything_shown,
    focused,
    is_on_screen,
    listed,
    prompt,
    squares,
)
from tests.simulated import routing


def test_back_from_another_page_shows_the_rows_that_the_pickers_name(explore, small, tmp_path):
    page = explore(small)
    page.select_option("#dataset", "other")
    page.select_option("#group", "hard")
    (tmp_path / "elsewhere.html").write_text("Elsewhere")
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    assert (page.input_value("#dataset"), page.input_value("#group"), listed(page)) == ("other", "hard", ["q1"])
    assert page.inner_text("#query").startswith("small · other · cot")
    page.go_back()
    assert (page.input_value("#dataset"), page.input_value("#group"), len(listed(page))) == ("task", "", 5)


def test_the_address_holds_the_view_through_a_reload_and_for_another_reader(explore, small):
    page = explore(small)
    page.select_option("#strategy", "standard")
    page.select_option("#group", "easy")
    page.select_option("#order", label="easiest first")
    page.fill("#search", "number has")
    squares(page, "q3").nth(4).click()
    page.select_option("#beside", "2")
    before, place = everything_shown(page), address(page)
    assert before[1:3] == (["q4", "q3"], ("q3", 5))
    assert (place["strategy"], place["query"], place["trial"], place["beside"]) == ("standard", "q3", "4", "2")
    page.reload()
    assert everything_shown(page) == before
    assert everything_shown(explore(small, urlsplit(page.url).fragment)) == before


def test_only_cells_that_were_run_are_offered(explore, small):
    page = explore(small)
    squares(page, "q3").nth(2).click()
    page.select_option("#strategy", "standard")
    contents = [content for _, content in prompt(page, "chosen")[1:]]
    assert contents == ["A: The answer is 2.", "Q: Which number has query #3?"]
    page.select_option("#dataset", "other")
    assert (len(listed(page)), page.locator("#strategy option").all_text_contents()) == (3, ["cot"])
    page.select_option("#model", "large")
    assert (len(listed(page)), page.locator("#dataset option").all_text_contents()) == (2, ["task"])


def test_the_overview_leads_to_each_study(explore, small):
    page = explore(small, "view=overview")
    page.get_by_role("link", name="other").click()
    # Of its 3 queries, all are right with all demos, and 1 + 2 + 3 of the 12 replies to one demo are.
    assert re.search(r"All 4 demos\s+100.0 .*\s+One random demo, on average\s+50.0 ", page.inner_text("#page"))


def test_the_keyboard_reaches_everything(explore, small):
    page = explore(small)
    first, second, *_, last = listed(page)
    press = page.keyboard.press
    for control in ("model", "dataset", "strategy", "", "", "", "group", "fault", "order", "search"):  # "" is a tab
        press("Tab")
        assert page.evaluate("document.activeElement.id") == control
    for key, place in [
        ("Tab", (first, 2)),
        ("ArrowUp", (first, 2)),
        ("ArrowRight", (first, 3)),
        ("ArrowDown", (second, 3)),
        ("Home", (second, 1)),
        ("ArrowLeft", (second, 1)),
        ("PageDown", (last, 1)),
        ("ArrowRight", (last, 2)),
        ("Control+Home", (first, 2)),
    ]:
        press(key)
        assert (focused(page), page.text_content("#query h2")) == (place, f"Query {place[0]}")
    assert page.locator("td:focus").evaluate("e => getComputedStyle(e).outlineStyle") == "solid"
    press("Enter")
    press("Tab")
    assert page.locator("#detail select:focus").count() == 1
    press("Escape")
    assert focused(page) == (first, 2)
    page.keyboard.type("/q4\n")
    assert (listed(page), focused(page)) == (["q4"], ("q4", 2))


@pytest.mark.parametrize(
    ("part", "lacking"),
    [
        ("model", "gone"),
        ("dataset", "<b>gone"),
        ("view", "best"),
        ("query", "q9"),
        ("fault", "constructor"),
        ("trial", "77"),
    ],
)
def test_an_address_that_the_file_lacks_is_named(explore, small, part, lacking):
    place = {"model": "small", "dataset": "task", "strategy": "cot", "view": "matrix", "query": "q2", "trial": "3"}
    assert not explore(small, urlencode(place)).is_visible("#notice")
    page = explore(small, urlencode(place | {part: lacking}), PHONE)
    assert f"“{lacking}”" in page.inner_text("#notice")
    assert is_on_screen(page, "#notice")
    page.get_by_role("link", name="All results").click()
    assert not page.is_visible("#notice")


def test_a_shared_link_opens_on_its_reply_on_a_phone(explore, small):
    page = explore(small, "view=matrix&query=q2&trial=3", PHONE)
    assert is_on_screen(page, "#chosen-reply")
    page = explore(small, "view=matrix", PHONE)
    assert is_on_screen(page, "#filters")
    page.evaluate("location.hash = 'view=matrix&query=q4'")  # pasted into an open tab
    page.wait_for_function("() => scrollY > 0")
    assert is_on_screen(page, "#chosen-reply")


def test_tabs_keep_the_filters_and_the_chosen_square(explore, small):
    page = explore(small)
    page.select_option("#group", "easy")
    page.fill("#search", "number")
    squares(page, "q4").nth(3).click()
    before = everything_shown(page)
    for tab in ("Study", "Matrix"):
        page.get_by_role("link", name=tab, exact=True).click()
    assert everything_shown(page) == before


def test_a_strategy_outlives_a_dataset_that_lacks_it(explore, small):
    page = explore(small, "view=matrix&strategy=standard&group=hard")
    page.select_option("#dataset", "other")
    assert "“standard”" in page.inner_text("#notice")
    page.select_option("#dataset", "task")
    assert [address(page)[part] for part in ("strategy", "view", "group")] == ["standard", "matrix", "hard"]
    assert not page.is_visible("#notice")


def test_another_model_keeps_the_query_and_another_dataset_drops_it(explore, small):
    page = explore(small, "view=matrix&query=q2&trial=3")
    page.select_option("#model", "large")
    assert chosen(page) == ("q2", 4)
    page.select_option("#model", "small")
    page.select_option("#dataset", "other")
    assert (chosen(page), page.is_visible("#notice")) == ((listed(page)[0], 4), False)


def test_the_dataset_picker_marks_the_decisions_and_goes_from_one_to_the_next(explore, study, serve_directly):
    server = serve_directly(lambda call: f"The answer is {routing.tickets_in(call.text)[1]}.")
    for name, first in [("plain", 0), ("reasoned", 100), ("studied", 200)]:
        rows = (f"{routing.ticket(n)},{n},It says {n}." for n in range(first, first + 30))
        (study.folder / f"{name}.csv").write_text("\n".join(["question,answer,rationale", *rows]))
    for name, strategy, job in [
        ("plain", "standard", ["--icl-search"]),
        ("reasoned", "cot", ["--icl-search"]),
        ("reasoned", "standard", ["--icl-limit", 3]),
        ("studied", "standard", ["--icl-limit", 3]),
    ]:
        record(study, server, "--icl-queries", f"{name}.csv", "--icl-demo-count", 2, "--icl-strategy", strategy, *job)
    study.cli("explore", "--no-open")

    page = explore(study.folder / "reports/explorer.html", "dataset=plain&view=decision")
    options = page.locator("#dataset option").all_text_contents()
    assert options == ["plain (has a decision)", "reasoned (has a decision)", "studied"]
    for dataset, strategy, view in [
        ("reasoned", "cot", "decision"),
        ("studied", "standard", "study"),
        ("plain", "standard", "decision"),
    ]:
        page.select_option("#dataset", dataset)
        assert (address(page)["strategy"], address(page)["view"]) == (strategy, view)
        assert page.is_visible("#notice") == (dataset != "plain")
