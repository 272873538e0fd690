"""The explorer in Chromium, opened from a file. Every model here is simulated."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from icl_bench.api.stored import explorer_page, results_in
from icl_bench.core import Model, Reply, Row, Template
from icl_bench.engine.cell import Cell
from icl_bench.engine.selection import CellSpec
from icl_bench.search.report.words import headline
from icl_bench.store.outcomes import Arm, write_rows
from icl_bench.store.runs import Entry, Run, Settings
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.cell import StudyCell
from icl_bench.study.result import StudyResult
from icl_bench.tasks.datasets import new_demo
from tests.simulated import routing
from tests.simulated.models import following, read, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.study import Study
from tests.simulated.tables import built_in_arms
from tests.simulated.tasks import make_task

ARMS = [Arm("random_k", 0), Arm("matrix"), Arm("all_demos"), Arm("add_positive", 2)]
DESKTOP, PHONE = {"width": 1366, "height": 800}, {"width": 390, "height": 800}
MARKUP = "</script><!--<script>window.hacked = 1</script><img src=pixel.png onerror='window.hacked = 1'> &amp; \u2028"


def without_browser(reason):
    (pytest.fail if os.environ.get("ICL_BENCH_REQUIRE_BROWSER") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        without_browser("Playwright is not installed: pip install -e '.[test]'")
    if not (chromium := shutil.which("chromium")):
        without_browser("chromium is not on PATH: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for all tests, since opening one takes longer than most of them."""
    return browser.new_page(offline=True)


