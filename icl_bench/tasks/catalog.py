"""Any task by name."""

from dataclasses import dataclass, replace
from functools import cached_property

from icl_bench.core.task import STRATEGIES, Task
from icl_bench.tasks.own import TaskFiles, load_own_task
from icl_bench.tasks.published import PUBLISHED, load_published
from icl_bench.tasks.synthetic import DEMO_COUNT, SYNTHETIC, TICKET_DEMO_COUNT, TICKETS, load_synthetic

BUILT_IN = (*PUBLISHED, *SYNTHETIC)


@dataclass
class TaskSource:
    """A task that is loaded once, and no sooner than it is needed."""

    name: str
    files: TaskFiles | None = None
    seed: int = 0
    download: bool = False
    scorer: str | None = None  # in place of a built-in task's own

    @cached_property
    def task(self) -> Task:
        task = self._load()
        return replace(task, scorer=self.scorer or task.scorer)

    def _load(self) -> Task:
        if self.files:
            return load_own_task(self.files, self.seed)
        if self.name in SYNTHETIC:
            return load_synthetic(self.name)
        return load_published(self.name, download=self.download)

    @property
    def demo_count(self) -> int:
        if self.files:
            return len(self.task.demos)
        if self.name in PUBLISHED:
            return PUBLISHED[self.name].demo_count
        return TICKET_DEMO_COUNT if self.name == TICKETS else DEMO_COUNT

    @property
    def strategies(self) -> tuple[str, ...]:
        if self.files:
            return self.task.strategies
        if self.name in PUBLISHED:
            return PUBLISHED[self.name].strategies
        return ("standard",) if self.name == TICKETS else STRATEGIES
