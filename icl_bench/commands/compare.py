from argparse import Namespace
from pathlib import Path

from icl_bench.analysis.comparison import compare
from icl_bench.commands.context import open_study
from icl_bench.core import BenchError
from icl_bench.experiments.search.decisions import PICKS
from icl_bench.reporting.comparisons import comparison_table
from icl_bench.store.searches import read_all_of_run


def run(arguments: Namespace) -> None:
    study, (a, b) = open_study(arguments), arguments.runs
    first, second = (read_all_of_run(Path(name)) or study.stored(name) for name in (a, b))
    if not (comparisons := compare(first, second)):
        raise BenchError(f"{a} and {b} share no queries. Record both on one dataset and strategy, with one seed.")
    print(f"A: {a}\nB: {b}\n\n{comparison_table(comparisons)}\n\nPercentages, and paired 95% intervals in brackets.")
    if any(comparison.metric in PICKS for comparison in comparisons):
        print("Where a pick is not confirmed, its row shows the prompt that you would keep: today's.")
