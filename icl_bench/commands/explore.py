import sys
import webbrowser
from argparse import Namespace

from icl_bench.commands.context import open_study
from icl_bench.core import BenchError
from icl_bench.reporting.explorer import explorer_html
from icl_bench.tasks import UnavailableError


def run(arguments: Namespace) -> None:
    study, cells = open_study(arguments), []
    for result in study.stored(arguments.run, arguments.dataset, arguments.strategy):
        try:
            cells.append((result, study.cell_with_replies(result)))
        except UnavailableError as error:
            print(f"Left out: {error}", file=sys.stderr)
    if not cells:
        raise BenchError("There is nothing to explore without the datasets. Get them with `icl-bench fetch`.")
    path = arguments.output or study.options.reports / "explorer.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(explorer_html(cells), "utf-8")
    print(f"Explorer: {path} (it holds dataset text, so keep it out of version control)")
    if not arguments.no_open:
        webbrowser.open(path.resolve().as_uri())
