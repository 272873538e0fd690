"""Time and memory of retrieval on made-up text: `python -m measurements.retrieval_speed`."""

import resource
from time import process_time

import numpy as np

from icl_bench.core import Row
from icl_bench.search.retrieval import retriever
from icl_bench.study.selectors import most_similar
from icl_bench.tasks.datasets import new_demo


def texts(count, words, seed):
    """Words follow Zipf's law, as real ones do."""
    ranks = np.random.default_rng(seed).zipf(1.2, (count, words)) % 50_000
    return [" ".join(f"w{rank}" for rank in row) for row in ranks]


def report(what, start):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{what}: {process_time() - start:.1f} s of CPU, {peak:.0f} MB at the peak so far")


def main():
    pool = [new_demo(text, "x") for text in texts(100_000, 15, 0)]
    queries, start = [Row(str(n), text, "x") for n, text in enumerate(texts(1000, 15, 1))], process_time()
    retriever(pool, "bm25", matching="grams")(queries[:100], 8)
    report("100,000 rows of 15 words indexed, and 100 queries", start)
    long, start = texts(1000, 11_000, 2), process_time()
    list(most_similar(long, long, top=10, folds=[n % 10 for n in range(1000)]))
    report(f"the study's neighbours among 1,000 questions of {len(long[0]) // 1000} KB", start)


if __name__ == "__main__":
    main()