@pytest.fixture
def explore(tab):
    """Opens a file. No test may cause a request, an error or a complaint from the security policy."""
    complaints, requests = [], []
    listeners = {
        "pageerror": lambda error: complaints.append(error),
        "console": lambda message: complaints.append(message.text),
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_file(path, address="view=matrix", viewport=DESKTOP):
        tab.goto("about:blank")
        tab.set_viewport_size(viewport)
        tab.goto(f"{path.as_uri()}#{address}")
        return tab

    yield open_file
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not complaints
    assert all(re.fullmatch(r"file:.*\.html(#.*)?", url) for url in requests)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    def write(*cells):
        path = tmp_path_factory.mktemp("page") / "explorer.html"
        path.write_text(explorer_page(cells), "utf-8")
        return path

    return write


def staircase(query, demos):
    """Query n has its first n % 5 demos positive. It is right with several demos, and wrong with none."""
    right = len(demos) > 1 or (demos and demos[0] <= query % 5)
    return Reply(f"With {list(demos)}. The answer is {query if right else -1}.", "stop")


def faulty(query, demos):
    if query == 4 and len(demos) == 2:  # only add_positive asks this
        return Reply("Two demos, so", "length")
    faults = {
        (1, (1,)): Reply("The answer is 1.\n\nQ: Which", "length"),
        (2, (3,)): Reply("No idea at all.", "stop"),
        (2, (4,)): Reply("Let me", "length"),
        (3, ()): Reply("", "stop"),
    }
    return faults.get((query, demos), staircase(query, demos))


def make(
    model=staircase, queries=5, demos=4, *, name="task", strategy="cot", settings=None, arms=ARMS, ids="q{}", **task
):
    """A cell whose replies are put straight into its cassette."""
    numbers = {ids.format(n): n for n in range(1, queries + 1)}
    asked = tuple(Row(query, f"Which number has query #{n}?", str(n)) for query, n in numbers.items())
    shown = tuple(new_demo(f"Which number has demo @{n}?", str(n), f"It says {n}.") for n in range(1, demos + 1))
    source = SimpleNamespace(demo_count=demos, task=make_task(name, "number", asked, shown, **task))
    run = Run(Path("nowhere"), settings or Settings("small", "small"))
    model_asked = Model(run.settings.model, run.settings.parameters)
    meant = tuple(built_in_arms([arm.experiment for arm in ARMS], demos))
    cell = Cell(CellSpec(run, source, Entry(name, strategy), model_asked, "", meant))

    def answer(trials):
        for trial in trials:
            cell.cassette.replies[cell.request(trial).digest()] = model(numbers[trial.query], trial.demos)
        return True

    study = StudyCell(cell, BUILT_IN_EXPERIMENTS)
    return StudyResult(cell.info, {one.arm: write_rows(one.arm, one.result) for one in study.play(arms, answer)}), cell


@pytest.fixture(scope="module")
def small(write):
    """Two models. The first has the dataset `task`, with faults under cot, and `other`."""
    return write(
        make(faulty),
        make(strategy="standard"),
        make(queries=3, name="other"),
        make(queries=2, settings=Settings("large", "large")),
    )


def record(study, server, *flags):
    """In a thread, since Playwright's event loop is running in this one."""
    with ThreadPoolExecutor() as threads:
        threads.submit(study.record_here, server, *flags).result()


def squares(page, query):
    return page.locator(f'#grid tr:has(b[title="{query}"]) .symbol')


def listed(page):
    return page.locator("#grid tbody b").all_text_contents()


def prompt(page, card):
    messages = page.locator(f"#{card}-prompt .message")
    roles, contents = (messages.locator(part).all_text_contents() for part in (".role", "pre"))
    return list(zip(roles, contents, strict=True))


def replies(page):
    return page.locator(".reply").all_text_contents()


def chosen(page, which='[aria-selected="true"]'):
    """The query and the column of the chosen square."""
    return tuple(page.locator(f"td{which}").evaluate("e => [e.parentElement.querySelector('b').title, e.cellIndex]"))


def focused(page):
    return chosen(page, ":focus")


def address(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def everything_shown(page):
    pickers = page.locator("select, input").evaluate_all("all => all.map(e => e.value)")
    return pickers, listed(page), chosen(page), page.inner_text("#detail")


def is_on_screen(page, selector):
    box = page.locator(selector).bounding_box()
    return 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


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


def test_an_address_that_the_file_does_not_have_falls_back(explore, small):
    page = explore(small, "model=gone&dataset=other&view=matrix&group=odd&fault=constructor&query=q9&trial=77")
    assert (address(page)["model"], address(page)["dataset"], len(listed(page))) == ("small", "other", 3)
    assert "fault" not in address(page)


def test_each_outcome_has_its_own_colour_symbol_and_name(explore, small):
    page = explore(small)
    row = squares(page, "q2")
    assert row.all_text_contents()[:6] == ["✕", "✓", "✓", "?", "…", "✓"]
    names = row.evaluate_all("all => all.map(e => e.ariaLabel)")
    assert names[:6] == ["wrong", "right", "right", "unreadable", "truncated", "right"]
    assert len(set(row.evaluate_all("all => all.slice(0, 6).map(e => getComputedStyle(e).backgroundColor)"))) == 4
    assert page.get_by_role("columnheader", name="Demo 1: 80%").count() == 1


def test_the_fault_filter_counts_every_experiment_and_opens_a_reply_that_has_the_fault(explore, small):
    page = explore(small)
    page.select_option("#fault", "truncated")
    assert page.text_content("#status") == "2 of 5 queries, with 2 such replies"
    for query, reply in [("q2", "Let me"), ("q4", "Two demos, so")]:
        page.click(f'b[title="{query}"]')
        assert replies(page)[0] == reply
        assert "finish reason: length" in page.inner_text("#chosen-reply")
    page.select_option("#fault", label="cut off but graded")
    assert (listed(page), chosen(page)) == (["q1"], ("q1", 2))
    assert "right, cut off" in page.inner_text("#chosen-reply")
    marks = squares(page, "q1").evaluate_all("all => all.map(e => getComputedStyle(e).backgroundImage !== 'none')")
    assert marks == [False, True, False, False, False, False, False]


def test_a_tap_on_a_phone_shows_the_details_at_full_width(explore, small):
    page = explore(small, viewport=PHONE)
    squares(page, "q2").nth(1).click()
    assert is_on_screen(page, "#question")
    assert is_on_screen(page, "#chosen-reply")
    assert all(page.locator(card).bounding_box()["width"] > 340 for card in ("#chosen-reply", "#beside-reply"))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.click("#to-list")
    assert is_on_screen(page, "td:focus")


def test_two_replies_stand_side_by_side_and_one_has_the_whole_width(explore, small):
    page = explore(small, "view=matrix&strategy=standard")
    squares(page, "q2").nth(4).click()
    assert replies(page) == ["With [4]. The answer is -1.", "With [1]. The answer is 2."]
    assert (page.locator(".answer").all_text_contents(), page.text_content("#gold")) == (["-1", "2"], "2")
    left, right = (page.locator(card).bounding_box() for card in ("#chosen-reply", "#beside-reply"))
    assert left["y"] == right["y"]
    squares(page, "q5").nth(1).click()
    assert "No demo is positive" in page.inner_text("#cards")
    assert page.locator("#chosen-reply").bounding_box()["width"] > 2 * left["width"]


def test_long_ids_look_different_and_the_question_can_be_read(explore, write):
    page = explore(write(make(demos=8, ids="support-ticket-2024-europe-{:04}")))
    assert sorted(listed(page)) == ["…0001", "…0002", "…0003", "…0004", "…0005"]
    hidden = page.locator(".query div").evaluate_all("all => all.filter(e => e.scrollHeight > e.clientHeight).length")
    assert hidden == 0
    page.fill("#search", "europe-0003")
    assert page.inner_text("#query h2") == "Query support-ticket-2024-europe-0003"


def test_search_takes_words_in_any_order_and_shows_where_they_stand(explore, small):
    page = explore(small)
    for text, queries, marked in [
        ("Q4", ["q4"], ["q4"]),
        ("#3 which", ["q3"], ["Which", "#3"]),
        (".*", [], []),
        ('"idea all"', [], []),
        ("all IDEA", ["q2"], ["idea", "all"]),
    ]:
        page.fill("#search", text)
        assert (listed(page), page.locator("#grid mark").all_text_contents()) == (queries, marked)
    assert page.inner_text("#grid tbody .query") == "q2 Demo 3: No idea at all."
    assert page.locator("#chosen-reply mark").all_text_contents() == ["idea", "all"]


def test_the_cards_follow_the_square_and_a_chosen_pair_stays(explore, small):
    page = explore(small, "view=matrix&strategy=standard&query=q2")
    page.select_option("#trial", "3")
    assert chosen(page) == ("q2", 4)
    page.select_option("#beside", "2")
    page.click('b[title="q3"]')
    assert chosen(page) == ("q3", 4)
    assert replies(page) == ["With [3]. The answer is 3.", "With [2]. The answer is 3."]
    squares(page, "q1").first.click()
    assert replies(page) == ["With []. The answer is -1.", "With [2]. The answer is -1."]


def test_sorting_and_clearing_the_search_keep_the_place(explore, small):
    page = explore(small)
    squares(page, "q3").nth(2).click()
    page.select_option("#order", label="hardest first")
    assert (listed(page), chosen(page)) == (["q5", "q1", "q2", "q3", "q4"], ("q3", 3))
    page.fill("#search", "#4")
    page.fill("#search", "")
    assert (len(listed(page)), chosen(page)) == (5, ("q4", 3))


def test_the_matrix_explains_its_terms_with_its_own_thresholds(explore, small):
    page = explore(small)
    assert page.inner_text("#explanation") == (
        "Each square is one reply: to a prompt with no demos, with only the demo of that number, or with all 4. "
        "A demo is positive for a query if that reply is right, and otherwise negative. A query is easy with 3 or more "
        "positive demos, and hard with 1 or fewer. Under each heading is the accuracy on the listed queries. "
        "“More” counts the replies of the other experiments."
    )
    assert "Which number has demo @2?" in page.get_by_role("columnheader", name="Demo 2").get_attribute("title")


def test_filters_combine(explore, small):
    page = explore(small)
    for control, value, expected in [
        ("#group", "easy", {"q3", "q4"}),
        ("#fault", "unreadable", {"q3"}),
        ("#group", "", {"q2", "q3"}),
        ("#group", "hard", set()),
        ("#fault", "", {"q1", "q5"}),
    ]:
        page.select_option(control, value)
        assert set(listed(page)) == expected
        assert ("No query matches" in page.inner_text("#detail")) == (not expected)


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


def test_the_command_shows_the_prompts_that_the_server_received(explore, study, serve):
    server = serve(following(lambda asked: asked.demos == (1,)))
    record(study, server, *write_planted_task(study.folder, 2, 2), "--icl-system", "Be brief.")
    study.cli("explore", "--no-open")
    sent = {read(call).demos: call.body["messages"] for call in server.calls if read(call).query == 2}
    page = explore(study.folder / "reports" / "explorer.html", "")
    assert page.locator("#page img").evaluate("e => e.decode().then(() => e.naturalWidth)") > 0
    page.get_by_role("link", name="Matrix", exact=True).click()
    for column, demos in enumerate([(), (1,), (2,), (1, 2)]):
        squares(page, "q2").nth(column).click()
        assert prompt(page, "chosen") == [(message["role"], message["content"]) for message in sent[demos]]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (
            "chat",
            [
                ("system", "\nBe\r\n\n\nbrief. "),
                ("user", "Count.\n\n<q>\n\nWhich number has demo @1?\n"),
                ("assistant", "It says 1.\n\n\n\n=> 1"),
                ("user", "<q>\n\nWhich number has query #1?\n"),
            ],
        ),
        (
            "single",
            [
                ("system", "\nBe\r\n\n\nbrief. "),
                (
                    "user",
                    "Count.\n\n<q>\n\nWhich number has demo @1?\n\nIt says 1.\n\n\n\n=> 1\n\n"
                    "<q>\n\nWhich number has query #1?",
                ),
            ],
        ),
        (
            "completion",
            [
                (
                    "prompt",
                    "\nBe\r\n\n\nbrief. \n\nCount.\n\n<q>\n\nWhich number has demo @1?\n\nIt says 1.\n\n\n\n=> 1\n\n"
                    "<q>\n\nWhich number has query #1?",
                )
            ],
        ),
    ],
)
def test_prompts_are_exact_in_every_layout_and_hold_each_demo_once(explore, write, layout, expected):
    template = Template("<q>\n\n{question}\n", "=> {answer}", "{rationale}\n\n\n\n=> {answer}")
    settings = Settings("m", "m", layout, system="\nBe\r\n\n\nbrief. ")
    page = explore(write(make(settings=settings, template=template, instruction="Count.")))
    squares(page, "q1").nth(1).click()
    assert prompt(page, "chosen") == expected
    assert page.text_content("#matrix-0").count("demo @1") == 2  # in the prompts, and over its column


