"""The benchmarks, for a study folder to run without a copy of its own."""

from pathlib import Path
from runpy import run_path

_PACKAGE = Path(__file__).parents[1]


def benchmarks() -> dict[str, object]:
    """Every test by name. A wheel holds their files inside the package, and a checkout beside it."""
    files = sorted(_PACKAGE.glob("benchmarks/test_*.py")) or sorted(_PACKAGE.parent.glob("benchmarks/test_*.py"))
    return {name: test for file in files for name, test in run_path(str(file)).items() if name.startswith("test_")}
