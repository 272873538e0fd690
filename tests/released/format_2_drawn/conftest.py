import pytest


def pytest_addhooks(pluginmanager):
    """Loads icl-bench. The pytest of a repository around this folder gets here only once its session has begun."""
    if pluginmanager.has_plugin("session"):
        pytest.skip("an icl-bench study, which runs by itself: give pytest its benchmarks/", allow_module_level=True)
    pluginmanager.import_plugin("icl_bench.plugin")
