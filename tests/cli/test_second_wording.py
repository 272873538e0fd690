"""A second prompt on the same rows and model takes the first one's place aloud, and loses nothing."""

import json
import shlex

import pytest

from tests.simulated.commands import run
from tests.simulated.models import following, write_planted_task
from tests.simulated.routing import team, ticket, tickets_in, write_rows

ROWS = 40


def reads_the_wording(call):
    """Whatever the demos, it is wrong on every second ticket if it must be brief, and else on every tenth."""
    _, query = tickets_in(call.text)
    return team(query + (query % (2 if "Be brief." in call.text else 10) == 0))


@pytest.fixture
def server(serve_directly):
    return serve_directly(reads_the_wording)


@pytest.fixture
def tune(tmp_path, server):
    write_rows(tmp_path / "tickets.csv", range(ROWS))
    for name, instruction in [("full", "Route the ticket."), ("brief", "Be brief.")]:
        turns = [("system", instruction)]
        turns += [turn for n in range(3000, 3003) for turn in (("user", ticket(n)), ("assistant", team(n)))]
        messages = [{"role": role, "content": content} for role, content in [*turns, ("user", "{question}")]]
        (tmp_path / f"{name}.json").write_text(json.dumps(messages))

    def tune(*flags, model="small"):
        return run(tmp_path, "tune", "tickets.csv", "--model", model, "--base-url", server.url, "--yes", *flags)[0]

    return tune


def compare_command(output):
    return ["compare", *shlex.split(output.partition("icl-bench compare ")[2].splitlines()[0])]


def test_the_first_result_is_kept_and_the_printed_command_compares_the_two(tune, tmp_path, server):
    tune("--prompt", "full.json")
    command = compare_command(tune("--prompt", "brief.json"))

    compared = " ".join(run(tmp_path, *command)[0].split())
    assert "best 40 90.0 50.0 -40.0" in compared  # 4 and 20 of the 40 tickets are wrong
    assert "the prompts of A and B differ in their wording." in compared
    assert "90.0%" in (tmp_path / command[1] / "searches/tickets/standard.md").read_text()

    calls = len(server.calls)
    assert "90.0%" in tune("--prompt", "full.json")
    assert len(server.calls) == calls


def test_compare_says_when_two_models_had_different_prompts(tune, tmp_path):
    for model in ("small", "large"):
        tune("--prompt", "full.json", model=model)
    assert "differ" not in run(tmp_path, "compare", "small", "large")[0]
    tune("--prompt", "brief.json", model="large")
    assert "differ in their wording. So B - A mixes that" in run(tmp_path, "compare", "small", "large")[0]


def test_a_second_tune_without_the_flags_names_them_before_any_call(tune):
    assert "The recorded search" not in tune("--prompt", "full.json")
    assert "had --prompt '../full.json', and this one has no --prompt." in tune("--plan")


def test_a_prompt_that_is_edited_in_place_keeps_its_result_too(tune, tmp_path):
    tune("--prompt", "full.json")
    (tmp_path / "full.json").write_text((tmp_path / "brief.json").read_text())
    kept = tmp_path / compare_command(run(tmp_path, "report")[0])[1]
    assert "90.0%" in (kept / "searches/tickets/standard.md").read_text()


def test_a_search_that_only_goes_on_keeps_no_copy(tune, tmp_path):
    tune("--prompt", "full.json")
    write_rows(tmp_path / "tickets.csv", range(ROWS + 20))
    assert "is kept" not in tune("--prompt", "full.json")
    assert not list(tmp_path.rglob("earlier"))


def test_a_study_under_another_instruction_keeps_the_first(study, serve_directly):
    task, server = write_planted_task(study.folder, 10, 2), serve_directly(following(lambda asked: asked.query > 2))
    study.record_here(server, *task)
    server.model = following(lambda asked: asked.query > 7)
    study.record_here(server, *task, "--icl-instruction", "Count.")

    (kept,) = study.folder.glob("reports/simulated/earlier/*")
    compared = " ".join(study.cli("compare", kept, "simulated").split())
    assert "all_demos 10 80.0 30.0 -50.0" in compared
    assert "differ in their wording." in compared
    assert "The reports are not" not in study.replay_here("--icl-check")


def test_an_explorer_of_the_first_wording_is_said_to_be_behind(tune, tmp_path):
    tune("--prompt", "full.json")
    run(tmp_path, "explore", "--no-open")
    assert "is older" not in tune("--prompt", "full.json")
    assert "explorer.html is older than these results" in tune("--prompt", "brief.json")
    run(tmp_path, "explore", "--no-open")
    assert "is older" not in run(tmp_path, "report")[0]


def test_an_untested_wording_is_not_printed_as_the_searchs_answer(tune, tmp_path):
    tune("--prompt", "full.json")
    tested = run(tmp_path, "prompt")[0]
    (tmp_path / "full.json").write_text((tmp_path / "brief.json").read_text())
    assert run(tmp_path, "prompt")[0] == tested
