"""Runs a search against the endpoint, and stores its path as it grows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.experiments.search import SearchPath, forecast, search
from icl_bench.llm.faults import CapReachedError, ContextOverflowError, FilteredPromptError, PromptError
from icl_bench.llm.recorder import Recorder
from icl_bench.runner.cell import Cell
from icl_bench.runner.searching.answers import problem_of, reason_to_start_anew, recorded_outcomes, run_rounds
from icl_bench.runner.searching.embedding import embedder, embeddings_of
from icl_bench.runner.searching.health import diagnose
from icl_bench.runner.searching.sizing import Caps, outcomes_so_far, problem_within
from icl_bench.store.search_records import SearchRecord, read_record, write_record

# Every search asks today's prompt on its first queries. Asked first, they show a wrong setting and what a call costs.
_PILOT_QUERIES, _TOLERATED_IN_PILOT = 8, 0.9
# Failures that asking again would not mend. The search goes on without these prompts.
_LASTING = {ContextOverflowError: "overflow", FilteredPromptError: "content_filter"}


class SearchRecording:
    """`ask` records what some trials lack and says whether any reply arrived. It adds what fails to `failures`."""

    def __init__(
        self,
        cell: Cell,
        recorder: Recorder,
        ask: Callable[[Sequence[Trial]], bool],
        failures: Mapping[str, PromptError],
    ) -> None:
        self._cell, self._recorder, self._ask, self._failures = cell, recorder, ask, failures
        stored = read_record(cell.cassette.path)
        if stored and (reason := reason_to_start_anew(cell, stored)):
            recorder.progress.say(f"the search starts anew, since {reason}. Recorded replies are used again.")
            stored = None
        self._path = stored.path if stored else None
        self._unanswerable = dict(stored.unanswerable) if stored else {}
        self._is_capped = False

    def record(self, caps: Caps) -> None:
        cell = self._cell
        so_far = outcomes_so_far(cell)
        if not so_far:
            forecast(problem_within(cell, caps, []))  # refuses too few queries or too small a cap, before any call
            pilot = [Trial(query, cell.sample.demos) for query in problem_of(cell).labelled[:_PILOT_QUERIES]]
            self._check_health(self._answer(pilot), _TOLERATED_IN_PILOT)
        embed = embedder(embeddings_of(cell.spec), self._recorder) if cell.spec.entry.embedding_model else None
        # A budget becomes a number of calls by an estimate. What that leaves over is spent in a further pass.
        while not self._is_capped:
            before = len(so_far)
            with suppress(CapReachedError):  # while embedding; the path so far is stored
                rounds = search(problem_within(cell, caps, so_far), self._path, self._store, embed)
                so_far = run_rounds(rounds, self._answer_round)
            if caps.dollars is None or len(so_far) == before:
                break
        if self._path and self._path.finished and self._is_capped:  # edited rows still lack their replies
            self._store(replace(self._path, finished=False))
        if self._path:
            cell.spec.run.remember(cell.spec.entry)

    def _answer_round(self, trials: list[Trial]) -> list[Outcome]:
        outcomes = self._answer(trials)
        if self._path and not self._path.contenders:
            self._check_health(self._cell.outcomes_so_far())
        return outcomes

    def _answer(self, trials: list[Trial]) -> list[Outcome]:
        cell = self._cell
        try:
            while (lacking := self._lacking(trials)) and self._ask(lacking):
                pass  # a judge's calls follow the model's
        except CapReachedError:
            self._is_capped = True
        if lasting := {digest: why for digest, error in self._failures.items() if (why := _LASTING.get(type(error)))}:
            self._unanswerable |= lasting
            if self._path:
                self._store(self._path)
        if not self._is_capped and (lacking := self._lacking(trials)):
            errors = (self._failures.get(request.digest()) for request in cell.lacking_requests(lacking))
            cause = next(filter(None, errors), None)
            no_reply = f"{len(lacking)} calls got no reply: {cause}. The same command asks for them again."
            raise BenchError(cell.judging.fault(lacking) or no_reply)
        return recorded_outcomes(cell, trials, self._unanswerable)

    def _lacking(self, trials: list[Trial]) -> list[Trial]:
        unanswered = self._cell.unanswered(trials)
        return [trial for trial in unanswered if self._cell.request(trial).digest() not in self._unanswerable]

    def _check_health(self, outcomes: Sequence[Outcome], tolerated: float = 0.5) -> None:
        if fault := diagnose(self._cell, outcomes, tolerated):
            raise BenchError(f"the search was stopped: {fault}")

    def _store(self, path: SearchPath) -> None:
        self._path = path
        self._cell.spec.run.remember(self._cell.spec.entry)
        write_record(self._cell.cassette.path, SearchRecord(path, self._unanswerable))
