"""A recorded search, followed along its stored path and scored as the grading now stands."""

from dataclasses import replace
from functools import cached_property

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.experiments.experiment import SEARCH
from icl_bench.experiments.search import decide, departure, facts_of, missing_rows, replay
from icl_bench.runner.cell import Cell
from icl_bench.runner.searching.answers import problem_of, recorded_outcomes, run_rounds
from icl_bench.runner.searching.constant import constant_score
from icl_bench.runner.searching.differences import differing_rows
from icl_bench.runner.searching.fields import fields_of_search
from icl_bench.runner.searching.health import diagnose
from icl_bench.store.outcomes import columns_for, write_rows
from icl_bench.store.search_records import SearchRecord, read_record
from icl_bench.store.searches import SearchResult


class OutdatedSearchError(BenchError):
    """The task has changed, so that the recording no longer holds its search."""


class SearchReplay:
    """`fault` is what stopped this run's recording of the search, if anything did."""

    def __init__(self, cell: Cell, fault: str | None = None) -> None:
        self.cell, self.spec, self._fault = cell, cell.spec, fault
        self._problem = problem_of(cell)

    @cached_property
    def result(self) -> SearchResult:
        cell, path = self.cell, self._record.path
        if reason := missing_rows(self._problem, path):
            raise OutdatedSearchError(self._record_again(f"the search cannot be replayed, since {reason}"))
        outcomes = run_rounds(replay(self._problem, path), self._answer)
        if fault := diagnose(cell, outcomes):
            raise BenchError(f"{self.spec.id} is not scored: {fault}")
        notes = [departure(self._problem, path, outcomes)]
        if path.margin != self._problem.margin:
            notes.append(f"The search keeps its margin of {100 * path.margin:g} points. Record it again for another.")
        facts = facts_of(self._problem, path, with_text=self.spec.source.files is not None)
        facts = replace(
            facts,
            differing=differing_rows(path, facts, outcomes, cell.grader),
            commonest_share=max(facts.commonest_share, round(constant_score(cell, outcomes), 6)),
        )
        has_fields = cell.sample.task.answers.scorer == "json"
        return SearchResult(
            info=cell.info,
            path=path,
            facts=facts,
            rows=write_rows(SEARCH, outcomes, columns_for(cell.info.grading)),
            notes=tuple(filter(None, notes)),
            fields=fields_of_search(cell, decide(path, facts, outcomes)) if has_fields else {},
        )

    def used_digests(self) -> set[str]:
        """The cassette's lines that the search needs. Where it was stopped, a resumed one may need others."""
        if not self.result.path.finished:
            raise BenchError("Its search was stopped before its end, so record it in full first.")
        return self.cell.used_digests()

    @cached_property
    def _record(self) -> SearchRecord:
        if self._fault:
            raise BenchError(f"{self.spec.id}: {self._fault}")
        if record := read_record(self.cell.cassette.path):
            return record
        raise BenchError(self._record_again("no search is recorded"))

    def _answer(self, trials: list[Trial]) -> list[Outcome]:
        outcomes = recorded_outcomes(self.cell, trials, self._record.unanswerable)
        # A search that was stopped can lack its last calls, and then decides on what it has.
        if outcomes and (len(outcomes) == len(trials) or not self._record.path.finished):
            return outcomes
        lacking = f"{len(trials) - len(outcomes)} of the {len(trials)} replies of the search are not recorded"
        raise (OutdatedSearchError if self.cell.cassette.replies else BenchError)(self._record_again(lacking))

    def _record_again(self, cause: str) -> str:
        advice = "With OPENAI_BASE_URL or --icl-base-url set, record it:"
        return f"{self.spec.id}: {cause}. {advice}\n  {self.spec.record_command}"
