"""`icl_bench.tune` with a function as its scorer, and what then works without the function."""

import json
import re
import shutil
from functools import partial
from hashlib import sha256

import pandas as pd
import pytest

import icl_bench
from icl_bench import BenchError
from icl_bench.api.stored import Names, stored_results
from tests.simulated.shortcuts import undrawn_figures
from tests.simulated.study import MODEL

NO_SCORE = r"has no stored score\. Call icl_bench\.tune again with that function"


def rows(numbers):
    def words(number):
        return " ".join(re.findall("." * 8, sha256(str(number).encode()).hexdigest()))

    return pd.DataFrame([{"id": f"q{n}", "question": f"{words(n)} #{n}", "answer": n} for n in numbers])


def model(call):
    """Right on every query, so that any other score than 1 is the function's."""
    return f"The answer is {re.findall(r'#([0-9]+)', call.text)[-1]}."


def by_parity(gold):
    return 0.75 if int(gold) % 2 else 0.25


def scaled(factor, gold, reply, unrelated=None):
    return factor * (gold in reply)


class Constant:
    def __call__(self, **arguments):
        assert list(arguments) == ["dataset", "question", "gold", "reply", "answer"]
        return 0.75


@pytest.fixture
def server(serve_directly):
    return serve_directly(model)


@pytest.fixture
def tune(study, server):
    def tune(**flags):
        given = {"model": MODEL, "base_url": server.url, "study": study.folder, "margin": 20}
        with undrawn_figures():
            return icl_bench.tune(rows(range(60)), rows(range(100, 104)), **given, **flags)

    return tune


def scores(result):
    return set(result.outcomes.score)


def scores_file(study):
    return study.folder / "cassettes" / MODEL / "scores.jsonl"


def stored_info(study):
    (result,) = stored_results(study.folder / "reports", Names())
    return result.info


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda gold, answer=None: 0.75 * (answer == gold), "lambda"),
        (partial(scaled, 0.75), "scaled"),
        (partial(lambda *, dataset: dataset, dataset=0.75), "lambda"),
        (Constant(), "Constant"),
    ],
)
def test_any_callable_scores_and_is_recorded_by_a_plain_name(tune, study, function, name):
    assert scores(tune(scorer=function)) == {0.75}
    last_line = scores_file(study).with_name("settings.jsonl").read_text().splitlines()[-1]
    assert json.loads(last_line)["grading"] == {"function": name}
    assert stored_info(study).has_own_grader


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda gold, truth, guess: 1, "fill: truth, guess. .* dataset, question, gold, reply, answer"), (max, "lambda")],
)
def test_parameters_that_cannot_be_filled_are_refused_before_any_call(tune, server, function, message):
    with pytest.raises(BenchError, match=message):
        tune(scorer=function)
    assert not server.calls


@pytest.mark.parametrize(
    ("function", "fault"), [(lambda: 1 / 0, "raised ZeroDivisionError.*"), (lambda: 2, "returned 2")]
)
def test_a_fault_of_the_function_names_the_query_and_loses_no_reply(tune, server, function, fault):
    with pytest.raises(BenchError, match=rf"function lambda {fault} for query q\d+ of queries"):
        tune(scorer=function)
    assert server.calls
    tune(scorer=by_parity)
    assert len({call.text for call in server.calls}) == len(server.calls)


def test_none_leaves_a_reply_to_the_hook_and_then_to_the_scorer(tune, study):
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("\ndef pytest_icl_grade(gold):\n    return 0.5 if int(gold) % 3 < 2 else None\n")
    result = tune(scorer=lambda gold: None if int(gold) % 3 else 0.75)
    assert scores(result) == {0.75, 0.5, 1}
    assert icl_bench.load(study.folder).outcomes.equals(result.outcomes)


