"""The libraries that only one scorer needs."""

from importlib import import_module
from types import ModuleType

from icl_bench.core import BenchError


def library_for(scorer: str, module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise BenchError(
            f"The {scorer} scorer needs an extra library. Run: pip install 'icl-bench[{scorer}]'"
        ) from error
