from argparse import Namespace
from pathlib import Path

from icl_bench.analysis.comparison import compare
from icl_bench.analysis.table import Table
from icl_bench.commands.context import stored_results, study_options
from icl_bench.core.errors import BenchError
from icl_bench.reporting import store
from icl_bench.reporting.baseline import comparison_table


def run(arguments: Namespace) -> None:
    options, (a, b) = study_options(arguments), arguments.runs
    first, second = (list(map(Table, store.read_run(Path(name)) or stored_results(options, name))) for name in (a, b))
    if not (comparisons := compare(first, second)):
        raise BenchError(f"{a} and {b} share no queries. Record both on one dataset and strategy, with one seed.")
    print(f"A: {a}\nB: {b}\n\n{comparison_table(comparisons)}\n\nPercentages, and paired 95% intervals in brackets.")
