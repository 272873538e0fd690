"""Running a study folder's own Python without pytest: its grader, and the files of its experiments."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.grading.grader import GradeHook

_HOOK = "pytest_icl_grade"


def find_grade_hook(root: Path) -> GradeHook | None:
    """The `pytest_icl_grade` that pytest would call, for code that runs without pytest."""
    hooks = list(_hooks(root))

    def first_result(**arguments: object) -> Any:
        for hook, wanted in hooks:
            if (result := hook(**{name: arguments[name] for name in wanted})) is not None:
                return result
        return None

    return first_result if hooks else None


def _hooks(root: Path) -> Iterator[tuple[Callable[..., Any], list[str]]]:
    """In pytest's order, each with the arguments that it takes."""
    for conftest in filter(Path.is_file, [root / "benchmarks/conftest.py", root / "conftest.py"]):
        with importing(conftest, root):
            names = run_path(str(conftest))
            listed = names.get("pytest_plugins", [])
            plugins = [name for name in ([listed] if isinstance(listed, str) else listed) if name != "icl_bench.plugin"]
            modules = [*(vars(import_module(plugin)) for plugin in plugins), names]
        for hook in (module[_HOOK] for module in modules if _HOOK in module):
            parameters = inspect.signature(hook).parameters.values()
            yield hook, [parameter.name for parameter in parameters if parameter.default is parameter.empty]


@contextmanager
def importing(file: Path, root: Path) -> Iterator[None]:
    """The user's file finds its neighbours, as it does under pytest."""
    search_path = sys.path.copy()
    sys.path[:0] = [str(file.parent), str(root)]
    try:
        yield
    except Exception as error:
        raise BenchError(f"{file} cannot be run: {type(error).__name__}: {error}") from None
    finally:
        sys.path[:] = search_path