def test_everything_gives_the_same_figures_without_the_function(tune, study):
    result = tune(scorer=by_parity)
    files = study.files()
    assert scores(result) == {0.25, 0.75}
    assert all(re.fullmatch(r'{"digest":"\w{32}","score":0\.[27]5}', x) for x in scores_file(study).read_text().split())
    loaded = icl_bench.load(study.folder)
    assert loaded.outcomes.equals(result.outcomes)
    assert loaded.decisions.equals(result.decisions)
    study.pytest("--icl-check")
    study.pytest()
    study.cli("report")
    assert study.files() == files
    assert "no decision" not in study.cli("prompt")
    study.cli("show", "queries", result.outcomes["query"][0])
    study.cli("explore", "--no-open")


def test_each_tune_calls_the_function_afresh_and_once_for_each_reply(tune, study, server):
    seen, value = [], 0.75

    def closure(question, reply):
        seen.append((question, reply))
        return value

    tune(scorer=closure)
    first, stored = seen.copy(), scores_file(study).read_text()
    assert len(first) == len(set(first))
    tune(scorer=closure)
    assert sorted(seen) == sorted(first * 2)
    assert scores_file(study).read_text() == stored
    value = 0.875
    assert scores(tune(scorer=closure)) == scores(icl_bench.load(study.folder)) == {0.875}
    assert scores_file(study).read_text().startswith(stored)
    assert len({call.text for call in server.calls}) == len(server.calls)


def test_a_changed_function_that_fails_halfway_leaves_the_earlier_scores(tune, study):
    tune(scorer=lambda: 0.75)
    few = [0.875] * 10
    with pytest.raises(BenchError, match="IndexError"):
        tune(scorer=lambda: few.pop())
    assert scores(icl_bench.load(study.folder)) == {0.75}


def test_a_reply_with_no_stored_score_is_never_graded_in_another_way(tune, study):
    tune(scorer=by_parity)
    scores_file(study).unlink()
    with pytest.raises(BenchError, match=NO_SCORE):
        study.replay_here()
    with pytest.raises(BenchError, match=NO_SCORE):
        tune()
    assert icl_bench.load(study.folder).outcomes.empty
    assert scores(tune(scorer=by_parity)) == {0.25, 0.75}


def test_a_function_is_remembered_until_a_scorer_is_typed(tune, study):
    (study.folder / "pyproject.toml").write_text('[tool.icl-bench]\nscorer = "contains"\n')
    tune(scorer=by_parity)
    assert scores(tune()) == scores(icl_bench.load(study.folder)) == {0.25, 0.75}
    assert scores(tune(scorer="exact")) == {1}
    assert not stored_info(study).has_own_grader


def test_the_scores_survive_a_merge_and_pruning(tune, study, tmp_path):
    result = tune(scorer=by_parity)
    other = shutil.move(study.folder / "cassettes", tmp_path / "other")
    study.cli("cassettes", "--merge", other)
    output = study.cli("cassettes", "--prune")
    assert "left whole" not in output
    assert "scores" not in output
    study.replay_here()
    assert icl_bench.load(study.folder).outcomes.equals(result.outcomes)


def test_a_function_is_not_compared_with_another_scorer(tune, study):
    tune(scorer=by_parity)
    tune(run="plain")
    assert "cannot be compared" in study.cli("compare", MODEL, "plain", ok=False)
    baseline = shutil.copytree(study.folder / "reports" / "plain", study.folder / "baseline")
    assert "cannot be compared" in study.pytest("--icl-run", MODEL, "--icl-baseline", baseline, ok=False)


def test_a_later_study_must_name_its_scorer_and_leaves_the_search_its_function(tune, study, server):
    tune(scorer=by_parity)
    flags, calls = ("--icl-dataset", "queries", "--icl-limit", 4), len(server.calls)
    with pytest.raises(BenchError, match="by_parity, which a study cannot call"):
        study.record_here(server, *flags)
    assert len(server.calls) == calls
    study.record_here(server, *flags, "--icl-scorer", "exact")
    study.replay_here()
    assert scores(icl_bench.load(study.folder)) == {0.25, 0.75, 1}
