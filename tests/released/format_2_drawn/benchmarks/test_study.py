"""Every experiment of the installed icl-bench, so that an upgrade reaches this study."""

from icl_bench.plugin.suite import benchmarks

globals().update(benchmarks())
