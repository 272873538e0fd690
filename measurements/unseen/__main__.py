"""Records the searches on 100 rows, DSPy's choices on the same rows, and every prompt's replies to the unseen rows.

    python -m measurements.unseen STEP DATASET... --small URL --large URL --embeddings URL

The steps are `search`, `rivals` (which needs DSPy) and `check`. Each resumes. `pytest benchmarks` then replays them.
"""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.unseen.entries import entries_of
from benchmarks.unseen.recorded import unseen_cassette, write_rivals
from icl_bench.api.tuning import Tuning
from icl_bench.llm.responses import is_blank
from icl_bench.search.bill import embeddings_of
from icl_bench.search.preparing import stored_path
from icl_bench.search.run import run_search

ROOT = Path(__file__).parents[2]
SMALL, LARGE, EMBEDDING_MODEL = "SmolLM2-360M-Instruct-Q4_0", "SmolLM2-1.7B-Instruct-Q4_0", "all-MiniLM-L6-v2-F16"
AGAINST_DSPY, TWO_MODELS = ("trec_at_100", "banking77_at_100", "snips_restaurant_at_100"), "trec_at_100_with_log"
CONCURRENCY = 32
# For a prompt token and for a reply token, from `python -m measurements.cpu_seconds`.
CPU_MILLISECONDS = {LARGE: (40.4, 84.3), SMALL: (8.5, 19.6)}
DOLLARS_A_CORE_HOUR = 0.036
MODEL_TABLE = """
[tool.icl-bench.models."{name}"]
base-url = "{url}"
price-in = {price_in}
price-out = {price_out}
price-cached = 0
cache-minimum = 0
"""


def tuning_of(dataset, urls):
    """All else is the default."""
    flags = {"concurrency": CONCURRENCY, "timeout": 1800}
    if dataset in AGAINST_DSPY:
        flags |= {"model": SMALL, "base_url": urls.small, "max_tokens": 128}
        return Tuning(dataset, ROOT, flags | {"embedding_model": EMBEDDING_MODEL, "embedding_url": urls.embeddings})
    flags |= {"run": "large-and-small", "model": [LARGE, SMALL], "teacher": LARGE, "rewrite": True, "max_tokens": 16}
    study = Path(mkdtemp())  # the models' tables would price the project's other runs too
    (study / "pyproject.toml").write_text(model_table(LARGE, urls.large) + model_table(SMALL, urls.small))
    return Tuning(dataset, study, flags | {"cassettes": ROOT / "cassettes", "reports": ROOT / "reports"})


def model_table(name, url):
    price_in, price_out = (round(time * DOLLARS_A_CORE_HOUR / 3.6, 6) for time in CPU_MILLISECONDS[name])
    return MODEL_TABLE.format(name=name, url=url, price_in=price_in, price_out=price_out)


def search(tuning, urls):
    print(tuning.run())


def rivals(tuning, urls):
    from measurements.unseen.dspy_rivals import dspy_rivals

    cell = tuning.folder.cell(tuning.spec)
    write_rivals(cell, dspy_rivals(cell, urls.small, EMBEDDING_MODEL, urls.embeddings, CONCURRENCY))


def check(tuning, urls):
    folder, spec, embed = tuning.folder, tuning.spec, None
    stored_path(cell := folder.cell(spec))
    with spec.run.locked(), closing(folder.recording) as recording:
        if store := embeddings_of(cell):
            embed = partial(recording.embed, None, store)
            embed([row.question for row in (*cell.task.rows, *cell.task.unseen)])
        requests = [request for entry in entries_of(cell, run_search(cell), embed) for request in entry.requests]
        cell.cassette = cassette = unseen_cassette(spec)
        answered = {digest for digest, reply in cassette.replies.items() if not is_blank(reply)}
        lacking = [request for request in requests if request.digest() not in answered]
        recording.begin(cell, len(lacking))
        recording.send(cell, lacking)


def main():
    steps = {step.__name__: step for step in (search, rivals, check)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("datasets", nargs="+", choices=(*AGAINST_DSPY, TWO_MODELS))
    for flag in ("--small", "--large", "--embeddings"):
        parser.add_argument(flag, required=True, metavar="URL")
    arguments = parser.parse_args()
    for dataset in arguments.datasets:
        steps[arguments.step](tuning_of(dataset, arguments), arguments)


if __name__ == "__main__":
    main()
