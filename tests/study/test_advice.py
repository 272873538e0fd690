"""The study advises only what its data carry."""

import json

import pytest

from icl_bench.core import BenchError
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import findings
from measurements.advice_errors import BEST_ALONE, advised_sets, at_the_margin
from tests.simulated.models import following, read, write_planted_task
from tests.simulated.routing import write_routing_task
from tests.simulated.server import completion
from tests.simulated.tables import result_in, stored_summary


def summary(result_of, queries=300, demos=8, **options):
    return Summary(result_in(result_of, queries, demos, **options))


def test_a_set_is_not_advised_because_other_sets_of_its_size_do_well():
    def is_right(query, demos):
        if len(demos) == 1:
            return query % 10 < (6 if demos[0] in BEST_ALONE else 3)
        return query % 100 < (72 if demos == BEST_ALONE else 80 if len(demos) >= 4 else 50)

    cell = summary(is_right)

    assert [one.status for one in cell.advice.candidates if one.k == 4] == ["enough", "undecided"]
    assert cell.advice.demos == tuple(range(1, 9))
    assert (cell.advice.confirmed, cell.advice.is_settled) == (None, False)
    assert (cell.metric("all_demos").value, cell.metric("all_demos").n) == (0.8, 300)


def test_where_no_set_was_tested_none_is_advised():
    cell = summary(lambda query, demos: bool(demos), experiments=("matrix", "all_demos", "random_k"))

    assert len(cell.advice.demos) == 8
    assert [(one.k, one.demos) for one in cell.advice.candidates if one.status == "enough"] == [
        (1, None),
        (2, None),
        (4, None),
    ]


def test_prompts_that_lose_the_whole_margin_are_seldom_advised():
    # At a true rate of 5%, more than 5 of 40 has a chance of 1.4%. The manual has the rates of 400 runs.
    assert len(list(advised_sets(at_the_margin, 0, queries=120, runs=40))) <= 5


def test_a_loss_of_one_query_in_twenty_is_not_ruled_out_by_sixty_that_agree():
    # Such a loss leaves 60 queries untouched 4.6% of the time, and the study has four tries.
    assert summary(lambda query, demos: True, queries=60).advice.confirmed is None
    assert summary(lambda query, demos: True, queries=120).advice.demos == ()


def test_one_random_demo_is_the_mean_of_all_single_demos():
    cell = summary(lambda query, demos: len(demos) != 1 or (query + demos[0]) % 4 > 0, queries=24)

    (one,) = (one for one in cell.advice.candidates if one.k == 1 and one.demos is None)
    assert (one.accuracy.value, one.change.value) == (0.75, -0.25)
    assert cell.metric("random_k", 1).value != 0.75


@pytest.mark.parametrize(
    ("result_of", "why"),
    [
        (lambda query, demos: False, "nothing works"),
        (lambda query, demos: query % 50 == 0, "nothing works"),
        (lambda query, demos: "truncated" if len(demos) == 8 else True, "no answers"),
    ],
)
def test_there_is_no_advice_against_a_reference_that_does_not_work(result_of, why):
    cell = summary(result_of)

    assert cell.advice is None
    assert cell.advice_or_obstacle == why


def test_against_a_reference_that_is_never_right_only_a_better_prompt_is_advised():
    assert summary(lambda query, demos: demos == (3,)).advice.demos == (3,)


def test_an_arm_that_is_cut_off_is_flagged_and_one_that_is_unreadable_is_a_finding():
    cut_off = summary(lambda query, demos: bool(demos) or "truncated", queries=40)
    unreadable = summary(lambda query, demos: bool(demos) or "unreadable", queries=40)

    assert (cut_off.table.cut_off_arms, unreadable.table.cut_off_arms) == ([("random_k", 0)], [])
    assert [cell.advice.candidates[0].status for cell in (cut_off, unreadable)] == ["cut off", "worse"]


def test_each_demo_has_one_verdict_and_one_that_helps_less_is_not_said_to_hurt():
    tenths_right = {(): 3, (1,): 8, (2,): 8, (3,): 4, (4,): 1}

    cell = summary(lambda query, demos: (query + 5 * (demos == (2,))) % 10 < tenths_right.get(demos, 10), demos=4)

    verdicts = [record.verdict for record in cell.demos]
    assert verdicts == ["keep", "keep", "weaker alone", "worse than no demo"]


def assert_todays_prompt(study, why, demos):
    assert why in study.cli("prompt")
    assert len(json.loads(study.cli("prompt", with_stderr=False))) == 2 * demos + 1


def test_a_reference_that_is_cut_off_fails_the_cell_by_itself(study, serve):
    honest = following(lambda asked: True)
    server = serve(lambda call: completion(call, "So", "length") if len(read(call).demos) == 3 else honest(call))
    task = write_planted_task(study.folder, 4, 3)

    with pytest.raises(BenchError, match=r"with all 3 demos, 4 of 4 replies hold no answer \(4 truncated\)"):
        study.record_here(server, *task, "--icl-max-tokens", "1")


def test_at_no_right_answer_the_figures_are_reported_and_todays_prompt_is_printed(study, serve):
    output = study.record_here(serve(following(lambda asked: False)), *write_planted_task(study.folder, 4, 2))

    cell = stored_summary(study)
    assert cell.advice_or_obstacle == "nothing works"
    assert findings.on_advice(cell) in output
    assert next(row["value"] for row in study.rows("summary.csv") if row["metric"] == "all_demos") == "0.000000"
    assert_todays_prompt(study, findings.on_advice(cell), demos=2)

    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("def pytest_icl_grade():\n    return True\n")
    assert_todays_prompt(study, "the task or the grading has changed", demos=2)


def test_before_any_recording_todays_prompt_is_printed(study):
    write_planted_task(study.folder, 4, 2)
    (study.folder / "pyproject.toml").write_text('[tool.icl-bench.tasks.a]\nqueries="planted.csv"\ndemos="demos.csv"')

    assert_todays_prompt(study, "nothing is scored", demos=2)


def test_a_model_that_always_gives_one_label_gets_no_advice(study, serve_directly):
    flags = write_routing_task(study.folder, queries=120, demos=3)[1:5]

    said = study.record_here(serve_directly(lambda call: "The answer is billing."), *flags)

    cell = stored_summary(study, "tickets")
    assert cell.advice_or_obstacle == "no better than a constant"
    assert cell.metric("all_demos").value == pytest.approx(1 / 3)
    assert (
        "tickets, standard: There is no advice. All 3 demos score 33.3%, which always giving the commonest answer "
        "would match, and no shorter prompt is shown to be better. Read some replies beside their gold answers with "
        "the command icl-bench explore."
    ) in said.splitlines()
