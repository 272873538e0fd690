"""The manual says what the product does."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

from icl_bench.engine.options import DECLARED, flag_of
from icl_bench.tasks import example_files
from tests.simulated.study import PROJECT

PAGES = {page: page.read_text("utf-8") for page in (PROJECT / "README.md", *PROJECT.glob("docs/*.md"))}


def knows_the_examples():
    """The simulated model that is always right on the tutorial's files."""
    files = example_files()
    rows = [row for name in ("tickets.csv", "mails.csv") for row in csv.reader(files[name].splitlines()[1:])]
    answers = {"Subject: {}\nBody: {}".format(*row) if len(row) == 3 else row[0]: row[-1] for row in rows}
    return lambda call: answers[call.texts[-1]]


def test_the_tutorial_runs_word_for_word(tmp_path, serve):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGES[PROJECT / "docs/tutorial.md"], re.DOTALL))
    server = serve(knows_the_examples())
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {
        "OPENAI_BASE_URL": server.url,
        "MODEL": "simulated",
        "EMBEDDER": "words",
        "EMBEDDER_URL": server.url,
        "PATH": f"{Path(sys.executable).parent}:{env['PATH']}",
    }

    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "tickets: Ship the prompt with no demos." in done.stdout
    assert "def messages(subject=..., body=..." in done.stdout
    assert (tmp_path / "icl-study/reports/explorer.html").exists()


def test_every_flag_is_documented_and_every_documented_flag_exists():
    flags = set(map(flag_of, DECLARED))

    assert set(re.findall(r"--icl-[a-z-]+", PAGES[PROJECT / "docs/options.md"])) == flags
    assert set(re.findall(r"--icl-[a-z-]+", "\n".join(PAGES.values()))) == flags


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (
                    page,
                    anchor,
                )


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .* tests .*$", PAGES[PROJECT / "README.md"], re.MULTILINE)

    assert command in (PROJECT / ".ci/run").read_text()
