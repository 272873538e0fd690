"""What is asked: published, synthetic and users' own tasks."""

from icl_bench.tasks.model import KINDS, STRATEGIES, Demo, Kind, Query, Task, Template

__all__ = ["KINDS", "STRATEGIES", "Demo", "Kind", "Query", "Task", "Template"]
