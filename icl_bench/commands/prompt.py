import json
import sys
from argparse import Namespace

from icl_bench.commands.context import open_study
from icl_bench.reporting.formats import terminal_text
from icl_bench.reporting.search.decision import how_to_serve
from icl_bench.tuning.python_export import python_module
from icl_bench.tuning.shipping import ResultNames, prompt_to_ship


def run(arguments: Namespace) -> None:
    study, names = open_study(arguments), ResultNames(arguments.run, arguments.dataset, arguments.strategy)
    shipped = prompt_to_ship(study, names, arguments.pick, unconfirmed=arguments.unconfirmed)
    picked = shipped.prompt
    if arguments.python:
        text = python_module(picked, study.options.root, arguments.pick, unconfirmed=arguments.unconfirmed)
    else:
        prompt = picked.prompt(arguments.question)
        text = json.dumps({"prompt": prompt} if isinstance(prompt, str) else prompt, indent=2) + "\n"
    print(terminal_text(shipped.remark), file=sys.stderr)
    if picked.candidate.selector != "fixed":
        print(how_to_serve(picked.candidate), file=sys.stderr)
    print(text, end="")
