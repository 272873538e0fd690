"""Whatever is done to a study, in whatever order: no figure on disk is stale, and no needed reply is lost."""

import csv
import json
import shutil
from contextlib import suppress
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from icl_bench.api import conclusion, reports
from icl_bench.api.folder import StudyFolder
from icl_bench.api.stored import stored_paths
from icl_bench.core import BenchError
from icl_bench.llm.faults import CapReachedError
from icl_bench.study.result import StudyResult
from tests.simulated.models import Asked, following, mixed, write_planted_task
from tests.simulated.study import MODEL, Study

# The same queries in two folders, so that their tasks compete for a name.
folders = st.sampled_from(["a", "a", "a", "b"])
limits = st.sampled_from([None, None, 2, 4])
experiments = st.sampled_from([None, None, {"all_demos"}, {"matrix", "random_k"}, {"add_negative", "chosen_k"}])
numbers = st.integers(1, 5)


class AnyOrder(RuleBasedStateMachine):
    def __init__(self, folder, server):
        super().__init__()
        self.study, self.server = Study(folder), server
        self.conftest = (folder / "conftest.py").read_text()
        self.rejected = None  # the number whose queries the grader fails
        self.gold = {"a": {n: n for n in range(1, 6)}, "b": {n: n for n in range(2, 5)}}
        self.wording = dict.fromkeys(range(1, 9), "Which number has")
        self.names = {}  # each task's folder
        self.finished = set()  # the recordings that were completed since the last change
        for name in self.gold:
            (folder / name).mkdir()
            write_planted_task(folder / name, 0, 3)
        self.write_tasks()

    def write_tasks(self):
        self.finished.clear()
        for name, gold in self.gold.items():
            rows = [(f"q{n}", f"{self.wording[n]} query #{n}?", answer) for n, answer in gold.items()]
            with (self.study.folder / name / "planted.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("id", "question", "answer"), *rows])

    def open(self, folder=None, **flags):
        if folder:
            flags |= {"queries": f"{folder}/planted.csv", "demos": f"{folder}/demos.csv"}
        return StudyFolder.open(self.study.folder, **{name: value for name, value in flags.items() if value})

    def run(self, study, experiments):
        """As pytest does: an arm that lacks replies fails alone, and the others are reported."""
        results = []
        for spec in study.studies:
            replay, passed = study.study(spec), []
            for arm in arms_of(spec, experiments):
                with suppress(BenchError):
                    replay.run(*arm)
                    passed.append(arm)
            results += [replay.result(passed)] if passed else []
        assert conclusion.conclude(study, results).fault is None
        self.check_figures()
        for result in results:
            self.check_is_reported(result)

    def record_into(self, cassettes, folder, experiments, **flags):
        study = self.open(folder, record=True, model=[MODEL], base_url=self.server.url, cassettes=cassettes, **flags)
        (spec,) = study.studies
        study.record({spec: arms_of(spec, experiments)})
        return study

    @initialize(limit=limits)
    def begin(self, limit):
        self.record("a", None, limit)

    @rule(folder=folders, experiments=experiments, limit=limits)
    def record(self, folder, experiments, limit):
        calls = len(self.server.calls)
        study = self.record_into(None, folder, experiments, limit=limit)
        assert (folder, limit) not in self.finished or len(self.server.calls) == calls, "paid twice"
        self.finished |= set() if experiments else {(folder, limit)}
        assert self.names.setdefault(study.studies[0].entry.dataset, folder) == folder
        self.run(study, experiments)

    @rule(calls=st.sampled_from([2, 12, 22]), controls=st.booleans())
    def record_up_to_a_cap(self, calls, controls):
        try:
            self.record_into(None, "a", None, max_calls=calls, controls=controls)
        except CapReachedError:
            conclusion.conclude_at_cap(self.open("a", record=True, model=[MODEL]))
            self.check_figures()

    @rule(experiments=experiments, limit=limits)
    def record_apart_and_merge(self, experiments, limit):
        self.record_into("apart", "a", experiments, limit=limit)
        before = self.replies()
        self.study.cli("cassettes", "--merge", "apart")
        assert self.replies().items() >= before.items()

    @rule(query=numbers)
    def change_a_gold_answer(self, query):
        if query in self.gold["a"]:
            self.gold["a"][query] = -1 if self.gold["a"][query] == query else query
            self.write_tasks()

    @rule(query=numbers)
    def reword_a_question(self, query):
        self.wording[query] += " now"
        self.write_tasks()

    @rule(query=st.integers(4, 7))
    def add_or_drop_a_query(self, query):
        if not self.gold["a"].pop(query, None):
            self.gold["a"][query] = query
        self.write_tasks()

    @rule(rejected=st.none() | numbers)
    def change_the_grader(self, rejected):
        self.rejected = rejected
        self.finished.clear()
        hook = f"def pytest_icl_grade(answer):\n    return False if answer == '{rejected}' else None\n"
        (self.study.folder / "conftest.py").write_text(self.conftest + (hook if rejected else ""))

    @rule(experiments=experiments, limit=limits)
    def replay(self, experiments, limit):
        self.run(self.open(limit=limit), experiments)

    @rule()
    def report(self):
        self.study.cli("report")
        self.check_figures()

    @rule()
    def prune(self):
        before = self.replayable()
        self.study.cli("cassettes", "--prune")
        assert self.replayable() == before

    def teardown(self):
        self.report()
        self.prune()
        shutil.rmtree(self.study.folder)

    def replies(self):
        files = self.study.folder.glob("cassettes/*/*/*.jsonl")
        return {(file, json.loads(line)["digest"]): line for file in files for line in file.read_text().splitlines()}

    def replayable(self):
        """Every reply that some experiment can use, under any of the limits."""
        usable = set()
        for folder in self.names.values():
            for limit in (None, 2, 4):
                study = self.open(folder, plan=True, model=[MODEL], limit=limit, controls=True)
                (spec,) = study.studies
                if any((line.key, line.limit) == (spec.entry.key, limit) for line in spec.run.begun):
                    usable.add((folder, limit, study.plan({spec: spec.arms})[spec].recorded))
        return usable

    def stored(self):
        return {
            result.info.dataset: result for result in map(StudyResult.read, stored_paths(self.study.folder / "reports"))
        }

    def check_figures(self):
        """Each stored score is the one that the world now gives, and each arm is the one that a clean replay gives."""
        for name, result in self.stored().items():
            gold = self.gold[self.names[name]]
            for outcome in result.outcomes_of(*result.rows):
                query = int(outcome.trial.query[1:])
                answer = query if mixed(Asked(query, outcome.trial.demos, False, 0)) else -1
                assert outcome.score.value == (answer == gold[query] and answer != self.rejected)
            study = self.open(self.names[name], plan=True, model=[MODEL], limit=result.info.queries)
            replay = study.study(study.studies[0])
            assert replay.result(result.rows).rows == result.rows
            assert (result.info.queries, result.info.all_queries) == (len(replay.queries), len(gold))
            assert result.missing_arms or not result.info.outdated

    def check_is_reported(self, result):
        """A run's figures reach the files, unless those hold others on another number of queries."""
        stored = self.stored()[result.info.dataset]
        if stored.info.queries == result.info.queries:
            assert stored.rows.items() >= result.rows.items()
        else:
            assert stored.rows


def arms_of(spec, experiments):
    return [arm for arm in spec.arms if not experiments or arm.experiment in experiments]


def test_no_figure_is_stale_and_no_needed_reply_is_lost(tmp_path, serve, monkeypatch):
    # The pages and the CSV files are a function of the stored outcomes, which test_staleness.py follows through.
    monkeypatch.setattr(reports, "study_files", lambda *_: {})
    monkeypatch.setattr(reports, "_front_page", lambda *_, **__: "")
    monkeypatch.setattr(conclusion, "_closing_lines", lambda *_: ())
    server, runs = serve(following(mixed)), count()
    seeded = settings(
        max_examples=8,
        stateful_step_count=14,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(lambda: AnyOrder(tmp_path / str(next(runs)), server), settings=seeded)
