"""The prompt that the study advises, or today's where it has no advice."""

from argparse import Namespace
from typing import NamedTuple

from icl_bench.analysis.summary import Summary
from icl_bench.api import StudyFolder
from icl_bench.commands.context import need_one
from icl_bench.reporting.findings import on_advice
from icl_bench.runner.selection import CellSpec

_TODAYS = "This is today's prompt, with all demos."


class Advised(NamedTuple):
    spec: CellSpec
    demos: tuple[int, ...]
    remark: str


def advised_prompt(study: StudyFolder, arguments: Namespace) -> Advised:
    named = study.cells_named(arguments.run, arguments.dataset, arguments.strategy)
    specs = [spec for spec in named if study.has_result(spec)] or named
    need_one("dataset", "DATASET", (spec.entry.dataset for spec in specs))
    need_one("model", "--model", (spec.run.settings.name for spec in specs))
    summaries = {spec: Summary(study.current_result(spec)) for spec in specs if study.has_result(spec)}

    advised = [(spec, summary, summary.advice) for spec, summary in summaries.items() if summary.advice]
    if advised:
        spec, summary, advice = max(advised, key=lambda one: one[1].metrics["all_demos", None].value)
        why = " (the more accurate one with all demos; --strategy picks another)" if len(advised) > 1 else ""
        return Advised(spec, advice.demos, f"{', '.join(spec.entry.key)}{why}: {on_advice(summary)}")

    spec = specs[0]
    if spec not in summaries:
        why = "There is no advice, since nothing is scored. `pytest benchmarks` says why."
    elif summaries[spec].info.outdated:
        why = "There is no advice, since the task or the grading has changed. Run `pytest benchmarks`."
    else:
        why = on_advice(summaries[spec])
    every_demo = tuple(range(1, len(spec.source.task.demos) + 1))
    return Advised(spec, every_demo, f"{', '.join(spec.entry.key)}: {why} {_TODAYS}")
