"""A study's outcome table straight from a simulated world, for statistics over many runs. Nothing is sent."""

from functools import cache

from icl_bench.core import Outcome, Reply, Row, Score
from icl_bench.store.outcomes import write_rows
from icl_bench.store.results import CellInfo
from icl_bench.store.runs import Settings
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.experiment import Sample
from icl_bench.study.result import StudyResult
from icl_bench.tasks.datasets import new_demo
from tests.simulated.tasks import make_task

FOR_ADVICE = ("matrix", "all_demos", "random_k", "chosen_k")


def built_in_arms(names, demos):
    return [arm for name in names for arm in BUILT_IN_EXPERIMENTS[name].arms(demos)]


def cell_info(queries, demos, arms, dataset="planted", strategy="standard"):
    return CellInfo(
        settings=Settings("simulated", "simulated"),
        dataset=dataset,
        strategy=strategy,
        kind="number",
        demos=demos,
        queries=queries,
        all_queries=queries,
        task_digest="",
        arms=tuple(arms),
        notes=(),
        margin=5,
        prices=None,
        grading="exact",
        pass_score=0.5,
    )


@cache
def _sample(queries, demos):
    shown = tuple(new_demo(question=f"demo {n}", answer="1") for n in range(demos))
    asked = tuple(Row(id=str(n), question=f"query {n}", answer="1") for n in range(queries))
    return Sample(make_task(name="planted", kind="number", queries=asked, demos=shown), seed=0)


def played(sample, arm, outcome_of):
    """What a built-in experiment returns, where `outcome_of(trial)` answers it."""
    ask = BUILT_IN_EXPERIMENTS[arm.experiment].ask
    rounds, outcomes = ask(sample) if arm.k is None else ask(sample, arm.k), None
    try:
        while True:
            outcomes = list(map(outcome_of, rounds.send(outcomes)))
    except StopIteration as end:
        return end.value


def result_in(result_of, queries, demos, experiments=FOR_ADVICE):
    """`result_of(query number, demos)` is a bool or a status. It is called once for each prompt."""
    sample, arms = _sample(queries, demos), built_in_arms(experiments, demos)
    sample.matrix = None

    @cache
    def outcome(trial):
        result = result_of(int(trial.query), trial.demos)
        status = result if isinstance(result, str) else "right" if result else "wrong"
        reply = Reply("", "stop", prompt_tokens=10 + 10 * len(trial.demos), completion_tokens=1)
        return Outcome(trial, reply, Score(float(status == "right"), None, status))

    return StudyResult(
        cell_info(queries, demos, arms), {arm: write_rows(arm, played(sample, arm, outcome)) for arm in arms}
    )


def stored_summary(study, dataset="planted", strategy="standard"):
    """One cell, as a study folder's reports hold it."""
    return Summary(StudyResult.read(study.folder / f"reports/simulated/outcomes/{dataset}/{strategy}.json"))
