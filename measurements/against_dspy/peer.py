"""DSPy's side, run by the Python of its own environment: `peer.py JOB.json`. It writes its answers beside the job."""

import json
import sys
from pathlib import Path
from typing import Literal

import dspy
from dspy.utils.exceptions import AdapterParseError

NEIGHBOURS = 4
END_MARKER = "[[ ## completed"  # A small model runs on past it, which would only add to DSPy's tokens.


def examples(rows):
    return [dspy.Example(question=row["question"], label=row["answer"]).with_inputs("question") for row in rows]


def is_right(example, prediction, trace=None):
    return prediction.label == example.label


def model_at(job, url):
    parameters = {"temperature": 0, "max_tokens": job["max_tokens"], "stop": [END_MARKER]}
    return dspy.LM(f"openai/{job['model']}", api_base=url, api_key="none", **parameters)


def compiled(job):
    """The optimizer's program with its default settings, and the accuracy that it claims, if any."""
    fields = {"question": (str, dspy.InputField()), "label": (Literal[tuple(job["labels"])], dspy.OutputField())}
    program, pool = dspy.Predict(dspy.Signature(fields, job["instruction"])), examples(job["pool"])
    if job["optimizer"] == "LabeledFewShot":
        return dspy.LabeledFewShot().compile(program, trainset=pool), None
    if job["optimizer"] == "KNNFewShot":
        embedder = dspy.Embedder(f"openai/{job['embedding_model']}", api_base=job["tuning_url"], api_key="none")
        # Bootstrapping would ask the model about each neighbour of each query, though their labels are known.
        return dspy.KNNFewShot(NEIGHBOURS, pool, embedder, max_bootstrapped_demos=0).compile(program), None
    # A reply that DSPy cannot parse counts as wrong, and does not end the search.
    search = dspy.BootstrapFewShotWithRandomSearch(is_right, num_threads=job["concurrency"], max_errors=sys.maxsize)
    best = search.compile(program, trainset=pool, valset=examples(job["labelled"]))
    return best, best.candidate_programs[0]["score"] / 100


def answer_of(program, question):
    try:
        return program(question=question).label
    except AdapterParseError:
        return None


def main(path):
    job = json.loads(path.read_text())
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)  # the meter is the cache
    dspy.configure(lm=model_at(job, job["tuning_url"]))
    program, claimed = compiled(job)
    dspy.configure(lm=model_at(job, job["scoring_url"]))
    answers = [answer_of(program, question) for question in job["held_out"]]
    path.with_suffix(".answers").write_text(json.dumps({"claimed": claimed, "answers": answers}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
