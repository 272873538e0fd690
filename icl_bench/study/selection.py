"""Which cells of the study a command runs, at what size, and with which experiments."""

from dataclasses import replace

from icl_bench.engine.roles import STUDY_SPLIT
from icl_bench.engine.selection import Selection
from icl_bench.engine.spec import CellSpec
from icl_bench.store.runs import Entry, Run
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.experiment import Catalog
from icl_bench.tasks import BUILT_IN


def studies_of(selection: Selection, catalog: Catalog) -> list[CellSpec]:
    runs = [] if selection.options.search else selection.runs
    specs = (_spec(selection, catalog, run, key) for run in runs for key in _keys_of(selection, run))
    return list(filter(None, specs))


def stopped_studies_of(selection: Selection, catalog: Catalog) -> list[CellSpec]:
    """The unfinished recordings that a replay would name, each as the command that finishes it would run it."""
    runs = [] if selection.is_for_recording or selection.options.search else selection.runs
    lines = [(run, line) for run in runs for line in run.stopped_cells() if selection.includes(*line.key)]
    return [spec for run, line in lines if (spec := _spec(selection, catalog, run, line.key, line))]


def _keys_of(selection: Selection, run: Run) -> list[tuple[str, str]]:
    if selection.is_for_recording:
        return selection.keys_to_record
    options, strategies = selection.options, selection.strategies
    keys = [key for key in run.largest_cells() if selection.includes(*key)]
    # What was asked for by name and is not recorded runs too, and fails with the command that records it.
    rivals = [run] if options.model or options.run else selection.runs
    recorded = {key for rival in rivals for key in (*rival.largest_cells(), *rival.searches)}
    for dataset in selection.named:
        lacking = [(dataset, s) for s in strategies if (dataset, s) not in recorded]
        keys += lacking if options.strategy or len(lacking) == len(strategies) else []
    if not any(strategy in strategies for _, strategy in recorded) and not selection.named:
        keys += [(d, s) for d in dict.fromkeys(d for d, _ in run.largest_cells()) for s in strategies]
    return keys


def _spec(
    selection: Selection, catalog: Catalog, run: Run, key: tuple[str, str], stopped: Entry | None = None
) -> CellSpec | None:
    """None if the task does not run under the strategy."""
    # The latest recording of the dataset, under either strategy, says how its task is read.
    sibling = next((line for line in reversed(run.begun) if line.dataset == key[0]), None)
    read_like = sibling or next((line for line in run.searches.values() if line.dataset == key[0]), None)
    recorded = stopped or run.largest_cells().get(key)
    stored = recorded or Entry(*key, sibling.limit if sibling else None)
    graded_like = stored if recorded and not selection.is_for_recording else read_like or stored
    entry = _entry_to_run(selection, catalog, run, stored, stopped=stopped is not None)
    if not (spec := selection.spec(run, entry, STUDY_SPLIT, read_like, graded_like)):
        return None
    arms = (arm for name in entry.experiments for arm in catalog[name].arms(spec.source.demo_count))
    return replace(spec, arms=tuple(arms))


def _entry_to_run(selection: Selection, catalog: Catalog, run: Run, stored: Entry, *, stopped: bool) -> Entry:
    """Its size and its experiments. A replay goes by what was recorded, where the options do not say."""
    options, records = selection.options, selection.is_for_recording
    limit = stored.limit if stopped else options.limit or (None if records else stored.limit)
    same_size = [stored] if stopped else [line for line in run.cells if (line.key, line.limit) == (stored.key, limit)]
    controls = options.controls or (not records and any(line.controls for line in same_size))
    # The chosen set depends on the sample, so a smaller limit cannot replay a larger one's.
    advice = controls or (stored.dataset not in BUILT_IN and (records or same_size))
    runs_group = {"study": True, "advice": advice, "controls": controls}
    left_out = set() if records else _added_since(stored)
    experiments = tuple(name for name, one in catalog.items() if runs_group[one.group] and name not in left_out)
    return replace(stored, limit=limit, controls=controls, experiments=experiments, unfinished=False)


def _added_since(recorded: Entry) -> set[str]:
    """The built-in experiments that a later release has added to the groups of a recording. Replay leaves them out."""
    groups = {one.group for name, one in BUILT_IN_EXPERIMENTS.items() if name in recorded.experiments}
    return {name for name, one in BUILT_IN_EXPERIMENTS.items() if one.group in groups}.difference(recorded.experiments)
