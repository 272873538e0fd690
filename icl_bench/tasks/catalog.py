"""The built-in tasks, by name."""

from icl_bench.core import STRATEGIES, Task
from icl_bench.tasks.published import PUBLISHED, load_published
from icl_bench.tasks.synthetic import DEMO_COUNT, SYNTHETIC, TICKET_DEMO_COUNT, TICKETS, load_synthetic

BUILT_IN = (*PUBLISHED, *SYNTHETIC)


def load_built_in(name: str, *, download: bool = False) -> Task:
    return load_synthetic(name) if name in SYNTHETIC else load_published(name, download=download)


def demo_count_of(name: str) -> int:
    if name in PUBLISHED:
        return PUBLISHED[name].demo_count
    return TICKET_DEMO_COUNT if name == TICKETS else DEMO_COUNT


def strategies_of(name: str) -> tuple[str, ...]:
    if name in PUBLISHED:
        return PUBLISHED[name].strategies
    return ("standard",) if name == TICKETS else STRATEGIES
