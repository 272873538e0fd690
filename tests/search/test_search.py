"""The search, driven in-process against simulated models."""

from dataclasses import replace

import msgspec
import pytest

from icl_bench.core import BenchError, Score
from icl_bench.search.audit import suspects
from icl_bench.search.changes import departure, misfit, missing_rows
from icl_bench.search.decision import decide, rows_to_label
from icl_bench.search.evidence import Evidence
from icl_bench.search.pool import Pool
from icl_bench.search.rounds import trials_in
from icl_bench.search.schedule import forecast
from tests.simulated import search_worlds as worlds
from tests.simulated.search_worlds import Run, changed, overflowing, result_of, with_task


def stored(record):
    return msgspec.json.decode(msgspec.json.encode(record), type=type(record))


def replayed(problem, path, answer):
    return list(map(answer, trials_in(problem, path)))


def picks(run):
    return [run.path.candidates[contender.candidate] for contender in run.path.contenders]


@pytest.fixture(scope="module")
def any_two():
    world = worlds.AnyTwo(1)
    return world, Run(world)


def test_two_demos_are_confirmed_on_queries_that_had_no_part_in_the_choice(any_two):
    world, run = any_two
    decision = run.shortest
    assert (decision.verdict, decision.candidate.k) == ("enough", 2)
    assert not set(run.path.choosing) & set(run.path.confirming)
    demos, queries = tuple(int(row[1:]) for row in decision.candidate.rows), run.path.confirming[: decision.change.n]
    right = {(trial.query, trial.demos): outcome.right for trial, outcome in world.recorded.items()}
    picked, today = (sum(right[query, prompt] for query in queries) / len(queries) for prompt in (demos, world.today))
    assert (decision.accuracy, decision.change.value) == pytest.approx((picked, picked - today))
    assert len(world.recorded) == len(run.outcomes) == run.path.calls


def test_a_stored_path_replays_to_the_same_outcomes_and_decisions(any_two):
    world, run = any_two
    path, facts = stored(run.path), stored(run.facts)
    assert (path, facts) == (run.path, run.facts)
    outcomes = replayed(run.problem, path, world.recorded.__getitem__)
    assert outcomes == run.outcomes
    assert decide(Evidence(path, facts, outcomes)) == run.decisions
    assert departure(run.problem, path, outcomes) is None


def test_replay_follows_the_path_under_another_grading_and_says_so(any_two):
    world, run = any_two

    def regraded(trial):
        outcome = world.recorded[trial]
        return outcome._replace(score=Score(0.0, None, "unreadable")) if len(trial.demos) < 6 else outcome

    outcomes = replayed(run.problem, run.path, regraded)
    assert [outcome.trial for outcome in outcomes] == [outcome.trial for outcome in run.outcomes]
    assert departure(run.problem, run.path, outcomes)
    assert not decide(Evidence(run.path, run.facts, outcomes))[0].confirmed


@pytest.mark.parametrize("calls", [0, 900, 2100])
def test_a_search_that_is_stopped_ends_cleanly_and_resumes_to_the_same_end(any_two, calls):
    world, whole = any_two
    stopped = Run(world, most_calls=calls)
    assert [(each.verdict, each.cut_short) for each in stopped.decisions] == [("undecided", True)] * 2
    assert len(stopped.outcomes) == calls
    resumed = Run(world, stored=stored(stopped.path))
    assert (resumed.path, resumed.outcomes) == (whole.path, whole.outcomes)


@pytest.mark.parametrize("cap", [250, 600, 1500])
def test_a_cap_is_kept_with_calls_left_to_confirm_and_a_larger_one_keeps_the_picks(cap):
    world = worlds.AnyTwo(2)
    capped = Run(world, max_calls=cap)
    assert len(world.recorded) <= forecast(capped.problem).most_calls <= cap
    assert min(decision.change.n for decision in capped.decisions) >= 30
    raised = Run(world, stored=capped.path)
    assert picks(raised) == picks(capped)
    assert [each.looks for each in raised.path.contenders] == [each.looks for each in capped.path.contenders]
    assert raised.shortest.confirmed


def test_more_queries_go_on_confirming_the_same_picks_more_strictly():
    world = worlds.AnyTwo(3)
    few = Run(world, replace(world.problem(), queries=world.task.queries[:400]))
    more = Run(world, stored=few.path)
    assert picks(more) == picks(few)
    *planned, added = more.path.contenders[0].looks
    assert tuple(planned) == few.path.contenders[0].looks
    assert added.n == 1200 - len(few.path.choosing)
    assert added.z > 2.8


def test_a_path_for_other_demos_is_not_followed(any_two):
    world, run = any_two
    problem = replace(run.problem, pool=Pool(replace(world.task, demos=world.task.demos[1:])))
    assert misfit(problem, run.path) == "today's demos have changed"
    assert missing_rows(problem, run.path)
    assert Run(world, problem, stored=run.path, most_calls=0).path.candidates[0] == problem.today


def test_a_mislabelled_demo_is_left_out_and_named():
    world = worlds.Mislabelled(0)
    run = Run(world)
    assert run.best.verdict == "better"
    (suspect,) = suspects(run.evidence)
    assert (suspect.row, suspect.label) == (f"d{world.culprit}", worlds.LABELS[world.culprit % 6])
    assert suspect.mislabelled


def test_retrieval_wins_where_only_a_similar_demo_helps_and_replays_without_an_index(monkeypatch):
    world = worlds.SimilarHelps(0, queries=300)
    run = Run(world, max_calls=900)
    assert (run.best.verdict, run.best.candidate.selector) == ("better", "bm25")
    monkeypatch.delattr("icl_bench.search.retrieval.Bm25")
    assert replayed(run.problem, stored(run.path), world.recorded.__getitem__) == run.outcomes
    assert departure(run.problem, run.path, run.outcomes) is None


