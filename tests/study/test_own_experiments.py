"""An experiment that a user adds in one file of their study folder. The example is the manual's own."""

import re
import shutil
import signal
from collections import Counter

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError
from icl_bench.store.outcomes import Arm
from tests.simulated.models import following, read, write_planted_task
from tests.simulated.study import MODEL, PROJECT, parse_flags

EXAMPLE = re.search(r"```python\n(.*?)```", (PROJECT / "docs/study.md").read_text(), re.DOTALL)[1]

# Query n needs n demos if they come in falling order, as the example shows them, and is never right otherwise.
needy = following(lambda asked: len(asked.demos) >= asked.query and list(asked.demos) == sorted(asked.demos)[::-1])


@pytest.fixture
def study(study):
    study.task = write_planted_task(study.folder, 6, 4)
    (study.folder / "benchmarks/test_escalate.py").write_text(EXAMPLE)
    return study


def opened(study, **flags):
    folder = StudyFolder.open(study.folder, model=[MODEL], **parse_flags(study.task), **flags)
    return folder, *folder.studies


def test_it_is_planned_recorded_resumed_replayed_listed_and_kept(study, serve):
    folder, spec = opened(study, plan=True)
    planned = folder.plan({spec: [Arm("escalate")]})[spec]
    assert (planned.least.calls, planned.most.calls) == (6, 18)

    def kill_in_round_three(call):
        if read(call).demos == (4, 3, 2, 1) and process.poll() is None:
            process.send_signal(signal.SIGKILL)
            process.wait(300)
        return needy(call)

    server = serve(kill_in_round_three)
    process = study.start(*study.record_command(server, *study.task, "--icl-concurrency", 1))
    study.finish(process, ok=False)
    assert process.returncode == -signal.SIGKILL
    study.record_here(server, *study.task)

    assert sorted(Counter(map(read, server.calls)).values())[-2:] == [1, 2]  # only the call in flight was asked twice
    assert sum(read(call).demos == (4, 3) for call in server.calls) == 5  # all but query 1 reach round two
    (row,) = (row for row in study.rows("summary.csv") if row["metric"] == "escalate")
    assert (row["value"], row["n"]) == ("0.666667", "6")  # queries 1 to 4

    files = study.files()
    shutil.rmtree(study.folder / "reports")
    assert "pruned 0 replies" in study.cli("cassettes", "--prune")
    study.pytest("-n", 1)
    assert study.files() == files

    (study.folder / "benchmarks/test_escalate.py").unlink()
    assert "left whole. It holds the experiment escalate" in study.cli("cassettes", "--prune")


def test_one_that_is_added_later_is_the_only_thing_that_is_asked(study, serve):
    file, server = study.folder / "benchmarks/test_escalate.py", serve(needy)
    file.unlink()
    study.record_here(server, *study.task)
    before = len(server.calls)
    file.write_text(EXAMPLE)

    with pytest.raises(BenchError, match="replies of escalate are not recorded"):
        study.replay_here()
    study.record_here(server, *study.task)

    assert len(server.calls) - before == 5 + 4  # the matrix holds its first round


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(1, 1, 1)", "(1, 1)", "has a round 3"),
        ("(1, 1, 1)", "(1, 0.5, 1)", "needs 5 calls in round 2, but its calls_per_query allows 3"),
        ("Trial(query,", "Trial('nowhere',", "from sample.queries and sample.demos"),
        ("return list(", "return set(", "must return a list"),
        ('"escalate", escalate', '"matrix", escalate', "the name 'matrix' is taken"),
        ('"escalate", escalate', '"a,b", escalate', "cannot be called 'a,b'"),
        ("import pytest", "import nothing_at_all", "cannot be run: ModuleNotFoundError"),
    ],
)
def test_a_mistake_in_it_gets_a_message(study, serve, old, new, message):
    (study.folder / "benchmarks/test_escalate.py").write_text(EXAMPLE.replace(old, new))

    def run_it_alone():
        folder, spec = opened(study, record=True, base_url=serve(needy).url)
        folder.record({spec: [Arm("escalate")]})
        folder.study(spec).run("escalate")

    with pytest.raises(BenchError, match=re.escape(message)):
        run_it_alone()


def test_a_benchmark_that_names_an_unknown_experiment_fails(study):
    test = "import pytest\n\n@pytest.mark.experiment('escalat')\ndef test_it(cell):\n    pass\n"
    (study.folder / "benchmarks/test_misspelt.py").write_text(test)

    assert "Unknown experiment 'escalat'. Choose from: matrix" in study.pytest(ok=False)
