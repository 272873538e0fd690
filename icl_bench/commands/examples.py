from argparse import Namespace
from pathlib import Path

from icl_bench.tasks import example_files
from icl_bench.tuning.folder import write_files


def run(arguments: Namespace) -> None:
    files = example_files()
    write_files({Path(name): text.encode() for name, text in files.items()})
    print(f"Wrote {', '.join(files)}.")
