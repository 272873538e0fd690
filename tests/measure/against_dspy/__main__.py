"""icl-bench and DSPy on trec, with the same real model, pool and labelled queries.

    python -m tests.measure.against_dspy FOLDER --peer PATH/TO/python --model NAME --base-url URL \\
        --embedding-model NAME --embedding-url URL

Each one's final prompt is scored on rows that neither saw. FOLDER keeps every reply, so the same command resumes.
"""

import argparse
import json
import os
import random
import subprocess
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from openai import OpenAI
from tabulate import tabulate

import icl_bench
from icl_bench.reporting.formats import with_interval
from icl_bench.stats.intervals import mean
from icl_bench.tasks.published import load_published
from tests.measure.against_dspy.meter import TIMEOUT, Meter

OPTIMIZERS = ("LabeledFewShot", "KNNFewShot", "BootstrapFewShotWithRandomSearch")
HEADERS = ("Tool", "Calls", "Tokens spent", "Prompt tokens a query", "Claimed accuracy", "Held-out accuracy")
MAX_TOKENS = 64


class Entry(NamedTuple):
    claimed: float | None
    answers: list[str | None]


def rows_of(items):
    return [{"id": item.id, "question": item.question, "answer": item.answer} for item in items]


class Contest:
    def __init__(self, settings, meter):
        self.settings, self.meter, self.task = settings, meter, load_published("trec")
        queries = random.Random(0).sample(self.task.queries, len(self.task.queries))
        self.held_out = queries[: settings.held_out]
        self.labelled = queries[settings.held_out :][: settings.labelled]

    def ours(self, name):
        settings, task = self.settings, self.task
        result = icl_bench.tune(
            *(pd.DataFrame(rows_of(items)) for items in (self.labelled, task.demos, task.pool)),
            prompt=[{"role": "system", "content": task.system}, {"role": "user", "content": "{question}"}],
            model=settings.model,
            base_url=self.meter.url_of(name),
            embedding_model=settings.embedding_model,
            study=settings.folder / "study",
            max_calls=settings.max_calls,
            max_tokens=MAX_TOKENS,
            concurrency=settings.concurrency,
            timeout=TIMEOUT,
        )
        print(result)
        client = OpenAI(base_url=self.meter.url_of(f"{name}-scoring"), api_key="none", timeout=TIMEOUT)

        def answer_of(query):
            reply = client.chat.completions.create(
                model=settings.model,
                messages=result.messages(query.question, "best", unconfirmed=True),
                temperature=0,
                max_tokens=MAX_TOKENS,
            )
            return reply.choices[0].message.content.strip()

        claimed = result.decisions.set_index("pick").loc["best", "accuracy"]
        return Entry(claimed, list(map(answer_of, self.held_out)))

    def theirs(self, optimizer):
        settings, task = self.settings, self.task
        job = {
            "optimizer": optimizer,
            "model": settings.model,
            "embedding_model": settings.embedding_model,
            "concurrency": settings.concurrency,
            "max_tokens": MAX_TOKENS,
            "tuning_url": self.meter.url_of(optimizer),
            "scoring_url": self.meter.url_of(f"{optimizer}-scoring"),
            "instruction": task.system,
            "labels": task.labels,
            "pool": rows_of(task.demos + task.pool),
            "labelled": rows_of(self.labelled),
            "held_out": [query.question for query in self.held_out],
        }
        path = settings.folder / f"{optimizer}.json"
        path.write_text(json.dumps(job))
        offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}  # or DSPy fetches a price list
        with path.with_suffix(".log").open("w") as log:
            command = [settings.peer, Path(__file__).with_name("peer.py"), path]
            subprocess.run(command, env=offline, stdout=log, stderr=log, check=True)
        return Entry(**json.loads(path.with_suffix(".answers").read_text()))

    def table_row(self, name, entry):
        """The prompt tokens include those of DSPy's second try at a reply that it could not parse."""
        spent, scoring = self.meter.usages(name), self.meter.usages(f"{name}-scoring")
        rights = [float(answer == query.answer) for answer, query in zip(entry.answers, self.held_out, strict=True)]
        return (
            name,
            f"{len(spent):,}",
            f"{sum(usage['prompt_tokens'] + usage['completion_tokens'] for usage in spent):,}",
            f"{sum(usage['prompt_tokens'] for usage in scoring) / len(self.held_out):,.0f}",
            "none" if entry.claimed is None else f"{100 * entry.claimed:.1f}",
            with_interval(mean(rights)),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--peer", required=True, help="the Python of an environment that has dspy 3.4")
    for flag in ("--model", "--base-url", "--embedding-model", "--embedding-url"):
        parser.add_argument(flag, required=True)
    parser.add_argument("--labelled", type=int, default=300, help="the queries that both tools get")
    parser.add_argument("--held-out", type=int, default=300)
    parser.add_argument("--max-calls", type=int, help="a cap for icl-bench")
    parser.add_argument("--concurrency", type=int, default=2)
    settings = parser.parse_args()
    settings.folder.mkdir(parents=True, exist_ok=True)
    with Meter(settings.folder / "ledger.jsonl", settings.base_url, settings.embedding_url) as meter:
        contest = Contest(settings, meter)
        rows = [contest.table_row("icl-bench", contest.ours("icl-bench"))]
        rows += [contest.table_row(optimizer, contest.theirs(optimizer)) for optimizer in OPTIMIZERS]
    print(tabulate(rows, HEADERS, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
