"""The page shows what was sent and answered, as text."""

import pytest

from icl_bench.core import Reply, Template
from icl_bench.store.outcomes import Arm
from icl_bench.store.runs import Settings
from tests.reporting.explorer.cells import MARKUP, make, record
from tests.reporting.explorer.reading import prompt, replies, squares
from tests.simulated.models import following, read, write_planted_task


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
