"""The published datasets, by name."""

from icl_bench.core import Task
from icl_bench.tasks.published import harder, paper, pooled

PUBLISHED = paper.DATASETS | pooled.DATASETS | harder.DATASETS
PAPER_DATASETS = tuple(name for name in paper.DATASETS if name != "singleop")


def load_published(name: str, *, download: bool = False) -> Task:
    return PUBLISHED[name].load(name, lambda source: source.read(name, download=download))
