from argparse import Namespace

from icl_bench.tuning.folder import scaffold, write_files


def run(arguments: Namespace) -> None:
    write_files(scaffold(arguments.folder, with_sample_task=True))
    print(
        f"Made a study in {arguments.folder}, with a sample task that pyproject.toml declares. From that folder:\n"
        "  pytest benchmarks --icl-model NAME --icl-plan\n"
        "  pytest benchmarks --icl-model NAME --icl-record --icl-base-url URL\n"
        "  pytest benchmarks -n auto"
    )
