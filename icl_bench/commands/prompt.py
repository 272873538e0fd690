import json
import sys
from argparse import Namespace

from icl_bench.commands.advised import advised_prompt
from icl_bench.commands.context import open_study
from icl_bench.prompts import Prompter
from icl_bench.tasks.questions import new_query


def run(arguments: Namespace) -> None:
    spec, demos, remark = advised_prompt(open_study(arguments), arguments)
    task, settings = spec.source.task, spec.run.settings
    prompter = Prompter(task, spec.entry.strategy, settings.layout, settings.system)
    prompt = prompter.prompt(new_query(task, arguments.question), demos)
    print(remark, file=sys.stderr)
    print(json.dumps({"prompt": prompt} if isinstance(prompt, str) else prompt, indent=2))
