"""How many demonstrations does a prompt need, which ones, and how sure is that?"""

from importlib import import_module
from typing import TYPE_CHECKING

from icl_bench.core import BenchError, Trial

if TYPE_CHECKING:
    from icl_bench.api.result import Result, load
    from icl_bench.api.tuning import tune
    from icl_bench.study.experiment import Experiment, single_demos
else:
    _HOMES = {"Result": "api.result", "load": "api.result", "tune": "api.tuning"}
    _HOMES |= dict.fromkeys(("Experiment", "single_demos"), "study.experiment")

    def __getattr__(name: str) -> object:
        """Some of these need pandas, which every pytest worker and command would otherwise wait for."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"icl_bench.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = ["BenchError", "Experiment", "Result", "Trial", "load", "single_demos", "tune"]
