from argparse import Namespace

from icl_bench.commands.context import stored_results, study_options
from icl_bench.reporting.build import Reports


def run(arguments: Namespace) -> None:
    options = study_options(arguments)
    Reports(options.reports, stored_results(options)).write()
    print(f"Reports: {options.reports / 'README.md'}")
