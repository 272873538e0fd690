"""benchmarks/test_search.py fails a search that is unsound."""

from runpy import run_path

import pytest

from icl_bench.search import confirm
from icl_bench.search.pool import Pool
from tests.simulated import search_worlds as worlds
from tests.simulated.search_worlds import Run, result_of
from tests.simulated.study import PROJECT


def benchmark(run):
    task = run.problem.task
    run_path(PROJECT / "benchmarks/test_search.py")["test_search"](result_of(run), task, task.rows)


@pytest.mark.parametrize("kind", [worlds.AnyTwo, worlds.Mislabelled, worlds.SimilarHelps])
def test_a_sound_search_passes(kind):
    benchmark(Run(kind(0, queries=300), max_calls=900))


def test_a_request_that_shows_its_own_row_fails(monkeypatch):
    monkeypatch.setattr(Pool, "left_out", lambda pool, query: set())

    with pytest.raises(AssertionError) as failure:
        benchmark(Run(worlds.AnyTwo(0, queries=60)))

    assert "asked.question" in str(failure.traceback[-1].statement)


class FewerDemosFail(worlds.World):
    def chance(self, demos, topic):
        return 0.75 if len(demos) >= len(self.today) else 0.3


@pytest.mark.parametrize(
    ("kind", "verdict"), [(FewerDemosFail, "better"), (FewerDemosFail, "enough"), (worlds.Mislabelled, "worse")]
)
def test_a_verdict_that_contradicts_the_scores_fails(monkeypatch, kind, verdict):
    run = Run(kind(0, queries=300), max_calls=900)
    benchmark(run)
    monkeypatch.setattr(confirm, "verdict_of", lambda change, margin: verdict)

    with pytest.raises(AssertionError) as failure:
        benchmark(run)

    assert f'verdict != "{verdict}"' in str(failure.traceback[-1].statement)
