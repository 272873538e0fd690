pytest_plugins = ["icl_bench.plugin"]
