from argparse import Namespace
from pathlib import Path

from icl_bench.core.errors import BenchError

_SCAFFOLD = Path(__file__).with_name("scaffold")


def run(arguments: Namespace) -> None:
    # The suffix keeps pytest and git from reading these files as the package's own.
    files = {arguments.folder / f.relative_to(_SCAFFOLD).with_suffix(""): f for f in sorted(_SCAFFOLD.rglob("*.in"))}
    if taken := [str(path) for path in files if path.exists()]:
        raise BenchError(f"Nothing was written, since these files exist: {', '.join(taken)}. Choose a new folder.")
    for path, source in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.read_bytes())
    print(
        f"Made a study in {arguments.folder}, with a sample task that pyproject.toml declares. From that folder:\n"
        "  pytest benchmarks --icl-model NAME --icl-plan\n"
        "  pytest benchmarks --icl-model NAME --icl-record --icl-base-url URL\n"
        "  pytest benchmarks -n auto"
    )
