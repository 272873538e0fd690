"""The race of the whole menu on a small file, and the advice that comes of it."""

from dataclasses import replace
from statistics import fmean

import pytest

from icl_bench.core import BenchError, Drawn, Prices, Row, Score
from icl_bench.search import menu
from icl_bench.search.path import Candidate
from icl_bench.search.report.table import decision_table
from icl_bench.search.report.words import decision_text, headline
from icl_bench.search.schedule import forecast
from tests.simulated import search_worlds as worlds
from tests.simulated.search_worlds import Run, changed, result_of, with_task


def few(kind=worlds.World, seed=0, disagreement=0.12, queries=100, demos=12):
    return kind(seed, disagreement, queries, demos)


def shown_in(world, outcome):
    rows = world.task.demos + world.task.pool + world.task.queries
    return [rows[number - 1] for number in outcome.trial.demos]


def scored_by(world, is_right):
    """The same world with another model. `is_right` gets the query and its demos."""
    queries = {query.id: query for query in world.task.queries}

    def scored(outcome):
        query = queries[outcome.trial.query]
        right = is_right(query, shown_in(world, outcome))
        return outcome._replace(score=Score(1.0, query.answer, "right") if right else Score(0.0, "other", "wrong"))

    return changed(world, scored)


def number(query):
    return int(query.id[1:])


def rank(query):
    """From 0 to 99, in another order than that in which they are asked."""
    return number(query) * 37 % 100


def retrieves(demos):
    return any(demo.id.startswith("q") for demo in demos)


@pytest.mark.parametrize("demos", [0, 12])
def test_every_row_is_a_test_and_a_demo_but_never_both_in_one_request(demos):
    world = few(worlds.AnyTwo, demos=demos)
    run, ids = Run(world), {query.id for query in world.task.queries}
    assert {outcome.trial.query for outcome in run.outcomes if outcome.trial.demos == world.today} == ids
    assert len(ids & {row.id for outcome in run.outcomes for row in shown_in(world, outcome)}) > 80
    assert all(row.id != outcome.trial.query for outcome in run.outcomes for row in shown_in(world, outcome))
    assert len(run.outcomes) <= 10 * len(ids)
    assert sum(contender.alpha for contender in run.path.contenders) == pytest.approx(0.05)


def test_a_drawn_demo_is_tested_with_another_of_its_label_in_its_place():
    world = few()
    demos = tuple(replace(query, id=f"d{n}") for n, query in enumerate(world.task.queries[:12], 1))
    run = Run(with_task(world, demos=demos, drawn=Drawn(demos=("some",))))
    own = run.evidence.outcomes(0, ["q0"])["q0"]
    assert [row.answer for row in shown_in(world, own)] == [demo.answer for demo in demos]
    assert demos[0].question not in [row.question for row in shown_in(world, own)]


def test_the_sets_of_the_menu_do_not_follow_the_labels_that_they_are_tested_on():
    world = few(demos=4)
    mostly = [
        [replace(q, answer=label) if number(q) > 30 else q for q in world.task.queries] for label in worlds.LABELS
    ]
    sets = {
        tuple(each for each in menu.whole_menu(with_task(world, queries=tuple(rows)).problem()) if not each.nearest)
        for rows in mostly
    }
    assert len(sets) == 1


def test_a_gain_that_is_not_proved_is_recommended_with_its_chance_and_the_rows_to_prove_it():
    def is_right(query, demos):  # retrieval gains 16 rows and loses 5
        return 5 <= rank(query) < 81 if retrieves(demos) else rank(query) < 65 and bool(demos)

    search = result_of(Run(scored_by(few(), is_right)))
    pick = search.recommended
    assert (pick.pick, pick.candidate.selector) == ("best", "bm25")
    assert pick.verdict != "better"
    assert 0.8 < pick.chance < 0.995
    assert 0.65 < pick.accuracy < 0.76  # it got 76%, and was picked for that
    assert 100 < pick.queries_to_decide < 1000
    assert "more labelled rows would prove it" in decision_text(search)


