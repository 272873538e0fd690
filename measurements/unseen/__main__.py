"""Records the searches on 100 rows, DSPy's choices on the same rows, and every prompt's replies to the unseen rows.

    python -m measurements.unseen STEP DATASET... --small URL --large URL --embeddings URL

The steps are `search`, `rivals` (which needs DSPy) and `check`. Each resumes. `pytest benchmarks` then replays them.
"""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.unseen.entries import entries_of
from benchmarks.unseen.recorded import unseen_cassette, write_rivals
from icl_bench.api.tuning import Tuning
from icl_bench.search.bill import embeddings_of
from icl_bench.search.preparing import stored_path
from icl_bench.search.run import run_search

ROOT = Path(__file__).parents[2]
SMALL, EMBEDDING_MODEL = "SmolLM2-360M-Instruct-Q4_0", "all-MiniLM-L6-v2-F16"
AGAINST_DSPY = ("trec_at_100", "banking77_at_100", "snips_restaurant_at_100")
CONCURRENCY = 32


def tuning_of(dataset, urls):
    """All else is the default."""
    flags = {"model": SMALL, "base_url": urls.small, "max_tokens": 128, "concurrency": CONCURRENCY, "timeout": 1800}
    return Tuning(dataset, ROOT, flags | {"embedding_model": EMBEDDING_MODEL, "embedding_url": urls.embeddings})


def search(tuning, urls):
    print(tuning.run())


def rivals(tuning, urls):
    from measurements.unseen.dspy_rivals import dspy_rivals

    cell = tuning.folder.cell(tuning.spec)
    write_rivals(cell, dspy_rivals(cell, urls.small, EMBEDDING_MODEL, urls.embeddings, CONCURRENCY))


def check(tuning, urls):
    folder, spec = tuning.folder, tuning.spec
    stored_path(cell := folder.cell(spec))
    with spec.run.locked(), closing(folder.recording) as recording:
        embed = partial(recording.embed, None, embeddings_of(cell))
        embed([row.question for row in (*cell.task.rows, *cell.task.unseen)])
        requests = [request for entry in entries_of(cell, run_search(cell), embed) for request in entry.requests]
        cell.cassette = cassette = unseen_cassette(spec)
        lacking = [request for request in requests if request.digest() not in cassette.replies]
        recording.begin(cell, len(lacking))
        recording.send(cell, lacking)


def main():
    steps = {step.__name__: step for step in (search, rivals, check)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("datasets", nargs="+", choices=AGAINST_DSPY)
    for flag in ("--small", "--large", "--embeddings"):
        parser.add_argument(flag, required=True, metavar="URL")
    arguments = parser.parse_args()
    for dataset in arguments.datasets:
        steps[arguments.step](tuning_of(dataset, arguments), arguments)


if __name__ == "__main__":
    main()
