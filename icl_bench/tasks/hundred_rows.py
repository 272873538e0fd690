"""Published datasets, cut to what an engineer has: a prompt and 100 labelled rows. Recordings depend on the draws."""

from dataclasses import replace

from icl_bench.core import Chat, Task
from icl_bench.tasks.datasets import Dataset, Read, shuffled
from icl_bench.tasks.published import PUBLISHED

_LABELLED, _UNSEEN = 100, 300


def _cut(whole: str, *, adds_labels: bool = False, log: int = 0) -> Dataset:
    """It keeps the demos and has no pool. `log` is a number of further inputs, which lose their answers."""

    def build(name: str, read: Read) -> Task:
        task = PUBLISHED[whole].build(whole, read)
        rows, prompt = tuple(shuffled(task.queries, whole, "hundred rows")), task.prompt
        if adds_labels:
            prompt = replace(prompt, system=f"{prompt.system} The labels are: {', '.join(task.answers.labels)}.")
        labelled, unseen, others = rows[:_LABELLED], rows[_LABELLED:][:_UNSEEN], rows[_LABELLED + _UNSEEN :]
        unlabelled = tuple(replace(row, answer="") for row in others[:log])
        return Task(name, prompt, labelled, task.demos, unlabelled=unlabelled, unseen=unseen)

    return replace(PUBLISHED[whole], build=build, cut_from=whole)


def _as_a_prompt_file(dataset: Dataset) -> Dataset:
    """The same requests. A teacher then rewrites the system message, and adds no reasoning to the replies."""

    def build(name: str, read: Read) -> Task:
        task = dataset.build(name, read)
        chat = Chat(({"role": "system", "content": task.prompt.system},), ({"role": "user", "content": "{question}"},))
        return replace(task, prompt=replace(task.prompt, system="", chat=chat))

    return replace(dataset, build=build)


HUNDRED_ROWS = {
    "trec_at_100": _cut("trec"),
    "trec_at_100_with_log": _as_a_prompt_file(_cut("trec", log=300)),
    "banking77_at_100": _cut("banking77", adds_labels=True),
    "snips_restaurant_at_100": _cut("snips_restaurant"),
}
