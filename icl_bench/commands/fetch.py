from argparse import Namespace

from icl_bench.core import unknown_name
from icl_bench.engine.roles import TaskSource
from icl_bench.tasks import BUILT_IN, PUBLISHED


def run(arguments: Namespace) -> None:
    for name in arguments.datasets:
        if name not in BUILT_IN:
            raise unknown_name("dataset", name, BUILT_IN)
    for name in arguments.datasets or PUBLISHED:
        task = TaskSource(name, download=True).task
        print(f"{name}: {len(task.queries)} queries, {len(task.demos)} demos")
