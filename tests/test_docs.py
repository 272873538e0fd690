"""The manual says what the product does."""

import os
import re
import subprocess
import sys
from pathlib import Path

from icl_bench.runner.options import DECLARED, flag_of
from tests.simulated.study import PROJECT

PAGES = {page: page.read_text("utf-8") for page in (PROJECT / "README.md", *PROJECT.glob("docs/*.md"))}


def test_the_tutorial_runs_word_for_word(tmp_path, serve):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGES[PROJECT / "docs/tutorial.md"], re.DOTALL))
    server = serve(lambda call: "Team: billing")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {"OPENAI_BASE_URL": server.url, "MODEL": "simulated", "PATH": f"{Path(sys.executable).parent}:{env['PATH']}"}

    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "support, standard: Use no demos" in done.stdout
    assert len((tmp_path / "my-study/easy.jsonl").read_text().splitlines()) == 20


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
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .* tests .*$", PAGES[PROJECT / "README.md"], re.MULTILINE)

    assert command in (PROJECT / ".ci/run").read_text()
