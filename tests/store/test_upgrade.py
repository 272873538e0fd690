"""What earlier releases stored, written out by hand, and what it is read as."""

import json
from hashlib import sha256

import pytest

from icl_bench.api.upkeep import merge_run
from icl_bench.core import BenchError, Drawn, Outcome, Prices, Reply, Score, Trial
from icl_bench.search.path import read_path
from icl_bench.store import FORMAT, upgrade
from icl_bench.store.outcomes import HEADER, SEARCH, Arm, read_rows
from icl_bench.store.runs import Entry, Run, Settings
from icl_bench.study.result import StudyResult
from icl_bench.tasks import WORDING

SETTINGS = {"name": "m", "model": "m", "layout": "chat", "seed": 0, "max_tokens": 512, "token_field": "max_tokens"}
SETTINGS |= {"temperature": 0.0, "system": "", "extra": {}}
GSM8K = {"dataset": "gsm8k", "strategy": "cot", "controls": False}
OWN = {"dataset": "own", "strategy": "standard", "controls": False, "task": {"queries": "own.csv"}}
STUDY = ("matrix", "all_demos", "one_random", "one_positive", "random_k", "add_positive", "add_negative")
STUDY += ("best_fixed", "bm25", "neighbours", "majority_vote")
CONTROLS = ("retest_matrix", "retest_add_positive", "retest_add_negative", "pass_at")
COLUMNS = "experiment,k,query,demos,retest,draw,outcome,answer,finish,prompt_tokens,cached_tokens,completion_tokens"