def test_markup_in_replies_and_names_stays_text(explore, write):
    reply, name = f"{MARKUP} The answer is 1.", "<script><!-- & <img src=x>"
    page = explore(write(make(lambda *_: Reply(reply, "stop"), name=name, instruction=MARKUP, notes=(MARKUP,))), "")
    assert name in page.text_content("#page h2")
    assert MARKUP in page.text_content("#page")
    assert page.locator("img").count() == 0
    page.get_by_role("link", name="See every reply").click()
    squares(page, "q1").nth(1).click()
    assert replies(page)[0] == reply
    assert prompt(page, "chosen")[0][1].startswith(MARKUP)
    assert page.input_value("#dataset") == name
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hacked") is None
    assert page.get_attribute("meta[http-equiv]", "content").startswith("default-src 'none';")


def test_a_cell_with_only_its_matrix_and_no_replies_still_opens(explore, write):
    result, cell = make(arms=[Arm("matrix")])
    cell.cassette.replies.clear()
    page = explore(write((result, cell)))
    assert squares(page, "q2").all_text_contents() == ["✓", "✓", "✕", "✕"]
    assert "not in the cassette" in page.inner_text("#detail")


def test_many_queries_come_a_page_at_a_time(explore, write):
    result, cell = make(queries=219, demos=4)
    queries, page = [query.id for query in cell.sampled], explore(write((result, cell)))
    assert (page.text_content("#status"), listed(page)) == ("219 of 219 queries", queries[:100])
    page.click("#next")
    assert listed(page) == queries[100:200]
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowUp")
    assert focused(page)[0] == queries[99]
    page.keyboard.press("Control+End")
    assert (focused(page)[0], listed(page)) == (queries[-1], queries[200:])
    page.select_option("#order", label="hardest first")
    assert chosen(page)[0] == queries[-1]
    assert is_on_screen(page, 'td[aria-selected="true"]')


