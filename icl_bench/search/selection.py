"""Which searches a command runs."""

from dataclasses import replace

from icl_bench.core import BenchError
from icl_bench.engine.options import Options, parse_options
from icl_bench.engine.precedence import has_its_files
from icl_bench.engine.roles import Split
from icl_bench.engine.selection import Selection
from icl_bench.engine.spec import CellSpec
from icl_bench.store import upgrade
from icl_bench.store.runs import Entry, Run

SEARCH_SPLIT = Split(most_demos=32, share=1 / 4, fewest_demos=0, has_pool=True, sets_aside=False)


def searches_of(selection: Selection) -> list[CellSpec]:
    specs = (_spec(selection, run, key) for run in selection.runs for key in _keys_of(selection, run))
    return [spec for spec in specs if spec]


def _keys_of(selection: Selection, run: Run) -> list[tuple[str, str]]:
    if selection.is_for_recording:
        return selection.keys_to_record if selection.options.search else []
    keys, strategies = [key for key in run.searches if selection.includes(*key)], selection.strategies
    if selection.options.search:  # one that was named and is not recorded fails with the command that records it
        searched = {d for rival in selection.runs for d, s in rival.searches if s in strategies}
        keys += [(dataset, strategies[0]) for dataset in selection.named if dataset not in searched]
    return keys


def _spec(selection: Selection, run: Run, key: tuple[str, str]) -> CellSpec | None:
    options, stored = selection.options, run.searches.get(key)
    earlier = stored or next((line for line in reversed(run.lines) if line.dataset == key[0]), None)
    entry = stored or Entry(*key, search=True, inherits=key in upgrade.unlisted_cassettes(run))
    if selection.is_for_recording:
        kept = {name: getattr(options, name) or getattr(entry, name) for name in ("embedding_model", "metric")}
        entry = replace(entry, limit=options.limit, sets_rows_aside=False, **kept)
    split = replace(SEARCH_SPLIT, sets_aside=entry.sets_rows_aside)
    return selection.spec(run, entry, split, earlier, earlier or entry)


def check_search_is_alone(run: Run, key: tuple[str, str], options: Options) -> None:
    """Only the latest search has a path, so nothing says which replies an earlier recording needs."""
    latest = run.searches[key]
    if latest.inherits and key not in run.largest_cells():
        raise BenchError("It also holds a study that was stopped before its end, so record that in full first.")
    for line in (line for line in run.lines if line.search and line.key == key):
        names = (
            "task",
            "margin",
            "embedding_model",
            "metric",
            "sets_rows_aside",
            "models",
            "teacher",
            "rewrite",
            "only",
        )
        is_another = any(getattr(line, name) != getattr(latest, name) for name in names)
        if is_another and has_its_files(parse_options(line.task or {}, options.root)):
            raise BenchError("It also holds a search under earlier flags, whose replies those flags would use again.")
