"""The explorer in Chromium, opened from a file."""

import os
import re
import shutil

import pytest

from icl_bench.api.exploring import explorer_page
from icl_bench.store.runs import Settings
from tests.reporting.explorer.cells import faulty, make, record, topic_helps_but_not_topic_0
from tests.reporting.explorer.reading import DESKTOP
from tests.simulated import routing
from tests.simulated.server import SimulatedServer
from tests.simulated.study import Study


def without_browser(reason):
    (pytest.fail if os.environ.get("ICL_BENCH_REQUIRE_BROWSER") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    """It ends with each module, since no other test can record while Playwright's event loop runs."""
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


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    def write(*cells):
        path = tmp_path_factory.mktemp("page") / "explorer.html"
        path.write_text(explorer_page(cells), "utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def small(write):
    """Two models. The first has the dataset `task`, with faults under cot, and `other`."""
    return write(
        make(faulty),
        make(strategy="standard"),
        make(queries=3, name="other"),
        make(queries=2, settings=Settings("large", "large")),
    )


@pytest.fixture(scope="session")
def searched(tmp_path_factory):
    """A study folder with nothing but a search, its explorer, and what the server was sent."""
    study = Study(tmp_path_factory.mktemp("searched") / "study")
    with SimulatedServer(routing.answering(topic_helps_but_not_topic_0)) as server:
        record(study, server, *routing.write_routing_task(study.folder, queries=90, pool=30))
    study.cli("explore", "--no-open")
    return study, study.folder / "reports" / "explorer.html", server.calls