def test_only_a_proved_pick_is_confirmed():
    def is_right(query, demos):  # retrieval gains 20 rows and loses 11
        return 11 <= rank(query) < 85 if retrieves(demos) else rank(query) < 65 and len(demos) == 12

    search = result_of(Run(scored_by(few(), is_right)))
    assert (search.recommended.verdict, search.recommendation(confirmed=True)) == ("undecided", None)


@pytest.mark.parametrize("queries", [100, 600])
def test_a_lead_of_six_points_is_no_tie(queries):
    def is_right(query, demos):
        share = 90 if len(demos) == 8 else 84 if len(demos) < 8 else 85
        return rank(query) < (share if retrieves(demos) or len(demos) == 12 else 60)

    run = Run(scored_by(few(queries=queries), is_right))
    assert run.best.candidate.k == 8


@pytest.mark.parametrize("queries", [200, 600])
def test_a_shorter_prompt_that_makes_the_model_think_longer_is_not_recommended(queries):
    def thinking(outcome):
        tokens = 2000 if len(outcome.trial.demos) < 12 else 20
        return outcome._replace(reply=outcome.reply._replace(completion_tokens=tokens, reasoning_tokens=tokens - 2))

    search = result_of(Run(changed(few(disagreement=0, queries=queries), thinking), prices=Prices(2, 2, 10)))
    assert search.shortest.verdict == "enough"
    assert search.recommended is None
    assert "costs no less, counting the replies and their thinking" in decision_text(search)


