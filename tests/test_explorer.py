import os
import shutil
from types import SimpleNamespace

import pytest

from icl_bench.core.request import Reply
from icl_bench.core.task import Demo, Query, Task, Template
from icl_bench.experiments.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.experiments.experiment import Arm
from icl_bench.reporting.explorer import explorer_html
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play
from icl_bench.runner.selection import CellSpec
from icl_bench.store.outcomes import columns_for, write_rows
from icl_bench.store.results import CellResult
from icl_bench.store.runs import RecordedCell, Run, Settings
from tests.simulated.models import following, read, write_planted_task

ARMS = [Arm("random_k", 0), Arm("matrix"), Arm("all_demos")]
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


@pytest.fixture
def explore(browser, tmp_path):
    """Opens the explorer. No test may cause a request, an error or a complaint from the security policy."""
    page, path, complaints, requests = browser.new_page(offline=True), tmp_path / "explorer.html", [], []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(*cells):
        if cells:
            path.write_text(explorer_html(cells), "utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not complaints
    assert set(requests) == {path.as_uri()}


def staircase(query, demos):
    """Query n has its first n % 5 demos positive. It is right with all demos, and wrong with none."""
    right = len(demos) > 1 or (demos and demos[0] <= query % 5)
    return Reply(f"With {list(demos)}. The answer is {query if right else -1}.", "stop")


@pytest.fixture
def make(tmp_path):
    """A cell whose replies are put straight into its cassette."""

    def make(model=staircase, queries=5, demos=4, *, name="task", strategy="cot", settings=None, arms=ARMS, **task):
        asked = tuple(Query(f"q{n}", f"Which number has query #{n}?", str(n)) for n in range(1, queries + 1))
        shown = tuple(Demo(f"Which number has demo @{n}?", str(n), f"It says {n}.") for n in range(1, demos + 1))
        source = SimpleNamespace(demo_count=demos, task=Task(name, "number", asked, shown, **task))
        run = Run(tmp_path, settings or Settings("small", "small"), [], stored=False)
        experiments = ("random_k", "matrix", "all_demos")
        cell = Cell(
            CellSpec(run, source, RecordedCell(name, strategy), ("study",), experiments, BUILT_IN_EXPERIMENTS, "")
        )

        def answer(trials):
            for trial in trials:
                cell.cassette.replies[cell.request(trial).digest()] = model(int(trial.query[1:]), trial.demos)
            return True

        columns = columns_for(cell.info.grading)
        rows = {player.arm: write_rows(player.arm, player.result, columns) for player in play(cell, arms, answer)}
        return CellResult(cell.info, rows), cell

    return make


def squares(page, query):
    return page.locator(f'tr:has(> th:text-is("{query}")) .symbol')


def listed(page):
    return page.locator("tbody th").all_text_contents()


def prompt(page, card):
    roles, contents = (page.locator(f"#{card} .message {part}").all_text_contents() for part in (".role", "pre"))
    return list(zip(roles, contents, strict=True))


def focused(page):
    """The query and the column of the focused square."""
    place = "e => [e.parentElement.cells[0].textContent, e.cellIndex]"
    return tuple(page.locator("td:focus").evaluate(place))


def faulty(query, demos):
    faults = {(2, (3,)): Reply("No idea.", "stop"), (2, (4,)): Reply("Let me", "length"), (3, ()): Reply("", "stop")}
    return faults.get((query, demos), staircase(query, demos))


def test_each_outcome_has_its_own_colour_symbol_and_name(explore, make):
    page = explore(make(faulty))
    row = squares(page, "q2")
    assert row.all_text_contents() == ["✕", "✓", "✓", "?", "…", "✓"]
    names = row.evaluate_all("all => all.map(e => e.ariaLabel)")
    assert names == ["wrong", "right", "right", "unreadable", "truncated", "right"]
    assert len(set(row.evaluate_all("all => all.map(e => getComputedStyle(e).backgroundColor)"))) == 4
    assert page.get_by_role("columnheader", name="Demo 1: 80% right").count() == 1
    row.nth(4).click()
    assert "finish reason: length" in page.inner_text("#negative")


def test_a_click_sets_a_positive_and_a_negative_demo_side_by_side(explore, make):
    page = explore(make())
    squares(page, "q2").nth(4).click()
    assert page.locator(".reply").all_text_contents() == ["With [1]. The answer is 2.", "With [4]. The answer is -1."]
    assert page.locator(".answer").all_text_contents() == ["2", "-1"]
    assert page.text_content("#gold") == "2"
    left, right = (page.locator(card).bounding_box() for card in ("#positive", "#negative"))
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    page.get_by_label("Which positive demo").select_option("2")
    assert prompt(page, "positive") == [
        ("user", "Q: Which number has demo @2?"),
        ("assistant", "A: It says 2. The answer is 2."),
        ("user", "Q: Which number has query #2?"),
    ]
    squares(page, "q5").first.click()
    assert page.text_content("#other .reply") == "With []. The answer is -1."
    assert "No demo is positive" in page.inner_text("#positive")


def test_the_command_shows_the_prompts_that_the_server_received(explore, study, serve, tmp_path):
    server = serve(following(lambda asked: asked.demos == (1,)))
    study.record(server, *write_planted_task(study.folder, 2, 2), "--icl-system", "Be brief.")
    study.cli("explore", "--no-open", "-o", tmp_path / "explorer.html")
    sent = {read(call).demos: call.body["messages"] for call in server.calls if read(call).query == 2}
    page = explore()
    for column, (demos, card) in enumerate([((), "other"), ((1,), "positive"), ((2,), "negative"), ((1, 2), "other")]):
        squares(page, "q2").nth(column).click()
        assert prompt(page, card) == [(message["role"], message["content"]) for message in sent[demos]]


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
def test_prompts_are_exact_in_every_layout_and_hold_each_demo_once(explore, make, layout, expected):
    template = Template("<q>\n\n{question}\n", "=> {answer}", "{rationale}\n\n\n\n=> {answer}")
    settings = Settings("m", "m", layout, system="\nBe\r\n\n\nbrief. ")
    page = explore(make(settings=settings, template=template, instruction="Count."))
    squares(page, "q1").nth(1).click()
    assert prompt(page, "positive") == expected
    assert page.text_content("#cell-0").count("demo @1") == 1


def test_markup_in_replies_and_names_stays_text(explore, make):
    reply = f"{MARKUP} The answer is 1."
    name = "<script><!-- & <img src=x>"
    page = explore(make(lambda *_: Reply(reply, "stop"), name=name, instruction=MARKUP))
    squares(page, "q1").nth(1).click()
    assert page.text_content("#positive .reply") == reply
    assert prompt(page, "positive")[0][1].startswith(MARKUP)
    assert page.input_value("#dataset") == name
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hacked") is None
    assert page.get_attribute("meta[http-equiv]", "content").startswith("default-src 'none';")


def test_filters_combine(explore, make):
    page = explore(make(faulty))
    for control, value, expected in [
        ("#difficulty", "easy", {"q3", "q4"}),
        ("#fault", "unreadable", {"q3"}),
        ("#difficulty", "", {"q2", "q3"}),
        ("#fault", "truncated", {"q2"}),
        ("#difficulty", "hard", set()),
        ("#fault", "", {"q1", "q5"}),
    ]:
        page.select_option(control, value)
        assert set(listed(page)) == expected
        assert page.text_content("#status") == f"{len(expected)} of 5 queries"
        assert ("No query matches" in page.inner_text("#detail")) == (not expected)


def test_search_reads_ids_questions_and_replies(explore, make):
    page = explore(make(faulty))
    for text, expected in [("Q4", ["q4"]), ("query #3", ["q3"]), ("no IDEA", ["q2"]), (".*", [])]:
        page.fill("#search", text)
        assert listed(page) == expected


def test_queries_sort_by_difficulty(explore, make):
    page = explore(make())
    page.select_option("#order", label="hardest first")
    assert listed(page) == ["q5", "q1", "q2", "q3", "q4"]


def test_only_cells_that_were_run_are_offered(explore, make):
    large = Settings("large", "large")
    page = explore(make(), make(strategy="standard"), make(queries=3, name="other"), make(queries=2, settings=large))
    squares(page, "q3").nth(2).click()
    page.select_option("#strategy", "standard")
    assert [content for _, content in prompt(page, "positive")[1:]] == [
        "A: The answer is 2.",
        "Q: Which number has query #3?",
    ]
    page.select_option("#dataset", "other")
    assert (len(listed(page)), page.locator("#strategy option").all_text_contents()) == (3, ["cot"])
    page.select_option("#model", "large")
    assert (len(listed(page)), page.locator("#dataset option").all_text_contents()) == (2, ["task"])


def test_the_keyboard_reaches_everything(explore, make):
    page = explore(make())
    first, second, *_, last = listed(page)
    press = page.keyboard.press
    for control in ("model", "dataset", "strategy", "difficulty", "fault", "order", "search"):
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
        ("End", (last, 6)),
        ("Control+Home", (first, 6)),
    ]:
        press(key)
        assert focused(page) == place
        assert page.text_content("h2") == f"Query {place[0]}"
    assert page.locator("td:focus").evaluate("e => getComputedStyle(e).outlineStyle") == "solid"
    assert page.get_by_role("gridcell", selected=True).count() == 1
    press("Enter")
    press("Tab")
    assert page.locator("#detail select:focus").count() == 1
    press("Escape")
    assert focused(page) == (first, 6)
    page.keyboard.type("/q4\n")
    assert (listed(page), focused(page)) == (["q4"], ("q4", 6))