def run_with(cassettes, *lines, version=1):
    folder = cassettes / "m"
    folder.mkdir(parents=True)
    lines = [{"format": version, **SETTINGS}, *lines]
    (folder / "settings.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Run.read(folder)


def stored_result(folder, table=f"{COLUMNS}\n", rows=(), version=1, **cell):
    info = {"settings": SETTINGS, "dataset": "own", "strategy": "standard", "kind": "number", "demos": 2}
    info |= {"queries": 1, "all_queries": 1, "task_digest": "0", "groups": ["study"], "notes": [], "margin": 5.0}
    description = {"format": version, "cell": {**info, "prices": None, **cell}, "rows": dict.fromkeys(rows, 1)}
    (folder / "standard.csv").write_text(table)
    (folder / "standard.json").write_text(json.dumps(description | {"digest": sha256(table.encode()).hexdigest()[:16]}))
    return StudyResult.read(folder / "standard.json")


def outcomes_in(table):
    upgraded = upgrade.table(table)
    assert upgraded.startswith(HEADER)
    assert upgrade.table(upgraded) == upgraded
    return list(read_rows(upgraded.removeprefix(HEADER)))


WHOLE_PRICES = {"prompt": 2, "cached": 1, "completion": 8, "cache_write": 2.5, "cache_minimum": 64, "source": "a list"}


@pytest.mark.parametrize(
    ("stored", "prices"),
    [([2.0, 0.5, 8.0], Prices(2, 0.5, 8)), (WHOLE_PRICES, Prices(2, 1, 8, 2.5, 64, "a list")), (None, None)],
    ids=["three numbers", "by name", "none"],
)
def test_prices_are_read_in_each_form(tmp_path, stored, prices):
    assert run_with(tmp_path, GSM8K | {"prices": stored}).lines[0].prices == prices
    assert stored_result(tmp_path, prices=stored).info.prices == prices


@pytest.mark.parametrize("stored", [[1, 2], ["one", 2, 3], {"prompt": 1}])
def test_prices_in_no_known_form_are_damage(tmp_path, stored):
    with pytest.raises(BenchError, match="line 2 is damaged"):
        run_with(tmp_path, GSM8K | {"prices": stored})


@pytest.mark.parametrize(
    ("line", "experiments"),
    [
        (GSM8K, STUDY),
        (OWN, (*STUDY, "chosen_k")),
        (GSM8K | {"controls": True}, (*STUDY, "chosen_k", *CONTROLS)),
        (GSM8K | {"experiments": ["matrix", "mine"]}, ("matrix", "mine")),
        (OWN | {"search": True}, ()),
    ],
    ids=["built in", "a user's task", "controls", "listed", "a search"],
)
def test_a_line_that_lists_no_experiments_stands_for_those_of_format_1(tmp_path, line, experiments):
    assert run_with(tmp_path, line).lines[0].experiments == experiments


def test_a_task_without_a_wording_has_the_first_and_its_grades(tmp_path):
    later = OWN | {"dataset": "later", "wording": 2, "drawn": {"demos": ["a", "b"]}}
    run = run_with(tmp_path, OWN, later, GSM8K)

    assert [(line.wording, line.old_grades) for line in run.lines] == [(1, True), (2, False), (None, False)]
    assert run.lines[1].drawn == Drawn(demos=("a", "b"), pool=())
    assert [upgrade.wording_of(run, dataset) for dataset in ("own", "later", "unrecorded")] == [1, 2, WORDING]


def test_a_cassette_without_a_line_is_a_recording_that_stopped_under_format_1(tmp_path):
    run = run_with(tmp_path, GSM8K)
    for key in (("gsm8k", "cot"), ("own", "standard")):
        run.cassette_path(*key).parent.mkdir()
        run.cassette_path(*key).touch()

    assert upgrade.unlisted_cassettes(run) == [("own", "standard")]
    assert upgrade.wording_of(run, "own") == 1


@pytest.mark.parametrize(
    ("written", "demos"),
    [("1..24", tuple(range(1, 25))), ("1..4 9 8 7 11 12", (1, 2, 3, 4, 9, 8, 7, 11, 12)), ("3", (3,)), ("", ())],
)
def test_a_range_of_demos_is_spelled_out(written, demos):
    (outcome,) = outcomes_in(f"{COLUMNS}\nsearch,,q,{written},0,0,right,a,stop,9,,1\n")

    assert outcome.trial.demos == demos


@pytest.mark.parametrize(
    ("columns", "fields", "score", "counts"),
    [
        ("", "", 1, (None, None)),
        (",score", ",0.75", 0.75, (None, None)),
        (",reasoning_tokens,cache_write_tokens", ",5,4", 1, (5, 4)),
        (",score,reasoning_tokens,cache_write_tokens", ",0.75,,4", 0.75, (None, 4)),
    ],
)
def test_columns_that_were_left_out_are_filled_in(columns, fields, score, counts):
    table = f'{COLUMNS}{columns}\nrandom_k,2,q,2 1,1,3,right,"\'=a,b",stop,30,20,9{fields}\n'

    assert outcomes_in(table) == [
        Outcome(Trial("q", (2, 1), True, 3), Reply("", "stop", 30, 20, 9, *counts), Score(score, "=a,b", "right"))
    ]


@pytest.mark.parametrize("status", ["wrong", "unreadable", "truncated", "overflow"])
def test_without_a_score_all_but_a_right_reply_scored_0(status):
    (outcome,) = outcomes_in(f"{COLUMNS}\nmatrix,,q,1,0,0,{status},,stop,,,\n")

    assert outcome.score == Score(0, None, status)


@pytest.mark.parametrize(
    ("demos", "random", "positive", "negative", "chosen"),
    [
        (2, [0, 1, 2], [1, 2], [1], [1]),
        (3, [0, 1, 2, 3], [1, 2, 3], [1, 2], [1, 2]),
        (4, [0, 1, 2, 4], [1, 2, 3], [1, 2, 3], [1, 2]),
        (8, [0, 1, 2, 4, 8], [1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6], [1, 2, 4]),
        (9, [0, 1, 2, 4, 8, 9], [1, 2, 3, 4, 5, 6, 7], [1, 2, 3, 4, 5, 6, 7], [1, 2, 4, 8]),
    ],
)
def test_format_1_implies_its_arms(tmp_path, demos, random, positive, negative, chosen):
    def at(experiment, counts):
        return [Arm(experiment, k) for k in counts]

    def arms(*groups):
        return list(stored_result(tmp_path, demos=demos, groups=groups).info.arms)

    study = [
        *map(Arm, ("matrix", "all_demos", "one_random", "one_positive")),
        *at("random_k", random),
        *at("add_positive", positive),
        *at("add_negative", negative),
        *map(Arm, ("best_fixed", "bm25", "neighbours", "majority_vote")),
    ]
    retests = at("retest_add_positive", positive) + at("retest_add_negative", negative)
    controls = [Arm("retest_matrix"), *retests, Arm("pass_at")]

    assert arms("study") == study
    assert arms("study", "advice") == study + at("chosen_k", chosen)
    assert arms("study", "advice", "controls") == study + at("chosen_k", chosen) + controls


def test_format_1_implies_its_grading_and_format_2_says_its_own(tmp_path):
    first = stored_result(tmp_path).info
    second = stored_result(tmp_path, version=2, grading="f1", pass_score=0.8, arms=["search", "random_k at 0"]).info

    assert (first.grading, first.pass_score, first.outdated) == ("exact", 0.5, False)
    assert (second.grading, second.pass_score, second.arms) == ("f1", 0.8, (SEARCH, Arm("random_k", 0)))


def test_an_earlier_result_is_written_in_todays_format_and_reads_the_same(tmp_path):
    table = f"{COLUMNS}\nmatrix,,q,1,0,0,right,a,stop,9,,1\n"
    result = stored_result(tmp_path, table, rows=["matrix", "add_positive at 2"], prices=[1, 1, 2])
    for path, text in result.files(tmp_path).items():
        (tmp_path / path.name).write_text(text)

    assert result.rows == {Arm("matrix"): "matrix,,q,1,0,0,right,a,stop,9,,1,1.0,,,\n", Arm("add_positive", 2): ""}
    assert json.loads((tmp_path / "standard.json").read_text())["format"] == FORMAT
    assert StudyResult.read(tmp_path / "standard.json") == result


def test_a_later_format_is_refused_wherever_it_stands(tmp_path):
    later = FORMAT + 1
    (tmp_path / "standard.search.json").write_text(json.dumps({"format": later}))
    readers = [
        ("settings.jsonl", lambda: run_with(tmp_path / "settings", version=later)),
        ("settings.jsonl", lambda: run_with(tmp_path / "line", {"format": later, "dataset": "a", "strategy": "?"})),
        ("standard.json", lambda: stored_result(tmp_path, version=later)),
        ("standard.search.json", lambda: read_path(tmp_path / "standard.jsonl")),
    ]

    for file, read in readers:
        with pytest.raises(BenchError, match=f"{file} was written by a later icl-bench. Upgrade"):
            read()


def test_an_earlier_settings_file_that_is_added_to_reads_whole(tmp_path):
    run = run_with(tmp_path, OWN | {"prices": [1, 1, 2]}, GSM8K)
    file, earlier = run.folder / "settings.jsonl", list(run.lines)
    text = file.read_text()
    added = [Entry("own", "standard", 5, margin=0.0, experiments=("matrix",)), Entry("own", "standard", search=True)]

    for entry in earlier:
        run.remember(entry)
    assert file.read_text() == text
    for entry in added:
        run.remember(entry)

    assert (Run.read(run.folder).settings, Run.read(run.folder).lines) == (Settings("m", "m"), earlier + added)
    assert file.read_text().startswith(text)
    # An earlier release looks for the format in a line of settings, so one comes before the first line it cannot read.
    appended = [json.loads(line) for line in file.read_text().removeprefix(text).splitlines()]
    assert appended[0] == {"format": FORMAT, **SETTINGS, "avoids_cache_fee": False}
    assert [(line["format"], line["dataset"]) for line in appended[1:]] == [(FORMAT, "own")] * 2


@pytest.mark.parametrize("ours", [[], [GSM8K]], ids=["into an empty folder", "into an earlier file"])
def test_an_earlier_settings_file_that_is_merged_reads_whole(tmp_path, ours):
    theirs = run_with(tmp_path / "theirs", OWN | {"prices": [1, 1, 2]}, OWN | {"search": True, "wording": 2})
    before = run_with(tmp_path / "ours", *ours).lines if ours else []

    for _ in range(2):
        merge_run(theirs, tmp_path / "ours")

    merged = Run.read(tmp_path / "ours/m")
    assert merged.lines == before + theirs.lines
    assert upgrade.was_finished_under_old_grades(merged, Entry("own", "standard"), "add_positive")


def test_settings_files_of_two_releases_that_git_has_joined_read_whole(tmp_path):
    earlier, todays = run_with(tmp_path / "earlier", OWN), Run(tmp_path / "m", Settings("m", "m"))
    todays.remember(Entry("gsm8k", "cot", experiments=("matrix",)))

    with (todays.folder / "settings.jsonl").open("a") as file:
        file.write((earlier.folder / "settings.jsonl").read_text())

    assert Run.read(todays.folder).lines == todays.lines + earlier.lines