def with_copies(world, write, copies):
    originals = world.task.queries[: len(world.task.queries) // copies]
    rows = (write(replace(row, id=f"q{n}"), n) for n, row in enumerate(originals * copies))
    return with_task(world, queries=tuple(rows)), len(originals)


@pytest.mark.parametrize(
    "write",
    [
        lambda row, n: replace(row, question=f"Order {7_000_000 + 131 * n}: {row.question}"),
        lambda row, n: replace(row, question=f"{'Hi, ' * (n % 2)}{row.question} Thanks, {worlds.FILLER[n]}"),
        lambda row, n: replace(row, question=" ".join(worlds.FILLER[9 * n : 9 * n + 9]), group=row.question),
    ],
    ids=["order numbers", "signatures", "a named group"],
)
def test_a_model_that_only_copies_from_a_rows_group_gains_nothing_and_the_group_counts_once(write):
    world, texts = with_copies(few(queries=120), write, copies=6)

    def is_right(query, demos):
        of_its_group = [demo for demo in demos if demo.id[0] == "q" and number(demo) % texts == number(query) % texts]
        return bool(of_its_group) or number(query) % texts < 12

    search = result_of(Run(scored_by(world, is_right)))
    assert {outcome.right for outcome in search.outcomes if int(outcome.trial.query[1:]) % texts >= 12} == {False}
    assert search.best.accuracy == pytest.approx(12 / 20, abs=0.015)
    assert search.best.change.low < -3 / 20  # the rule of three, for 20 pieces of evidence
    assert "your 120 rows weigh as 20" in decision_text(search)


def with_fraud(world, rows=10):
    def labelled(row, is_fraud):
        return replace(row, answer="fraud" if is_fraud else "fine")

    queries = tuple(labelled(query, number(query) < rows) for query in world.task.queries)
    demos = tuple(labelled(demo, n == 11) for n, demo in enumerate(world.task.demos))
    return with_task(world, queries=queries, demos=demos, labels=("fine", "fraud"))


def finding_fraud(world, is_found, false_alarms):
    """Both get the query's number and its demos."""

    def scored(outcome):
        n, demos = int(outcome.trial.query[1:]), shown_in(world, outcome)
        gold = world.task.queries[n].answer
        answer = "fraud" if (is_found if gold == "fraud" else false_alarms)(n, demos) else "fine"
        return outcome._replace(score=Score(float(answer == gold), answer, "right" if answer == gold else "wrong"))

    return changed(world, scored)


def only_today_finds_fraud():
    """Today's prompt finds 9 of 10 with 10 false alarms. The others find 2 with none, which is more accurate."""

    def is_todays(demos):
        return len(demos) == 12

    world = with_fraud(few(queries=200))
    return finding_fraud(
        world, lambda n, demos: n < (9 if is_todays(demos) else 2), lambda n, d: is_todays(d) and n < 20
    )


def test_a_prompt_that_finds_a_rare_label_works_and_one_that_loses_it_is_not_recommended():
    search = result_of(Run(only_today_finds_fraud()))
    assert search.today_accuracy.value < search.facts.commonest_share
    assert (search.nothing_works, search.recommended, search.recommendation(confirmed=True)) == (False, None, None)
    headers, rows = decision_table(search)
    assert [row[headers.index("recall of fraud")] for row in rows[:3]] == ["9 of 10", "2 of 10", "2 of 10"]
    assert headline(search).endswith("misses rows of fraud that yours finds.")


@pytest.mark.parametrize(
    ("metric", "today"),
    [("f1:fraud", 18 / (18 + 1 + 10)), ("macro-f1", (18 / (18 + 1 + 10) + 360 / (360 + 10 + 1)) / 2)],
)
def test_an_f1_score_decides_in_place_of_accuracy(metric, today):
    search = result_of(Run(only_today_finds_fraud(), metric=metric))
    assert search.today_shown_accuracy.value == pytest.approx(today)
    assert search.best.change.value < -0.05
    assert not search.best.confirmed


def test_a_better_f1_score_is_proved_where_accuracy_hardly_moves():
    world = with_fraud(few(queries=300), rows=30)
    finding_fraud(world, lambda n, demos: n < (29 if retrieves(demos) else 6), lambda n, d: retrieves(d) and n < 50)
    by_accuracy, by_f1 = (result_of(Run(world, metric=metric)).best for metric in ("", "f1:fraud"))
    assert (by_accuracy.verdict == "better", by_f1.verdict) == (False, "better")
    assert by_f1.change.low < 58 / (58 + 1 + 20) - 12 / (12 + 24) < by_f1.change.high


@pytest.mark.parametrize("labelled", [100, 500])
def test_one_more_row_keeps_the_picks_and_the_labels_that_were_asked_for(labelled):
    def run_with(rows, path=None):
        world = worlds.AnyTwo(0, queries=labelled + 301)
        unlabelled = tuple(replace(row, answer="") for row in world.task.queries[-300:])
        return Run(with_task(world, queries=world.task.queries[:rows], unlabelled=unlabelled), stored=path)

    before = run_with(labelled)
    after = run_with(labelled + 1, before.path)
    for earlier, later in zip(before.decisions, after.decisions, strict=True):
        assert earlier.candidate == later.candidate
        assert len(set(later.awaited).difference(earlier.awaited)) <= 2  # of the rows that the new one is near to
    assert 0 < after.path.calls - before.path.calls <= 3


def test_added_rows_join_the_race_and_no_fixed_set_is_asked_again():
    world = few(worlds.AnyTwo, queries=150)
    queries = world.task.queries
    before = Run(with_task(world, queries=queries[:100]))
    asked, after = set(world.recorded), Run(with_task(world, queries=queries), stored=before.path)
    leaders = [each.candidate for each in before.path.contenders if each.asked == 100]
    leaders = [index for index in leaders if not before.path.candidates[index].nearest]
    again = {
        trial for index in (0, *leaders) for trial in after.evidence.outcomes(index, before.path.confirming).values()
    }
    assert {outcome.trial for outcome in again} <= asked
    assert max(decision.change.n for decision in after.decisions) == 150


def test_another_margin_reads_the_same_bounds_and_says_so():
    world = few(worlds.AnyTwo)
    first = Run(world)
    second = Run(world, stored=first.path, margin=0.15)
    assert [each.looks for each in second.path.contenders] == [each.looks for each in first.path.contenders]
    assert "first read with a margin of 5." in decision_text(result_of(second))


def test_where_all_prompts_are_equal_the_shown_accuracy_is_not_the_winners():
    runs = [Run(few(seed=seed, disagreement=0.3, queries=60)) for seed in range(12)]
    luck = fmean(max(each.gain for each in result_of(run).tried) for run in runs)
    raw = fmean(fmean(pair.pick.right - pair.today.right for pair in run.best.pairs) for run in runs)
    assert fmean(run.best.change.value for run in runs) <= luck < raw


@pytest.mark.parametrize("cap", [400, 600])
def test_a_cap_goes_mostly_to_the_leader(cap):
    world = few(worlds.SimilarHelps, queries=200)
    run = Run(world, max_calls=cap)
    assert len(world.recorded) <= cap
    assert run.best.change.n > cap / 9  # which an even share would give


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:19], "19 distinct labelled rows, which is too few"),
        (lambda rows: [replace(row, answer="login") for row in rows], "Every row of simulated has the answer 'login'"),
        (lambda rows: [replace(row, group="one") for row in rows], "The 100 rows of simulated are one group"),
    ],
)
def test_rows_that_cannot_carry_a_search_are_refused(change, message):
    world = few()
    with pytest.raises(BenchError, match=message):
        forecast(with_task(world, queries=tuple(change(world.task.queries))).problem())


