"""Every metric of a whole run, against values worked out here from a planted rule."""

import hashlib
from collections import Counter
from itertools import combinations
from statistics import fmean

import pytest
from scipy.stats import binomtest

from icl_bench.study.analysis.table import Tally
from tests.simulated.models import Asked, following, mixed, read, write_planted_task
from tests.simulated.server import completion
from tests.simulated.tables import stored_summary

QUERIES = range(1, 25)
# N -> easy from, hard up to, the longest positive and negative curves, the sweep
SHAPES = {4: (3, 1, 3, 3, [0, 1, 2, 4]), 7: (6, 1, 6, 6, [0, 1, 2, 4, 7]), 8: (6, 1, 6, 6, [0, 1, 2, 4, 8])}


def rule(asked):
    return mixed(asked._replace(query=asked.query + 5 * asked.retest + asked.draw))


def ranking(query, n):
    """As docs/study.md defines it."""
    return sorted(range(1, n + 1), key=lambda d: hashlib.sha256(f"0\x1fplanted\x1fq{query}\x1f{d}".encode()).digest())


def expected_scores(n):
    """(metric, k) -> one score for each query that counts."""
    easy_from, hard_up_to, most_positive, most_negative, sweep = SHAPES[n]

    def right(query, demos, retest=False, draw=0):
        return rule(Asked(query, tuple(sorted(demos)), retest, draw))

    positive = {q: [d for d in ranking(q, n) if right(q, [d])] for q in QUERIES}
    negative = {q: [d for d in ranking(q, n) if d not in positive[q]] for q in QUERIES}
    easy = [q for q in QUERIES if len(positive[q]) >= easy_from]
    hard = [q for q in QUERIES if len(positive[q]) <= hard_up_to]
    assert 0 < len(easy) + len(hard) < len(QUERIES)
    scores = {
        ("all_demos", ""): [right(q, range(1, n + 1)) for q in QUERIES],
        ("one_random", ""): [right(q, ranking(q, n)[:1]) for q in QUERIES],
        ("one_expected", ""): [len(positive[q]) / n for q in QUERIES],
        ("one_positive", ""): [bool(positive[q]) for q in QUERIES],
        ("easy_share", ""): [q in easy for q in QUERIES],
        ("hard_share", ""): [q in hard for q in QUERIES],
        ("retest_one_expected", ""): [fmean(right(q, [d], True) for d in ranking(q, n)) for q in QUERIES],
        ("retest_single_positive", ""): [fmean(right(q, [d], True) for d in positive[q]) for q in easy],
        ("retest_single_negative", ""): [fmean(right(q, [d], True) for d in negative[q]) for q in hard],
        # Wrong answers all agree, and a tie goes to the first demo of the ranking.
        ("majority_vote", ""): [
            2 * len(positive[q]) > n or (2 * len(positive[q]) == n and right(q, ranking(q, n)[:1])) for q in QUERIES
        ],
    }
    for k in range(n + 1):
        group = [q for q in QUERIES if len(positive[q]) == k]
        scores["positive_share", str(k)] = [q in group for q in QUERIES]
        scores["all_demos_by_count", str(k)] = [right(q, range(1, n + 1)) for q in group]
        scores["one_random_by_count", str(k)] = [right(q, ranking(q, n)[:1]) for q in group]
    for prefix, retest in (("", False), ("retest_", True)):
        for k in range(1, most_positive + 1):
            scores[f"{prefix}add_positive", str(k)] = [right(q, positive[q][:k], retest) for q in easy]
        for k in range(1, most_negative + 1):
            scores[f"{prefix}add_negative", str(k)] = [right(q, negative[q][:k], retest) for q in hard]
    for k in sweep:
        scores["random_k", str(k)] = [right(q, ranking(q, n)[:k]) for q in QUERIES]
    draws = {q: [right(q, ranking(q, n)[:1], draw=draw) for draw in range(1, n + 1)] for q in QUERIES}
    for k in range(1, n + 1):
        scores["pass_at", str(k)] = [fmean(map(any, combinations(draws[q], k))) for q in QUERIES]
    return scores


@pytest.mark.parametrize("n", SHAPES)
def test_every_metric_equals_its_planted_value(study, serve_directly, n):
    server = serve_directly(following(rule))
    study.record_here(server, *write_planted_task(study.folder, len(QUERIES), n), "--icl-controls")

    rows = {(row["metric"], row["k"]): row for row in study.rows("summary.csv")}
    expected = expected_scores(n)
    assert study.report("summary.csv").startswith("model,dataset,strategy,metric,k,value,low,high,n\n")
    assert {metric for metric, _ in rows.keys() - expected.keys()} == {"best_fixed", "bm25", "neighbours", "chosen_k"}
    for key, scores in expected.items():
        row = rows[key]
        assert int(row["n"]) == len(scores), key
        if not scores:
            assert (row["value"], row["low"], row["high"]) == ("", "", ""), key
            continue
        value, low, high = (float(row[column]) for column in ("value", "low", "high"))
        assert value == pytest.approx(fmean(scores), abs=1e-6), key
        assert 0 <= low <= value <= high <= 1, key
        if all(isinstance(score, bool) for score in scores):
            wilson = binomtest(sum(scores), len(scores)).proportion_ci(method="wilson")
            assert (low, high) == pytest.approx(tuple(wilson), abs=1e-6), key
    assert max(Counter((call.text, call.headers["x-icl-draw"]) for call in server.calls).values()) == 1


def test_replies_without_an_answer_score_as_not_right_and_are_counted_apart(study, serve):
    def model(call):
        query = read(call).query
        return {1: "I would rather not say.", 2: completion(call, "First, 2 and", "length")}.get(query, str(query))

    study.record_here(serve(model), *write_planted_task(study.folder, 8, 2))

    assert next(row["value"] for row in study.rows("summary.csv") if row["metric"] == "all_demos") == "0.750000"
    # Each query has four distinct trials: no demos, each demo, and both.
    assert stored_summary(study).table.total == Tally(replies=32, unreadable=4, truncated=4, filtered=0)
    assert "| 8 of 8 | 2 | 32 | 4 | 4 | 0 |" in " ".join(study.report("accuracy.md").split())
    for page in ("easy_hard.md", "claims.md", "demos.md", "recommendation.md", "../README.md"):
        assert "accuracy.md#what-was-run)" in study.report(page)