def topic_helps_but_not_topic_0(demos, query):
    """Today's six demos get topics 0 to 5 right. Only they get topic 0 right, which any shorter prompt thus loses."""
    if query % routing.TOPICS == 0:
        return sorted(demos) == list(range(3000, 3006))
    return routing.has_a_demo_of_its_topic(demos, query)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A study folder with nothing but a search, its explorer, and what the server was sent."""
    study = Study(tmp_path_factory.mktemp("searched") / "study")
    with SimulatedServer(routing.answering(topic_helps_but_not_topic_0)) as server:
        record(study, server, *routing.write_routing_task(study.folder, queries=90, pool=30))
    study.cli("explore", "--no-open")
    return study, study.folder / "reports" / "explorer.html", server.calls


def tickets_listed(page):
    return [routing.tickets_in(text)[1] for text in page.locator("#grid tbody .query").all_text_contents()]


def test_the_file_opens_on_the_decision(explore, searched):
    study, path, _ = searched
    page = explore(path, "")
    shortest, best = study.rows("decisions.csv")
    assert (best["verdict"], best["selector"], best["k"]) == ("better", "bm25", "2")
    assert page.inner_text("#page h2") == headline(*results_in(study.folder / "reports/simulated"))
    row = page.locator('.stacked tr:has(th:text-is("best")) td').all_text_contents()
    assert row[:2] == ["2 retrieved", f"{float(best['accuracy']):.1%}"]
    assert is_on_screen(page, ".stacked")
    assert page.locator("#page img").evaluate("e => e.decode().then(() => e.naturalWidth)") > 800
    demos = page.locator(".demos").last.locator("li").all_text_contents()
    assert [routing.tickets_in(text)[1] for text in demos] == list(range(3000, 3006))
    assert page.locator(".demos li").count() == 6 + int(shortest["k"])
    assert all(page.get_by_role("rowheader", name=team, exact=True).count() == 1 for team in routing.TEAMS)


def test_gains_and_losses_are_those_that_the_model_was_given(explore, searched):
    page = explore(searched[1], "view=best")
    confirming = tickets_listed(page)
    assert len(confirming) == int(searched[0].rows("decisions.csv")[1]["n"])
    expected = {
        "gained": [n for n in confirming if n % 2 and n % 30 > 5],
        "lost": [n for n in confirming if not n % 30],
    }
    for group, tickets in expected.items():
        page.select_option("#group", group)
        assert tickets_listed(page) == tickets != []
    page.get_by_role("link", name="Decision").click()
    headings = page.locator(".halves").first.locator("h4").all_text_contents()
    assert headings == [f"Gained: {len(expected['gained'])}", f"Lost: {len(expected['lost'])}"]


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_a_gained_query_is_one_click_from_both_replies_and_back_returns_to_it(explore, searched, viewport):
    _, path, calls = searched
    page = explore(path, "", viewport)
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    _, ticket = routing.tickets_in(page.locator(".queries a").first.inner_text())
    page.locator(".queries a").first.click()
    assert replies(page) == [f"The answer is {routing.team(ticket + 1)}.", f"The answer is {routing.team(ticket)}."]
    assert is_on_screen(page, "#chosen-reply")
    assert is_on_screen(page, "#beside-reply")
    sent = [[(message["role"], message["content"]) for message in call.body["messages"]] for call in calls]
    assert prompt(page, "chosen") in sent
    assert prompt(page, "beside") in sent
    page.go_back()
    page.wait_for_function("() => scrollY > 0")
    assert is_on_screen(page, ".queries a >> nth=0")


def test_a_pool_that_has_changed_is_refused_since_its_rows_would_be_misnamed(searched, study):
    shutil.copytree(searched[0].folder, study.folder, dirs_exist_ok=True)
    routing.write_rows(study.folder / "pool.csv", range(6000, 6060))
    assert "has changed since the reports were written" in study.cli("explore", "--no-open", ok=False)


def test_errors_by_field_rest_on_whole_replies(explore, study, serve):
    def gold(number):
        return {"note": "long " * 50, "team": routing.team(number)}

    for name, numbers in [("tickets", range(40)), ("demos", range(3000, 3002))]:
        rows = (json.dumps({"question": routing.ticket(number), "answer": gold(number)}) for number in numbers)
        (study.folder / f"{name}.jsonl").write_text("\n".join(rows))
    server = serve(lambda call: json.dumps(gold(routing.tickets_in(call.text)[1]) | {"note": "other " * 50}))
    files = ["--icl-queries", "tickets.jsonl", "--icl-demos", "demos.jsonl"]
    record(study, server, "--icl-search", "--icl-scorer", "json", *files)
    study.cli("explore", "--no-open")
    page, n = explore(study.folder / "reports" / "explorer.html", ""), study.rows("decisions.csv")[0]["n"]
    rows = page.locator('table:has(th:text-is("Field")) tbody tr').all_inner_texts()
    assert [row.split("\t")[:2] for row in rows] == [["note", f"0.0 (0 of {n})"], ["team", f"100.0 ({n} of {n})"]]
    assert re.search(rf"\| note +\| 0.0 \(0 of {n}\)", study.report("searches/tickets/standard.md"))


def test_rows_that_wait_for_a_label_give_no_hint(study, serve):
    routing.write_rows(study.folder / "log.csv", range(1000, 1030), labelled=False)
    flags = [*routing.write_routing_task(study.folder, queries=30, demos=2), "--icl-unlabelled", "log.csv"]
    server = serve(routing.NEEDS_EACH_TEAM)
    record(study, server, *flags)
    study.cli("explore", "--no-open")
    assert any("#1001 " in call.text for call in server.calls)
    assert not re.search(r"#10\d\d ", (study.folder / "reports" / "explorer.html").read_text("utf-8"))
