from argparse import Namespace

from icl_bench.commands.context import open_study
from icl_bench.reporting.terminal import outdated_lines


def run(arguments: Namespace) -> None:
    study = open_study(arguments)
    study.stored()  # says so if there are none
    for line in outdated_lines(study.write_reports()):
        print(line)
    print(f"Reports: {study.options.reports / 'README.md'}")