def test_a_longer_set_is_tried_when_the_shortest_fails():
    world = worlds.AnyTwo(1)
    choosing = set(Run(world, most_calls=0).path.choosing)

    def flatter(outcome):
        fails = len(outcome.trial.demos) <= 2 and outcome.trial.query not in choosing
        return outcome._replace(score=Score(0.0, "other", "wrong")) if fails else outcome

    run = Run(changed(world, flatter))
    assert (run.shortest.verdict, run.shortest.replaces.k) == ("enough", 2)
    assert run.shortest.candidate.k > 2
    assert sum({each.candidate: each.alpha for each in run.path.contenders}.values()) <= 0.05


def test_scores_between_0_and_1_and_a_server_that_counts_no_tokens():
    def graded(outcome):
        score = outcome.score._replace(value=0.3 + 0.5 * outcome.score.value)
        return outcome._replace(score=score, reply=outcome.reply._replace(prompt_tokens=None))

    run = Run(changed(worlds.OneForEachLabel(0), graded), margin=0.025)
    decision = run.shortest
    assert (decision.verdict, decision.candidate.k) == ("enough", 6)
    assert decision.accuracy == pytest.approx(0.7, abs=0.03)
    assert result_of(run).measured()["shortest"].tokens is None


@pytest.mark.parametrize("queries", [100, 400])
def test_a_candidate_that_overflows_is_dropped(queries):
    run = Run(changed(worlds.VariedPool(0, queries=queries, demos=4), overflowing(lambda trial: len(trial.demos) > 6)))
    too_long = [candidate for candidate in run.path.candidates if candidate.k > 6]
    assert too_long
    assert result_of(run).overflowing == too_long
    assert all(decision.candidate.k <= 6 for decision in run.decisions)


def test_queries_that_overflow_todays_prompt_are_no_win_for_the_pick():
    world = worlds.World(0, disagreement=0, queries=400)
    run = Run(changed(world, overflowing(lambda trial: len(trial.demos) > 12 and trial.query.endswith(("1", "2")))))
    assert [(decision.verdict, decision.change.value) for decision in run.decisions] == [("enough", 0)] * 2


def test_a_pick_that_often_overflows_while_confirming_gets_no_verdict():
    world = worlds.AnyTwo(1, queries=400)
    queries = Run(world, most_calls=0).path.confirming[::3]
    run = Run(changed(world, overflowing(lambda trial: trial.query in queries and trial.demos != world.today)))
    assert [(each.verdict, each.overflowed, each.change.n) for each in run.decisions] == [("undecided", True, 0)] * 2


def test_what_cannot_be_searched_is_refused():
    with pytest.raises(BenchError, match="too few to tell prompts apart"):
        forecast(worlds.World(queries=19).problem())
    with pytest.raises(BenchError, match="too small to decide anything"):
        Run(worlds.World(), max_calls=100)
    with pytest.raises(BenchError, match="Today's prompt for simulated overflows"):
        Run(changed(worlds.World(queries=60), overflowing(lambda trial: len(trial.demos) > 20)))


def test_a_repeated_question_is_used_once():
    world = worlds.AnyTwo(0, queries=120)
    first = world.task.queries[:60]
    repeats = [
        replace(q, question=f" {of.question.upper()}") for q, of in zip(world.task.queries[60:], first, strict=True)
    ]
    run = Run(with_task(world, queries=(*first, *repeats)))
    assert [*run.path.choosing, *run.path.confirming] == [query.id for query in first]
    assert run.path.notes[0] == "Rows that repeat an earlier question were left out of the search: 60."


@pytest.mark.parametrize("kind", [worlds.AnyTwo, worlds.VariedPool])
@pytest.mark.parametrize(("demos", "queries"), [(0, 60), (1, 20), (2, 60), (3, 100), (100, 60)])
def test_any_number_of_demos_gives_two_decisions_within_the_forecast(kind, demos, queries):
    run = Run(kind(0, demos=demos, queries=queries))
    assert run.path.finished
    assert run.shortest.candidate.k <= demos
    assert min(decision.change.n for decision in run.decisions) > 0
    assert len(run.outcomes) <= forecast(run.problem).most_calls


def test_unlabelled_rows_count_against_the_pick_until_those_that_differ_are_labelled():
    world = worlds.AnyTwo(0, queries=900)
    queries, rows = world.task.queries[:100], world.task.queries[100:]

    def run_with(labelled, path=None):
        unlabelled = tuple(row if row.id in labelled else replace(row, answer="") for row in rows)
        blank = {row.id for row in unlabelled if not row.answer}

        def graded(outcome):
            return (
                outcome._replace(score=outcome.score._replace(value=0.0)) if outcome.trial.query in blank else outcome
            )

        return Run(
            changed(with_task(worlds.AnyTwo(0, queries=900), queries=queries, unlabelled=unlabelled), graded),
            stored=path,
        )

    first = run_with(set())
    pick, today = (
        first.evidence.outcomes(each, [row.id for row in rows]) for each in (first.path.contenders[0].candidate, 0)
    )
    differing = [query for query in today if pick[query].answer != today[query].answer]
    assert differing
    assert first.shortest.change.n == 100  # the figures wait for the labels
    assert first.shortest.verdict == "undecided"
    assert set(differing) <= set(rows_to_label(first.decisions))
    second = run_with(set(rows_to_label(first.decisions)), first.path)
    assert second.path == first.path
    assert second.shortest.verdict == "enough"
    assert second.shortest.change == run_with({row.id for row in rows}, first.path).shortest.change
    assert second.shortest.change.n == 900
    assert not rows_to_label(second.decisions)
