"""Scorers in whole studies, against simulated models and a simulated judge."""

import json
import re

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError, Prices
from icl_bench.llm.prices import describe_prices
from icl_bench.reporting.plans import plan_text
from icl_bench.study.report import findings
from tests.simulated.models import read, write_planted_task
from tests.simulated.planted import summary_of
from tests.simulated.server import Raw, completion
from tests.simulated.study import MODEL, parse_flags

QUERIES = 8


def write_task(study, gold, demos=2):
    """Query n and demo n have the gold `gold(n)`."""
    for name, mark, count in (("task", "#", QUERIES), ("demos", "@", demos)):
        rows = [{"id": f"q{n}", "question": f"Item {mark}{n}", "answer": gold(n)} for n in range(1, count + 1)]
        (study.folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ["--icl-queries", "task.jsonl", "--icl-demos", "demos.jsonl"]


def figures(study):
    return {(row["metric"], row["k"]): float(row["value"]) for row in study.rows("summary.csv") if row["value"]}


def words_by_demos(call):
    """Of the gold's four words, demo 1 alone gets 3, demo 2 alone 2, both 1 and no demo none."""
    right = {(1,): 3, (2,): 2, (1, 2): 1, (): 0}[read(call).demos]
    return " ".join(["red", "green", "blue", "grey"][:right] + ["wrong"] * (4 - right))


@pytest.fixture
def colours(study, serve_directly):
    flags = write_task(study, lambda n: "red green blue grey")
    server = serve_directly(words_by_demos)
    study.record_here(server, *flags, "--icl-kind", "text", "--icl-scorer", "f1", "--icl-controls")
    return server


# Each of the 8 queries loses 0.375 with all demos. With a loss and a gain of 1 added, that is -0.3 ± 0.337.
ON_ACCURACY = (
    "All 2 demos get a mean score of 25.0% on 8 queries, and one random demo 62.5% on average: no difference is shown "
    "(-63.7 to +3.7 points for all demos). An oracle, which picks each query's demo by its right answer, gets 75.0%."
)
ON_GRADING = (
    "Scored by f1. A demo is positive from a score of 0.5 up. "
    "Every accuracy is a mean score, for which luck gives no prediction."
)


def test_every_accuracy_is_a_mean_score(study, colours):
    got = figures(study)
    claims = {row["claim"]: float(row["estimate"] or "nan") for row in study.rows("claims.csv")}

    assert (got["all_demos", ""], got["one_expected", ""], got["one_positive", ""]) == (0.25, 0.625, 0.75)
    assert (got["easy_share", ""], got["add_positive", "2"]) == (1, 0.25)
    assert claims["one_positive_beats_all"] == 0.5
    assert claims["positives_hurt"] == pytest.approx(0.25 - got["add_positive", "1"])
    summary = summary_of(study)
    assert (summary.info.grading, summary.info.pass_score, summary.info.queries) == ("f1", 0.5, 8)
    assert summary.accuracy_by_luck is None
    assert [record.accuracy.value for record in summary.demos] == [0.75, 0.5]
    assert findings.on_accuracy(summary) == ON_ACCURACY
    assert findings.on_grading(summary) == ON_GRADING
    assert all(text in study.report("accuracy.md") for text in (ON_ACCURACY, ON_GRADING))
    assert "luck alone predicts" not in study.report("easy_hard.md")
    assert re.search(r"\| 1 +\| 75\.0 .*\n\| 2 +\| 50\.0 ", study.report("demos.md"))
    study.pytest("--icl-check")  # which also holds each benchmark's assertions to the fractions


def test_the_pass_score_decides_which_demos_are_positive_and_is_remembered(study, colours):
    study.record_here(colours, "--icl-dataset", "task", "--icl-pass-score", 0.75, "--icl-controls")
    study.replay_here()

    assert (figures(study)["positive_share", "1"], figures(study)["one_expected", ""]) == (1, 0.625)
    assert summary_of(study).info.pass_score == 0.75


def test_a_typed_scorer_leaves_the_other_tasks_reports_alone(study, serve):
    study.record_here(serve(lambda call: "The answer is 1."), *write_planted_task(study.folder, 4, 2))
    before = study.report("outcomes/planted/standard.csv")

    study.record_here(serve(words_by_demos), *write_task(study, lambda n: "red"), "--icl-scorer", "contains")

    assert study.report("outcomes/planted/standard.csv") == before


def test_runs_under_different_scorers_are_not_compared(study, colours):
    flags = "--icl-queries", "task.jsonl", "--icl-demos", "demos.jsonl", "--icl-scorer", "contains"
    study.record_here(colours, *flags, model="other")

    assert "scored by f1 on one side and by contains on the other" in study.cli("compare", MODEL, "other", ok=False)


def test_expected_best_scores_of_sampled_replies(study, serve_directly):
    flags = write_task(study, lambda n: "red green blue grey", demos=3)
    replies = ["no", "red no no no", "red green no no", "red green blue grey"]  # by draw: 0, 0.25, 0.5 and 1

    server = serve_directly(lambda call: replies[read(call).draw])
    study.record_here(server, *flags, "--icl-kind", "text", "--icl-scorer", "f1", "--icl-controls")

    best_of = [figures(study)["pass_at", k] for k in "123"]
    assert best_of == pytest.approx([1.75 / 3, (0.5 + 1 + 1) / 3, 1], abs=1e-6)


def test_the_report_has_a_row_for_each_json_field(study, serve):
    def model(call):
        n = read(call).query
        return json.dumps({"size": n, "shop|name": "Mill" if n <= 2 else "Pier", "<b>": 1}, indent=1)

    flags = write_task(study, lambda n: json.dumps({"size": n, "shop|name": "Mill"}))
    study.record(serve(model), *flags, "--icl-scorer", "json")
    page = study.report("accuracy.md")

    assert figures(study)["all_demos", ""] == pytest.approx((2 * 0.8 + 6 * 0.4) / 8)
    assert re.search(r"\| size +\| 8 +\| 8 +\| 8 +\| 100\.0 +\| 100\.0", page)
    assert re.search(r"\| shop\\\|name +\| 8 +\| 8 +\| 2 +\| 25\.0", page)
    assert "<b>" not in page.replace("\\<", "")
    study.cli("report")
    assert study.report("accuracy.md") == page


def test_wordy_cut_off_and_unreadable_replies_are_counted(study, serve):
    def model(call):
        special = {1: "Se on hyvä.", 2: completion(call, "Let me th", "length"), 3: "No idea."}
        return special.get(read(call).query, "A: The answer is **Huono**.")

    closing = study.record_here(serve(model), *write_task(study, lambda n: ["hyvä", "huono"][n % 2]))

    # Each query has three replies to one demo or to all, and a fourth to none.
    summary = summary_of(study)
    assert summary.table.total == (32, 4, 4, 0)
    assert summary.table.label_replies() == (3, 18)
    assert (
        "Of 32 replies, these held no answer and scored 0: 4 cut off (see --icl-max-tokens) and 4 unreadable."
        in closing
    )
    assert findings.on_grading(summary) == (
        "Of the 18 replies to one demo or to all that gave a label, 3 said more than the bare label. "
        "Only English negations are understood, so read some of them in the explorer."
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--icl-scorer", "bleu"], "must be one of: exact, contains"),
        (["--icl-pass-score", "50"], "above 0 and at most 1"),
        (["--icl-pass-score", "0"], "above 0 and at most 1"),
        (["--icl-scorer", "judge"], "--icl-judge-model"),
        (["--icl-judge-model", "referee"], "no use without --icl-scorer judge"),
        (["--icl-scorer", "judge", "--icl-judge-model", "referee", "--icl-judge-rubric", "gone"], "Cannot read"),
    ],
)
def test_bad_grading_options_stop_before_any_call(study, serve, flags, message):
    server = serve(words_by_demos)

    with pytest.raises(BenchError, match=message):
        study.record_here(server, *write_task(study, str), *flags)
    assert not server.calls