def test_a_label_with_a_single_row_gets_a_sentence_and_no_f1_score():
    world = few()
    with_task(world, queries=(Row("q0", "the only one", "odd"), *world.task.queries[1:]))
    assert "only one row of 'odd'" in forecast(world.problem()).notes[0]
    for metric in ("macro-f1", "f1:odd"):
        with pytest.raises(BenchError, match="Add rows, or leave the metric out"):
            forecast(world.problem(metric=metric))


def test_the_menu_for_twelve_demos():
    recipes = menu.whole_menu(few().problem())
    assert [(len(each.rows), each.nearest) for each in recipes] == [
        *[(0, 0), (6, 0), (9, 0)],
        *[(0, 4), (0, 8), (0, 2), (12, 4), (32, 4)],
    ]
    assert Candidate("bm25", 16, few().problem().today.rows) in recipes


def test_a_loss_that_all_other_prompts_share_is_not_taken_for_noise():
    search = result_of(Run(scored_by(few(), lambda query, demos: rank(query) < (85 if len(demos) == 12 else 73))))
    assert search.recommended is None
    assert search.shortest.change.value < -0.07


def test_a_gain_from_leaving_out_one_harmful_demo_is_believed():
    def is_right(query, demos):
        return rank(query) < (60 if "d1" in [demo.id for demo in demos] else 80)

    best = result_of(Run(scored_by(few(), is_right))).recommended
    assert (best.change.value, best.chance) == (pytest.approx(0.2, abs=0.061), pytest.approx(1, abs=0.02))


@pytest.mark.parametrize(("added", "gains_there", "verdict"), [(1, True, "better"), (290, False, "undecided")])
def test_a_proof_stands_after_rows_are_added_only_if_they_bear_it_out(added, gains_there, verdict):
    def is_right(query, demos):
        if number(query) < 100 or gains_there:
            return rank(query) < (60 if len(demos) == 12 else 72)
        return rank(query) < (85 if len(demos) == 12 else 75)

    world = scored_by(few(queries=390), is_right)
    queries = world.task.queries
    before = Run(with_task(world, queries=queries[:100]))
    after = Run(with_task(world, queries=queries[: 100 + added]), stored=before.path)
    assert before.best.verdict == "better"
    assert (after.best.verdict, after.best.change.n) == (verdict, 100 + added)


def test_prompts_that_never_differ_show_the_same_accuracy():
    search = result_of(Run(scored_by(few(queries=30), lambda query, demos: True)))
    assert [(each.accuracy, each.change.value) for each in search.decisions] == [(1, 0)] * 2
