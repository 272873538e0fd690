"""icl-bench and DSPy on trec, with the same real model, pool and labelled queries.

    python -m measurements.against_dspy FOLDER --peer PATH/TO/python --model NAME --base-url URL \\
        --embedding-model NAME --embedding-url URL

Each one's final prompt is scored on rows that neither saw. FOLDER keeps every reply, so the same command resumes.
"""

import argparse
import json
import os
import random
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from openai import OpenAI
from tabulate import tabulate

import icl_bench
from icl_bench.reporting.formats import with_interval
from icl_bench.search.retrieval import retriever
from icl_bench.stats import change, share
from icl_bench.tasks import DATASETS
from measurements.against_dspy.meter import TIMEOUT, Meter

OPTIMIZERS = ("LabeledFewShot", "KNNFewShot", "BootstrapFewShotWithRandomSearch")
OURS, RECOMMENDED, BEST = "icl-bench", "icl-bench-recommended", "icl-bench-best"
NO_MODEL = "nearest-label"
HEADERS = ("Tool", "Calls", "Tokens spent", "Prompt tokens", "Claimed", "Held-out accuracy", "Against the first")
MAX_TOKENS = 64


class Entry(NamedTuple):
    tool: str
    claimed: float | None
    answers: list[str | None]


def rows_of(items):
    return [{"id": item.id, "question": item.question, "answer": item.answer} for item in items]


class Contest:
    def __init__(self, settings, meter):
        self.settings, self.meter, self.task = settings, meter, DATASETS["trec"].load("trec")
        queries = random.Random(0).sample(self.task.queries, len(self.task.queries))
        self.held_out = queries[: settings.held_out]
        self.labelled = queries[settings.held_out :][: settings.labelled]

    def ours(self):
        """The prompt that the search recommends, and its `best` pick, whether or not that is confirmed."""
        settings, task = self.settings, self.task
        result = icl_bench.tune(
            *(pd.DataFrame(rows_of(items)) for items in (self.labelled, task.demos, task.pool)),
            prompt=[{"role": "system", "content": task.prompt.system}, {"role": "user", "content": "{question}"}],
            model=settings.model,
            base_url=self.meter.url_of(OURS),
            embedding_model=settings.embedding_model,
            study=settings.folder / "study",
            max_calls=settings.max_calls,
            max_tokens=MAX_TOKENS,
            concurrency=settings.concurrency,
            timeout=TIMEOUT,
        )
        print(result)
        picks = result.decisions.set_index("pick")
        prompts = {pick: partial(result.messages, pick=pick, unconfirmed=True) for pick in picks.index}
        sample = self.labelled[0].question
        claims = [picks.accuracy[pick] for pick in prompts if prompts[pick](sample) == result.messages(sample)]
        todays_claim = (picks.accuracy - picks.estimate)[picks.n.idxmax()]
        return {
            RECOMMENDED: Entry(OURS, next(iter(claims), todays_claim), self._answers(RECOMMENDED, result.messages)),
            BEST: Entry(OURS, picks.accuracy["best"], self._answers(BEST, prompts["best"])),
        }

    def _answers(self, name, messages_for):
        client = OpenAI(base_url=self.meter.url_of(f"{name}-scoring"), api_key="none", timeout=TIMEOUT)
        ask = partial(client.chat.completions.create, model=self.settings.model, temperature=0, max_tokens=MAX_TOKENS)
        replies = (ask(messages=messages_for(query.question)) for query in self.held_out)
        return [reply.choices[0].message.content.strip() for reply in replies]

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
            "instruction": task.prompt.system,
            "labels": task.answers.labels,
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
        return Entry(optimizer, **json.loads(path.with_suffix(".answers").read_text()))

    def nearest_label(self):
        """No model: each query gets the label of the pool row whose embedding is nearest."""
        client = OpenAI(base_url=self.meter.url_of(NO_MODEL), api_key="none", timeout=TIMEOUT)
        pool = self.task.demos + self.task.pool

        def vectors(texts):
            batches = (texts[start : start + 100] for start in range(0, len(texts), 100))
            embed = partial(client.embeddings.create, model=self.settings.embedding_model, encoding_format="float")
            return np.array([row.embedding for batch in batches for row in embed(input=batch).data])

        nearest = retriever(pool, "embedding", vectors)(self.held_out, 1)
        return Entry(NO_MODEL, None, [pool[position].answer for (position,) in nearest])

    def rights(self, entry):
        pairs = zip(entry.answers, self.held_out, strict=True)
        return np.array([answer == query.answer for answer, query in pairs], dtype=float)

    def table_row(self, name, entry, recommended):
        """The prompt tokens include those of DSPy's second try at a reply that it could not parse."""
        spent, scoring = self.meter.usages(entry.tool), self.meter.usages(f"{name}-scoring")
        lead = change(self.rights(entry) - self.rights(recommended))
        return (
            name,
            f"{len(spent):,}",
            f"{sum(usage['prompt_tokens'] + usage['completion_tokens'] for usage in spent):,}",
            f"{sum(usage['prompt_tokens'] for usage in scoring) / len(self.held_out):,.0f}",
            "none" if entry.claimed is None else f"{100 * entry.claimed:.1f}",
            with_interval(share(self.rights(entry))),
            "" if entry is recommended else with_interval(lead, signed=True),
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
        entries = contest.ours() | {optimizer: contest.theirs(optimizer) for optimizer in OPTIMIZERS}
        entries[NO_MODEL] = contest.nearest_label()
        rows = [contest.table_row(name, entry, entries[RECOMMENDED]) for name, entry in entries.items()]
    print(tabulate(rows, HEADERS, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
