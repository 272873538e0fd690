"""Studies and searches of simulated models, for the explorer to show."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from icl_bench.core import Reply, Row
from icl_bench.engine.cell import Cell
from icl_bench.engine.spec import CellSpec
from icl_bench.store.outcomes import Arm, write_rows
from icl_bench.store.runs import Entry, Run, Settings
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.cell import StudyCell
from icl_bench.study.result import StudyResult
from icl_bench.tasks.datasets import new_demo
from tests.simulated import routing
from tests.simulated.tables import built_in_arms
from tests.simulated.tasks import make_task

ARMS = [Arm("random_k", 0), Arm("matrix"), Arm("all_demos"), Arm("add_positive", 2)]
MARKUP = "</script><!--<script>window.hacked = 1</script><img src=pixel.png onerror='window.hacked = 1'> &amp; \u2028"


def staircase(query, demos):
    """Query n has its first n % 5 demos positive. It is right with several demos, and wrong with none."""
    right = len(demos) > 1 or (demos and demos[0] <= query % 5)
    return Reply(f"With {list(demos)}. The answer is {query if right else -1}.", "stop")


def faulty(query, demos):
    if query == 4 and len(demos) == 2:  # only add_positive asks this
        return Reply("Two demos, so", "length")
    faults = {
        (1, (1,)): Reply("The answer is 1.\n\nQ: Which", "length"),
        (2, (3,)): Reply("No idea at all.", "stop"),
        (2, (4,)): Reply("Let me", "length"),
        (3, ()): Reply("", "stop"),
    }
    return faults.get((query, demos), staircase(query, demos))


def make(
    model=staircase, queries=5, demos=4, *, name="task", strategy="cot", settings=None, arms=ARMS, ids="q{}", **task
):
    """A cell whose replies are put straight into its cassette."""
    numbers = {ids.format(n): n for n in range(1, queries + 1)}
    asked = tuple(Row(query, f"Which number has query #{n}?", str(n)) for query, n in numbers.items())
    shown = tuple(new_demo(f"Which number has demo @{n}?", str(n), f"It says {n}.") for n in range(1, demos + 1))
    source = SimpleNamespace(demo_count=demos, request={}, task=make_task(name, "number", asked, shown, **task))
    run = Run(Path("nowhere"), settings or Settings("small", "small"))
    meant = tuple(built_in_arms([arm.experiment for arm in ARMS], demos))
    cell = Cell(CellSpec(run, source, Entry(name, strategy), "", arms=meant))

    def answer(trials):
        for trial in trials:
            cell.cassette.replies[cell.request(trial).digest()] = model(numbers[trial.query], trial.demos)
        return True

    study = StudyCell(cell, BUILT_IN_EXPERIMENTS)
    return StudyResult(cell.info, {one.arm: write_rows(one.arm, one.result) for one in study.play(arms, answer)}), cell


def record(study, server, *flags):
    """In a thread, since Playwright's event loop is running in this one."""
    with ThreadPoolExecutor() as threads:
        threads.submit(study.record_here, server, *flags).result()


def topic_helps_but_not_topic_0(demos, query):
    """Today's six demos get topics 0 to 5 right. Only they get topic 0 right, which any shorter prompt thus loses."""
    if query % routing.TOPICS == 0:
        return sorted(demos) == list(range(3000, 3006))
    return routing.has_a_demo_of_its_topic(demos, query)
