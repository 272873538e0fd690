import json
import sys
from argparse import Namespace

from icl_bench.analysis.summary import Summary
from icl_bench.commands.context import open_study, results_of_one_task
from icl_bench.core.errors import BenchError
from icl_bench.prompts import Prompter
from icl_bench.reporting.findings import on_advice
from icl_bench.tasks.questions import new_query


def run(arguments: Namespace) -> None:
    study = open_study(arguments)
    summaries = [(Summary(result), result) for result in results_of_one_task(study, arguments)]
    advised = [(summary, result, summary.advice) for summary, result in summaries if summary.advice]
    if not advised:
        raise BenchError("The study is incomplete, so there is no advice. Run `pytest benchmarks` in full.")
    summary, result, advice = max(advised, key=lambda one: one[0].metrics["all_demos", None].value)
    info, task = result.info, study.cell_behind(result).sample.task
    prompter = Prompter(task, info.strategy, info.settings.layout, info.settings.system)
    prompt = prompter.prompt(new_query(task, arguments.question), advice.demos)
    why = " (the more accurate one with all demos; --strategy picks another)" if len(advised) > 1 else ""
    print(f"{info.dataset}, {info.strategy}{why}: {on_advice(summary)}", file=sys.stderr)
    print(json.dumps({"prompt": prompt} if isinstance(prompt, str) else prompt, indent=2))
