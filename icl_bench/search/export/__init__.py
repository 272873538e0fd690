"""A pick as one Python or JavaScript file that needs nothing else."""

from icl_bench.search.export.sources import javascript_module, python_module

__all__ = ["javascript_module", "python_module"]
