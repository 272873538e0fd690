"""Times replay against lm-evaluation-harness's cached rerun, on the same prompts from a simulated model.

    python -m measurements.replay_speed FOLDER --peer PATH/TO/lm_eval

FOLDER keeps both tools' recordings, so a second run only times. See docs/results.md.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from icl_bench.api.making import scaffold
from icl_bench.core import STRATEGIES, Demos, Model, Recipe
from icl_bench.engine.requests import Requests
from icl_bench.tasks import DATASETS, PAPER_DATASETS
from tests.simulated.server import SimulatedServer
from tests.simulated.study import MODEL, Study

WRONG = {
    "number": lambda gold: "987654",
    "choice": lambda gold: "AB"[gold == "A"],
    "yesno": {"yes": "no", "no": "yes"}.get,
}
REASONING = "We start from 12 and take away 5, which leaves 12 - 5 = 7. Then 7 * 3 = 21 are added to it. " * 3


class Grid:
    """A simulated model for the published tasks, in which each query has its own chance of success."""

    def __init__(self):
        self.queries = {}
        for task in (DATASETS[name].load(name) for name in PAPER_DATASETS):
            requests = Requests(Recipe(Model(MODEL), replace(task.prompt, layout="completion"), Demos()))
            for query in task.queries:
                question = requests.request(query, ()).body["prompt"].rpartition("\n\nQ: ")[2]
                self.queries[question] = task.answers.kind, query.answer

    def __call__(self, call):
        question = call.text.rpartition("\n\nQ: ")[2]
        kind, gold = self.queries[question]
        right = random.Random(call.text).random() < random.Random(question).betavariate(0.6, 0.4)
        answer = gold if right else WRONG[kind](gold)
        standard = "A: The answer is" in call.text or call.text.startswith("Reply with nothing")
        return f" {'' if standard else REASONING}The answer is {f'({answer})' if kind == 'choice' else answer}."


def write_peer_task(folder, name, calls, model):
    rows = ({"prompt": call.text, "gold": model.queries[call.text.rpartition("\n\nQ: ")[2]][1]} for call in calls)
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    read_answer = [{"function": "regex", "regex_pattern": r"answer is \(?(-?[\w.]*\w)"}, {"function": "take_first"}]
    task = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / f"{name}.jsonl")}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "gold",
        "generation_kwargs": {"until": ["\nQ:"], "do_sample": False, "temperature": 0},
        "filter_list": [{"name": "answer", "filter": read_answer}],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    (folder / f"{name}.yaml").write_text(json.dumps(task))


def timed(command, folder, env=None):
    """Wall seconds, and the peak megabytes of the largest process."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (env or {})  # both keep their bytecode, as by default
    started = time.perf_counter()
    with (folder / "last.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: see {folder / 'last.log'}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


class Contest:
    def __init__(self, folder, peer, server, datasets):
        self.folder, self.peer, self.server, self.datasets = folder, peer, server, datasets
        self.tasks = folder / "peer_tasks"
        self.tasks.mkdir(parents=True, exist_ok=True)
        self.study = folder / "study"

    def prepare(self):
        if not self.study.exists():
            study = Study(self.study)
            settings = self.study / "pyproject.toml"  # as `icl-bench init` writes them
            settings.write_bytes(scaffold(self.study, with_sample_task=False)[settings])
            for dataset in self.datasets:
                for strategy in STRATEGIES:
                    cell = ("--icl-dataset", dataset, "--icl-strategy", strategy, "--icl-reports", "scratch")
                    study.record(self.server, *cell, "--icl-layout", "completion", "--icl-concurrency", "32")
                    write_peer_task(self.tasks, f"{dataset}_{strategy}", self.server.calls, self.server.model)
                    self.server.calls.clear()
                    shutil.rmtree(self.study / "scratch")
        for dataset in self.datasets:
            if not (done := self.tasks / f"{dataset}.done").exists():
                self.theirs([dataset])
                self.server.calls.clear()
                done.touch()

    def theirs(self, datasets):
        model = f"model={MODEL},base_url={self.server.url}/completions"
        settings = "num_concurrent=32,tokenizer_backend=None,tokenized_requests=False"
        command = [self.peer, "--model", "local-completions", "--model_args", f"{model},{settings}"]
        command += ["--tasks", ",".join(f"{d}_{s}" for d in datasets for s in STRATEGIES), "--include_path", self.tasks]
        command += ["--use_cache", "peer_cache", "--log_samples", "--output_path", "peer_output"]
        offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(self.folder / "peer_home")}
        shutil.rmtree(self.folder / "peer_output", ignore_errors=True)
        return timed(command, self.folder, offline)

    def ours(self, datasets, *flags, keep="*.svg"):
        """Every table and page is written anew; figures stay unless `keep` says otherwise."""
        reports = self.study / f"reports_{len(datasets)}_{len(flags)}"
        for path in [path for path in reports.rglob("*.*") if not path.match(keep)]:
            path.unlink()
        command = [sys.executable, "-m", "pytest", "benchmarks", "-n", "auto", f"--icl-reports={reports}", *flags]
        return timed(command + [f"--icl-dataset={name}" for name in datasets], self.study)

    def compare(self, title, datasets):
        calls = sum(
            len((self.tasks / f"{d}_{s}.jsonl").read_bytes().splitlines()) for d in datasets for s in STRATEGIES
        )
        drawing = self.ours(datasets, keep="nothing")[0]
        runs = [self.ours(datasets) for _ in range(3)]
        seconds, memory = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
        print(
            f"{title}, {calls:,} calls: {seconds:.1f} s, {memory:.0f} MB; with figures drawn {drawing:.1f} s",
            flush=True,
        )
        peer, peer_memory = self.theirs(datasets)
        if self.server.calls:
            sys.exit("A rerun asked the model, so it was not served from its cache.")
        print(f"  lm-eval {peer:.1f} s, {peer_memory:.0f} MB: {peer / seconds:.1f} times ({peer / drawing:.1f} times)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", required=True, help="the lm_eval program of its own environment")
    parser.add_argument("--prepare", action="store_true", help="record, and leave the timing for later")
    parser.add_argument("--gsm8k", action="store_true", help="leave out the other datasets")
    arguments = parser.parse_args()
    datasets = ["gsm8k"] if arguments.gsm8k else PAPER_DATASETS
    with SimulatedServer(Grid()) as server:
        contest = Contest(arguments.folder.resolve(), Path(arguments.peer).absolute(), server, datasets)
        contest.prepare()
        if not arguments.prepare:
            contest.compare("gsm8k", ["gsm8k"])
            tenth = [contest.ours(["gsm8k"], "--icl-limit=132")[0] for _ in range(2)][1]
            print(f"gsm8k with a tenth of the queries: {tenth:.1f} s")
        if not (arguments.prepare or arguments.gsm8k):
            contest.compare("full grid", PAPER_DATASETS)


if __name__ == "__main__":
    main()
