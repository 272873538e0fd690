"""A study's outcome table straight from a simulated world, for statistics over many runs. Nothing is sent."""

from functools import cache

from icl_bench.core import Outcome, Reply, Row, Score
from icl_bench.experiments.catalog import BUILT_IN_EXPERIMENTS, built_in_arms
from icl_bench.experiments.sample import Sample
from icl_bench.store.outcomes import columns_for, write_rows
from icl_bench.store.results import CellInfo, CellResult
from icl_bench.store.runs import Settings
from icl_bench.tasks.datasets import new_demo
from tests.simulated.tasks import make_task

FOR_ADVICE = ("matrix", "all_demos", "random_k", "chosen_k")


@cache
def _sample(queries, demos):
    shown = tuple(new_demo(question=f"demo {n}", answer="1") for n in range(demos))
    asked = tuple(Row(id=str(n), question=f"query {n}", answer="1") for n in range(queries))
    return Sample(make_task(name="planted", kind="number", queries=asked, demos=shown), seed=0)


def result_in(result_of, queries, demos, experiments=FOR_ADVICE):
    """`result_of(query number, demos)` is a bool or a status. It is called once for each prompt."""
    sample, arms = _sample(queries, demos), built_in_arms(experiments, demos)
    sample.shared.clear()

    @cache
    def outcome(trial):
        result = result_of(int(trial.query), trial.demos)
        status = result if isinstance(result, str) else "right" if result else "wrong"
        reply = Reply("", "stop", prompt_tokens=10 + 10 * len(trial.demos), completion_tokens=1)
        return Outcome(trial, reply, Score(float(status == "right"), None, status))

    def play(arm):
        rounds = BUILT_IN_EXPERIMENTS[arm.experiment].start(sample, arm.k)
        try:
            trials = next(rounds)
            while True:
                trials = rounds.send(list(map(outcome, trials)))
        except StopIteration as end:
            return write_rows(arm, end.value, columns_for("exact"))

    info = CellInfo(
        settings=Settings("simulated", "simulated"),
        dataset="planted",
        strategy="standard",
        kind="number",
        demos=demos,
        queries=queries,
        all_queries=queries,
        task_digest="",
        groups=("study", "advice"),
        arms=tuple(arms),
        notes=(),
        margin=5,
        prices=None,
    )
    return CellResult(info, {arm: play(arm) for arm in arms})
