import sys
import webbrowser
from argparse import Namespace

from icl_bench.commands.context import cell_behind, stored_results, study_options
from icl_bench.core.errors import BenchError
from icl_bench.experiments import Part
from icl_bench.reporting.explorer import explorer_html
from icl_bench.tasks.sources import UnavailableError


def run(arguments: Namespace) -> None:
    options, cells = study_options(arguments), []
    for result in stored_results(options, arguments.run, arguments.dataset, arguments.strategy):
        try:
            cells += [(result, cell_behind(options, result))] if Part("matrix") in result.parts else []
        except UnavailableError as error:
            print(f"Left out: {error}", file=sys.stderr)
    if not cells:
        raise BenchError("There is no matrix to explore. Run `pytest benchmarks` in full.")
    path = arguments.output or options.reports / "explorer.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(explorer_html(cells), "utf-8")
    print(f"Explorer: {path} (it holds dataset text, so keep it out of version control)")
    if not arguments.no_open:
        webbrowser.open(path.resolve().as_uri())
