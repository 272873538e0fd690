"""A search's decision, and the replies behind it."""

import json
import re
import shutil

import pytest

from icl_bench.api.stored import results_in
from icl_bench.search.report.words import headline
from tests.reporting.explorer.cells import record
from tests.reporting.explorer.reading import (
    DESKTOP,
    PHONE,
    chosen,
    is_on_screen,
    prompt,
    replies,
    table_rows,
    tickets_listed,
)
from tests.simulated import routing
from tests.simulated.server import Raw, completion


def test_the_file_opens_on_the_decision(explore, searched):
    study, path, _ = searched
    page = explore(path, "")
    shortest, best = study.rows("decisions.csv")
    assert (best["verdict"], best["selector"], best["k"]) == ("better", "bm25", "2")
    assert page.inner_text("#page h2") == headline(*results_in(study.folder / "reports/simulated"))
    row = next(row[1:] for row in table_rows(page, "against yours") if row[0] == "best")
    assert row[:2] == ["2 retrieved", f"{float(best['accuracy']):.1%}"]
    assert is_on_screen(page, ".stacked >> nth=0")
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


def test_gains_first_opens_on_the_gains(explore, searched):
    page = explore(searched[1], "view=best")
    page.locator("#grid tbody tr:has(.rank:text-is('lost')) b").last.click()
    page.select_option("#order", label="gains first")
    assert page.inner_text("#query .bar").endswith("gained by best")
    assert is_on_screen(page, "#grid tbody tr >> nth=0")


def test_a_filter_and_a_query_go_along_to_the_other_pick(explore, searched):
    page = explore(searched[1], "view=best&group=lost")
    page.locator("#grid tbody b").last.click()
    query = chosen(page)[0]
    page.get_by_role("link", name="Shortest against yours").click()
    assert (page.input_value("#group"), chosen(page)[0]) == ("lost", query)


def test_a_decision_gives_the_prices_and_says_what_overflowed(explore, study, serve):
    """A prompt is 50 tokens and 100 a demo, and a reply 10. More than 8 demos do not fit."""

    def model(call):
        demos, _ = routing.tickets_in(call.text)
        if len(demos) > 8:
            return Raw(400, {"error": {"message": "This model's maximum context length is 900 tokens."}})
        usage = {"prompt_tokens": 100 * len(demos) + 50, "completion_tokens": 10}
        return completion(call, routing.NEEDS_EACH_TEAM(call)) | {"usage": usage}

    flags = routing.write_routing_task(study.folder, queries=100)
    record(study, serve(model), *flags, "--icl-price-in", 2, "--icl-price-out", 8, "--icl-budget", 9)
    study.cli("explore", "--no-open")

    page = explore(study.folder / "reports/explorer.html", "", PHONE)
    yours, shortest, *_ = table_rows(page, "$ per 1,000")
    assert yours[:6] == ["yours", "6", "90.0%", "", "650", "1.38"]  # (650 * 2 + 10 * 8) / 1,000
    assert (shortest[1], *shortest[4:6]) == ("3", "350", "0.78")
    assert "at 57% of the cost" in page.inner_text("#page h2")
    assert "2 candidates overflowed the model's context" in page.inner_text("#page")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