def judged_answer(call):
    return json.loads(call.texts[-1])["answer"]


def fair_judge(call):
    return f"Some colours are there.\nScore: {1 - judged_answer(call).count('wrong') / 4}"


class TestJudge:
    @pytest.fixture(autouse=True)
    def _servers(self, study, serve):
        self.model, self.judge = serve(words_by_demos), serve(fair_judge)
        self.flags = [*write_task(study, lambda n: "red green blue grey"), "--icl-kind", "text"]
        self.flags += ["--icl-scorer", "judge", "--icl-judge-model", "referee", "--icl-judge-url", self.judge.url]

    def test_it_is_recorded_replayed_and_kept(self, study, monkeypatch):
        monkeypatch.setenv("ICL_JUDGE_API_KEY", "the-judges-own-key")
        (study.folder / "rubric.txt").write_text("Count the {colours}.")
        study.record_here(self.model, *self.flags, "--icl-judge-rubric", "rubric.txt")
        (study.folder / "rubric.txt").unlink()
        stored = study.files()

        assert len(self.model.calls) == len(self.judge.calls) == 4 * QUERIES
        assert all("Count the {colours}." in call.texts[0] for call in self.judge.calls)
        assert (figures(study)["all_demos", ""], figures(study)["one_expected", ""]) == (0.25, 0.625)
        assert summary_of(study).info.grading.startswith("judge (referee")
        assert not re.search(b"127.0.0.1|own-key", b"".join(stored.values()))
        assert "pruned 0 replies" in study.cli("cassettes", "--prune")
        study.replay_here()
        study.replay_here("--icl-replay", "vcr")
        assert study.files("reports").items() <= stored.items()
        assert len(self.model.calls) == len(self.judge.calls) == 4 * QUERIES

    def test_it_is_planned_at_its_own_prices(self, study):
        prices = ["--icl-price-in", 0, "--icl-price-out", 0, "--icl-judge-price-in", 1000, "--icl-judge-price-out", 0]
        folder = StudyFolder.open(
            study.folder, **parse_flags([*self.flags, *prices, "--icl-plan", "--icl-model", MODEL])
        )
        plans = folder.plan({spec: spec.arms for spec in folder.selected})
        (plan,) = plans.values()

        study.record_here(self.model, *self.flags)

        spent = sum(len(call.text.split()) for call in self.judge.calls) / 1000
        assert plan.least.calls <= len(self.model.calls) + len(self.judge.calls) <= plan.most.calls
        assert 0 < plan.least.cost < spent < plan.most.highest_cost
        assert describe_prices(Prices(1000, 1000, 0)) in plan_text(plans)

    def test_it_counts_toward_the_caps_and_nothing_is_asked_twice(self, study):
        prices = ["--icl-price-in", 0, "--icl-price-out", 0, "--icl-judge-price-in", 1000, "--icl-judge-price-out", 0]
        with pytest.raises(BenchError, match="--icl-budget"):
            study.record_here(self.model, *self.flags, *prices, "--icl-budget", 0.01)
        assert (len(self.model.calls), len(self.judge.calls)) == (4 * QUERIES, 0)
        with pytest.raises(BenchError, match="--icl-max-calls"):
            study.record_here(self.model, *self.flags, "--icl-max-calls", 5)
        assert len(self.judge.calls) == 5

        study.record_here(self.model, *self.flags)

        assert len(self.model.calls) == len(self.judge.calls) == 4 * QUERIES

    def test_an_unreadable_reply_is_asked_for_again(self, study):
        self.judge.model = lambda call: fair_judge(call) if call.headers["x-icl-draw"] == "2" else "Hard to say."

        study.record_here(self.model, *self.flags)

        assert figures(study)["one_expected", ""] == 0.625
        assert len(self.judge.calls) == 3 * 4 * QUERIES
        assert "pruned 0 replies" in study.cli("cassettes", "--prune")

    @pytest.mark.parametrize(
        ("failure", "message"),
        [
            ("Hard to say.", r"no score to \d+ of the answers in 3 tries each.*query q[3-7].*Hard to say"),
            (Raw(400, {"error": {"message": "maximum context length exceeded"}}), "the judge sent no reply"),
        ],
    )
    def test_many_answers_without_a_judgement_are_no_zeros(self, study, failure, message):
        self.judge.model = lambda call: failure if re.search("#[3-7]", call.text) else fair_judge(call)

        with pytest.raises(BenchError, match=message):
            study.record_here(self.model, *self.flags)

        assert not (study.folder / "reports" / MODEL / "summary.csv").exists()

    def test_its_request_fields_can_be_changed(self, study):
        study.record_here(
            self.model, *self.flags, "--icl-judge-extra", '{"temperature": null, "max_completion_tokens": 99}'
        )

        assert self.judge.calls[0].body.keys() == {"model", "messages", "max_completion_tokens"}
