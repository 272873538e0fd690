"""How many demonstrations does a prompt need, which ones, and how sure is that?"""

from importlib import import_module
from typing import TYPE_CHECKING

from icl_bench.core import BenchError, Trial
from icl_bench.experiments.experiment import Experiment
from icl_bench.experiments.matrix import single_demos

if TYPE_CHECKING:
    from icl_bench.tuning.functions import load, tune
    from icl_bench.tuning.result import Result
else:

    def __getattr__(name: str) -> object:
        """These need pandas, which every pytest worker and command would otherwise wait for."""
        if name not in ("Result", "load", "tune"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("icl_bench.tuning.functions"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = ["BenchError", "Experiment", "Result", "Trial", "load", "single_demos", "tune"]
