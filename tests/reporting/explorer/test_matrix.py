"""The list of queries: its squares, filters, search and pages."""

from tests.reporting.explorer.cells import make, record
from tests.reporting.explorer.reading import PHONE, chosen, focused, is_on_screen, listed, replies, squares
from tests.simulated.models import read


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


def test_an_order_starts_at_its_top_and_clearing_the_search_returns_to_the_chosen_square(explore, small):
    page = explore(small)
    squares(page, "q3").nth(2).click()
    page.select_option("#order", label="hardest first")
    assert (listed(page), chosen(page)) == (["q5", "q1", "q2", "q3", "q4"], ("q5", 3))
    squares(page, "q3").nth(2).click()
    page.fill("#search", "#4")
    assert chosen(page) == ("q4", 3)
    page.fill("#search", "")
    assert (len(listed(page)), chosen(page)) == (5, ("q3", 3))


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
    assert page.text_content("#range") == "1–100"
    assert {int(query[1:]) % 5 for query in listed(page)[:43]} == {0}  # the 43 that no demo solves
    assert is_on_screen(page, 'td[aria-selected="true"]')


def test_a_partial_score_is_neither_right_nor_wrong(explore, study, serve_directly):
    """The gold has two words. The replies share both, one or none, for an F1 of 1, 0.5 and 0."""
    rows = [("id", "question", "answer"), *((f"q{n}", f"Which colours has query #{n}?", "red green") for n in range(6))]
    (study.folder / "rows.csv").write_text("\n".join(map(",".join, rows)))
    (study.folder / "demos.csv").write_text("question,answer\nWhich has demo @1?,pink grey\nAnd demo @2?,teal tan\n")
    server = serve_directly(lambda call: ["red green", "red blue", "black blue"][read(call).query % 3])
    record(study, server, "--icl-queries", "rows.csv", "--icl-demos", "demos.csv", "--icl-scorer", "f1")
    study.cli("explore", "--no-open")

    page = explore(study.folder / "reports/explorer.html", "view=matrix&query=q1&trial=1")
    assert page.text_content("#chosen-reply .badge") == "≈partial credit, score 0.5"
    assert "right" not in page.inner_text("#detail")
    firsts = [squares(page, f"q{n}").first for n in range(3)]
    assert [square.text_content() for square in firsts] == ["✓", ".50", "✕"]
    assert len({square.evaluate("e => getComputedStyle(e).backgroundColor") for square in firsts}) == 3
    assert "=> right" not in study.cli("show", "rows", "q1")
