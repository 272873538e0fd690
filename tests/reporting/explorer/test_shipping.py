"""Getting the prompt off the page."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reporting.explorer.cells import MARKUP, record
from tests.simulated import routing
from tests.simulated.commands import exported
from tests.simulated.models import following, write_planted_task


def printed_by(command, folder, *more):
    """Through a shell, as the reader would run it."""
    program = f"{shlex.quote(sys.executable)} -m icl_bench.cli"
    line = " ".join([command.replace("icl-bench", program, 1), *more])
    return subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {name}").click()
    assert download.value.suggested_filename == name
    return Path(download.value.path()).read_text("utf-8")


@pytest.mark.skipif(os.name == "nt", reason="the command is quoted for a POSIX shell")
def test_the_command_the_copy_and_the_download_give_the_measured_prompt(explore, study, serve_directly, tmp_path):
    server, name = serve_directly(routing.NEEDS_EACH_TEAM), "it's $HOME; <b>"
    record(study, server, *routing.write_routing_task(study.folder), "--icl-run", name, "--icl-system", MARKUP)
    study.cli("explore", "--no-open")
    page = explore(study.folder / "reports/explorer.html", "")
    command = page.text_content("#command")

    text = printed_by(command, study.folder).stdout
    *opening, question = json.loads(text)
    assert (len(opening), question["content"]) == (1 + 2 * 3, "Q: {question}")
    assert opening in [call.body["messages"][:-1] for call in server.calls]
    assert downloaded(page, "prompt.json") == text
    assert downloaded(page, "prompt.py") == printed_by(command, study.folder, "--python").stdout
    assert downloaded(page, "prompt.mjs") == printed_by(command, study.folder, "--javascript").stdout

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").first.click()
    page.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == text

    (tmp_path / "elsewhere").mkdir()
    outside = printed_by(command, tmp_path / "elsewhere")
    assert (outside.returncode, outside.stdout) == (1, "")
    assert "--study DIR" in outside.stderr


def test_without_a_clipboard_the_text_is_selected(explore, searched):
    page = explore(searched[1], "")
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    page.get_by_role("button", name="Copy").first.click()
    assert "def messages(" in page.evaluate("getSelection().toString()")


def test_a_retrieving_function_needs_no_study_folder(explore, searched, tmp_path, monkeypatch):
    source = downloaded(explore(searched[1], ""), "prompt.py")
    monkeypatch.chdir(tmp_path)
    demos, _ = routing.tickets_in(str(exported(source)["messages"](routing.ticket(9007))))
    assert [demo % routing.TOPICS for demo in demos] == [7, 7]


@pytest.mark.usefixtures("guarded_key")
def test_the_page_holds_no_path_no_endpoint_and_no_key(study, serve):
    server = serve(routing.NEEDS_ITS_TOPIC)
    routing.write_routing_task(study.folder, queries=70, pool=30)
    files = [f"--icl-{role}={study.folder / name}.csv" for role, name in [("queries", "tickets"), ("pool", "pool")]]
    record(study, server, "--icl-search", *files)
    study.cli("explore", "--no-open")
    page = (study.folder / "reports/explorer.html").read_text("utf-8")
    assert "_POOL = " in page
    assert not [
        secret for secret in (study.folder.parent.name, server.url, os.environ["OPENAI_API_KEY"]) if secret in page
    ]


def test_a_study_offers_the_demos_that_it_advises(explore, study, serve_directly):
    server = serve_directly(following(lambda asked: 2 in asked.demos))
    record(study, server, *write_planted_task(study.folder, 30, 3), "--icl-margin", 30)
    study.cli("explore", "--no-open")
    messages = json.loads(downloaded(explore(study.folder / "reports/explorer.html", ""), "prompt.json"))
    assert [message["content"] for message in messages[::2]] == ["Q: Which number has demo @2?", "Q: {question}"]
