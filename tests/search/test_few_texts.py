"""A file of a few texts under many numbers is measured, and weighs as those few."""

import pytest

from tests.simulated.commands import run
from tests.simulated.tuning import decisions

TEAMS = {"I was charged twice": "billing", "my password fails": "account", "the parcel is late": "shipping"}


def tuned(folder, server, header="text,label", cell=""):
    rows = [
        f"Order {number}{n}: {text},{team}{cell and ',' + team}"
        for number in range(9)
        for n, (text, team) in enumerate(TEAMS.items())
    ]
    (folder / "tickets.csv").write_text("\n".join([header, *rows]))
    (folder / "prompt.json").write_text('[{"role": "user", "content": "{text}"}]')
    flags = ["--prompt", "prompt.json", "--model", "simulated", "--base-url", server.url, "--yes"]
    return run(folder, "tune", "tickets.csv", *flags, *(["--column", f"group={cell}"] if cell else []))[0]


def knows_the_teams(call):
    return TEAMS[call.texts[-1].partition(": ")[2]]


def test_each_label_as_one_text_gives_figures_but_no_unproved_advice(tmp_path, serve_directly):
    output = tuned(tmp_path, serve_directly(knows_the_teams))

    assert "tickets: Keep your prompt" in output
    assert "your 27 rows weigh as 3" in output
    assert "nearest row's label  100.0%" in output
    assert float(decisions(tmp_path)["best"]["low"]) < -0.5


@pytest.mark.parametrize("needs_demos", [False, True])
def test_groups_that_the_user_names_are_left_out_all_the_same(tmp_path, serve_directly, needs_demos):
    server = serve_directly(lambda call: "billing" if needs_demos and len(call.texts) == 1 else knows_the_teams(call))

    tuned(tmp_path, server, "text,label,customer", "customer")

    assert all(knows_the_teams(call) not in call.texts[1::2] for call in server.calls)
    assert decisions(tmp_path)["best"]["recommended"] == "false"