def test_a_cell_with_only_its_matrix_and_no_replies_still_opens(explore, make):
    result, cell = make(arms=[Arm("matrix")])
    cell.cassette.replies.clear()
    page = explore((result, cell))
    assert squares(page, "q2").all_text_contents() == ["✓", "✓", "✕", "✕"]
    assert "not in the cassette" in page.inner_text("#detail")


def test_1319_queries_come_a_page_at_a_time(explore, make, tmp_path):
    result, cell = make(queries=1319, demos=8)
    page = explore((result, cell))
    assert (tmp_path / "explorer.html").stat().st_size < 1_500_000
    assert page.text_content("#status") == "1,319 of 1,319 queries"
    assert listed(page) == list(cell.sample.queries)[:100]
    page.click("#next")
    assert listed(page) == list(cell.sample.queries)[100:200]
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowUp")
    assert focused(page)[0] == list(cell.sample.queries)[99]
    page.keyboard.press("Control+End")
    assert (focused(page)[0], len(listed(page))) == (list(cell.sample.queries)[-1], 19)
    page.select_option("#difficulty", "hard")
    assert page.text_content("#status") == "527 of 1,319 queries"  # those with n % 5 of 0 or 1
    page.fill("#search", "#1316?")
    assert listed(page) == ["q1316"]
