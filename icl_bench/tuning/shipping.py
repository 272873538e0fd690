"""Which prompt to ship: a search's confirmed pick, else the study's advice, else today's prompt."""

from typing import NamedTuple

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.analysis.summary import Summary
from icl_bench.api import StudyFolder
from icl_bench.core import BenchError, need_one, unknown_name
from icl_bench.experiments.search import Candidate
from icl_bench.experiments.search.decisions import PICKS
from icl_bench.experiments.search.problem import row_ids
from icl_bench.reporting.findings import on_advice
from icl_bench.reporting.search.decision import headline, on_pick
from icl_bench.runner.searching.prompting import PickedPrompt
from icl_bench.runner.selection import CellSpec

_TODAYS = "This is today's prompt, with all demos."


class ResultNames(NamedTuple):
    """Which results are meant. None stands for any."""

    run: str | None = None
    dataset: str | None = None
    strategy: str | None = None


class Shipped(NamedTuple):
    prompt: PickedPrompt
    remark: str  # why it is this one
    is_for_lack_of_a_replay: bool = False  # a search is recorded, but no longer replays


def prompt_to_ship(
    study: StudyFolder, names: ResultNames, pick: str | None = None, *, unconfirmed: bool = False
) -> Shipped:
    if pick not in (None, *PICKS):
        raise unknown_name("pick", str(pick), PICKS)
    if unconfirmed and not pick:
        raise BenchError("Say which pick you want unconfirmed: shortest or best.")
    if searches := study.searches_named(*names):
        need_one("dataset", "DATASET", (spec.entry.dataset for spec in searches))
        need_one("model", "--model", (spec.run.settings.name for spec in searches))
        need_one("strategy", "--strategy", (spec.entry.strategy for spec in searches))
        return _from_search(study, searches[0], pick, unconfirmed)
    named = study.cells_named(*names)
    cells = [spec for spec in named if study.has_result(spec)] or named
    need_one("dataset", "DATASET", (spec.entry.dataset for spec in cells))
    need_one("model", "--model", (spec.run.settings.name for spec in cells))
    if pick:
        return _todays(study, cells[0], "No search is recorded, so there are no picks. `icl-bench tune` runs one.")
    return _from_study(study, cells)


def _todays(study: StudyFolder, spec: CellSpec, why: str) -> Shipped:
    return Shipped(study.picked_prompt(spec), f"{', '.join(spec.entry.key)}: {why} {_TODAYS}")


def _from_search(study: StudyFolder, spec: CellSpec, pick: str | None, unconfirmed: bool) -> Shipped:
    try:
        search = SearchSummary(study.replay_search(spec).result)
    except BenchError as fault:
        return _todays(study, spec, f"There is no decision. {fault}\n")._replace(is_for_lack_of_a_replay=True)
    decision = {"shortest": search.shortest, "best": search.best, None: search.recommended}[pick]
    if decision is None or decision.candidate is None:
        return _todays(study, spec, headline(search))
    remark = on_pick(search, decision)
    if not decision.confirmed and not unconfirmed:
        return _todays(study, spec, f"{remark} --unconfirmed gives it all the same.")
    return Shipped(study.picked_prompt(spec, decision.candidate), f"{', '.join(spec.entry.key)}: {remark}")


def _from_study(study: StudyFolder, cells: list[CellSpec]) -> Shipped:
    summaries = {spec: Summary(study.current_result(spec)) for spec in cells if study.has_result(spec)}
    advised = [(spec, summary, summary.advice) for spec, summary in summaries.items() if summary.advice]
    if advised:
        spec, summary, advice = max(advised, key=lambda one: one[1].metrics["all_demos", None].value)
        why = " (the more accurate one with all demos; --strategy picks another)" if len(advised) > 1 else ""
        rows = row_ids(spec.source.task)
        prompt = study.picked_prompt(spec, Candidate.fixed([rows[number - 1] for number in advice.demos]))
        return Shipped(prompt, f"{', '.join(spec.entry.key)}{why}: {on_advice(summary)}")

    spec = cells[0]
    if spec not in summaries:
        return _todays(study, spec, "There is no advice, since nothing is scored. `pytest benchmarks` says why.")
    if summaries[spec].info.outdated:
        why = "There is no advice, since the task or the grading has changed. Run `pytest benchmarks`."
        return _todays(study, spec, why)
    return _todays(study, spec, on_advice(summaries[spec]))
