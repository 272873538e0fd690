"""One search on one cell: record what it lacks, then follow its stored path and decide."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, median
from typing import TYPE_CHECKING

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.engine import health
from icl_bench.engine.cell import Cell
from icl_bench.engine.loop import Player, Rounds, play, why_unanswered
from icl_bench.grading.json_values import FieldResult, field_results
from icl_bench.grading.wording import Wording
from icl_bench.llm.faults import CapReachedError, StopError
from icl_bench.search.bill import bill_of, embeddings_of
from icl_bench.search.changes import departure, has_other_rows, missing_rows, new_queries, unheeded_groups
from icl_bench.search.decision import Decision, decide, today_labelled
from icl_bench.search.evidence import Evidence, facts_of
from icl_bench.search.path import TODAY, SearchPath, read_path, write_path
from icl_bench.search.plan import Caps, dollars_to_come, lessons_within, problem_within
from icl_bench.search.preparing import notes_on_teaching, stored_path, teach
from icl_bench.search.problem import Problem, problem_of
from icl_bench.search.recorded import earlier_tries, outcomes_along, path_to_resume, pilot_trials
from icl_bench.search.result import OutdatedSearchError, SearchResult
from icl_bench.search.rounds import search
from icl_bench.search.schedule import forecast
from icl_bench.store.outcomes import SEARCH, write_rows

if TYPE_CHECKING:
    from icl_bench.engine.recording import Recording

_WITH_PARTIAL_CREDIT = ("contains", "f1", "set", "json", "chrf")
_CONSTANTS_TO_TRY = 2
_LONGEST_NON_LABEL = 80
_NO_CAPS = Caps(None, None)


def run_search(cell: Cell, recording: "Recording | None" = None, caps: Caps = _NO_CAPS) -> SearchResult:
    """`tune` and the benchmark both call this. Without a recording, nothing is sent."""
    if recording:
        _Recorder(cell, recording, caps).record()
    return _replay(cell)


class _Recorder:
    """Takes the search through its rounds against the endpoint, and stores its path as it grows."""

    def __init__(self, cell: Cell, recording: "Recording", caps: Caps) -> None:
        self._cell, self._recording, self._caps = cell, recording, caps
        self._path, reason = path_to_resume(cell)
        self._earlier_tries = () if self._path else earlier_tries(cell)
        if reason:
            recording.progress.say(f"the search starts anew, since {reason}. Recorded replies are used again.")

    def record(self) -> None:
        try:
            self._search()
            is_finished = bool(self._path and self._path.finished)
        except CapReachedError as cap:
            if not self._path:
                raise BenchError(f"{self._cell.spec.id}: it stopped before its first test. {cap}") from None
            is_finished = False  # even if it once was: edited rows still lack their replies
        except StopError:
            raise
        except BenchError as fault:
            raise BenchError(f"{self._cell.spec.id}: {fault}") from None
        if self._path:
            self._store(replace(self._path, finished=is_finished), "" if is_finished else self._caps.flags)

    def _search(self) -> None:
        cell, caps, spec = self._cell, self._caps, self._cell.spec
        if not (so_far := outcomes_along(cell, self._path)):
            # This refuses too few queries or too small a cap, before any call.
            forecast(problem_within(cell, caps, None, cell.outcomes(pilot_trials(cell))))
            self._check_health(so_far := self._answers(pilot_trials(cell)), health.TOLERATED_AT_FIRST)
        if not self._path:
            teach(cell, lessons_within(cell, caps), self._answers, lambda one: self._recording.send(cell, [one]))
        embed = (
            partial(self._recording.embed, spec.prices_of("embedding"), store)
            if (store := embeddings_of(cell))
            else None
        )
        # A budget becomes a number of calls by an estimate. What that leaves over is spent in a further pass.
        while True:
            before = len(so_far)
            problem = replace(problem_within(cell, caps, self._path, so_far), earlier_tries=self._earlier_tries)
            so_far = self._play(search(problem, self._path, self._on_path, embed, cell.down))
            if caps.dollars is None or len(so_far) == before:
                return

    def _answers(self, trials: Sequence[Trial]) -> list[Outcome]:
        return self._play(_one_round(trials))

    def _play(self, rounds: Rounds[list[Outcome]]) -> list[Outcome]:
        player = Player(rounds)
        try:
            play(self._cell, [player], self._ask)
        finally:
            if self._path and self._cell.unanswerable:  # however it ends, these are not asked again
                self._store(self._path)
        if player.result is None:
            lacking = self._cell.unanswered(player.trials)
            raise BenchError(why_unanswered(self._cell, lacking, self._recording.failures))
        return player.result

    def _ask(self, trials: Sequence[Trial]) -> bool:
        self._recording.check_outlook(partial(dollars_to_come, self._cell, self._caps, self._path))
        return self._recording.ask(self._cell, trials)

    def _on_path(self, path: SearchPath) -> None:
        if self._path and not self._path.has_named_picks:
            self._check_health(self._cell.outcomes_so_far(), health.TOLERATED)
        self._store(path)

    def _check_health(self, outcomes: Sequence[Outcome], tolerated: float) -> None:
        if fault := _diagnose(self._cell, outcomes, tolerated):
            raise BenchError(f"the search was stopped: {fault}")

    def _store(self, path: SearchPath, stopped_at: str = "") -> None:
        cell = self._cell
        self._path = replace(path, stopped_at=stopped_at, unanswerable=dict(sorted((cell.unanswerable or {}).items())))
        cell.spec.run.remember(cell.spec.entry)
        if self._path != read_path(cell.cassette.path):
            write_path(cell.cassette.path, self._path)


def _one_round(trials: Sequence[Trial]) -> Rounds[list[Outcome]]:
    return (yield trials)


def _diagnose(cell: Cell, outcomes: Sequence[Outcome], tolerated: float) -> str | None:
    return health.diagnose(cell, outcomes, len(cell.sampled), tolerated, only_todays=True)


def _replay(cell: Cell) -> SearchResult:
    """It asks what the path holds, so a change of grading cannot lead to a prompt that was never recorded."""
    spec, path, problem = cell.spec, stored_path(cell), problem_of(cell)
    advice = f"With OPENAI_BASE_URL or --icl-base-url set, record it:\n  {spec.record_command}"
    if path is None:
        raise BenchError(f"{spec.id}: no search is recorded. {advice}")
    if reason := missing_rows(problem, path):
        raise OutdatedSearchError(f"{spec.id}: the search cannot be replayed, since {reason}. {advice}")
    outcomes, calls = outcomes_along(cell, path), path.calls
    # A search that was stopped can lack its last calls, and then decides on what it has.
    if not outcomes or (len(outcomes) < calls and path.finished):
        lacking = f"{spec.id}: {calls - len(outcomes)} of the {calls} replies of the search are not recorded. {advice}"
        raise (OutdatedSearchError if cell.cassette.replies else BenchError)(lacking)
    if fault := _diagnose(cell, outcomes, health.TOLERATED):
        raise BenchError(f"{spec.id} is not scored: {fault}")

    files = spec.source.files
    facts = facts_of(problem, path, with_text=files is not None)
    facts = replace(
        facts,
        differing=_differing_rows(cell, Evidence(path, facts, outcomes)),
        commonest_share=max(facts.commonest_share, round(_constant_score(cell, outcomes), 6)),
        bill=bill_of(cell, path),
        seconds=_seconds(cell, Evidence(path, facts, outcomes)),
        prompt_file=files.prompt.name if files and files.prompt else "",
    )
    evidence = Evidence(path, facts, outcomes, problem.prices)
    fields = _fields(cell, decide(evidence)) if cell.task.answers.scorer == "json" else {}
    non_labels = _non_labels(cell, evidence) if facts.labels and not all(one.answer for one in outcomes) else {}
    notes = (
        *filter(None, [departure(problem, path, outcomes)]),
        *_on_changes(problem, path),
        *_on_versions(cell),
        *notes_on_teaching(cell, path),
    )
    return SearchResult(cell.info, {SEARCH: write_rows(SEARCH, outcomes)}, path, facts, notes, fields, non_labels)


def _on_changes(problem: Problem, path: SearchPath) -> Iterator[str]:
    if path.margin != problem.margin:
        yield f"The search keeps its margin of {100 * path.margin:g} points. Record it again for another."
    if reason := unheeded_groups(problem, path):
        yield f"Its intervals are too narrow and may flatter retrieval, since {reason}. Record it again to search anew."
    if path.rows_digest and has_other_rows(problem, path):
        yield "Your rows have changed since the search. Its picks serve them as they were, until you run it again."
    if problem.offered > path.offered and (added := len(new_queries(problem, path)[0])):
        yield f"Rows that were added since the search have tested nothing yet: {added:,}. Record it again to ask them."


def _on_versions(cell: Cell) -> Iterator[str]:
    replies = cell.paid_for("model")
    if (undated := sum(not reply.model for reply in replies)) and any(reply.served for reply in replies):
        yield (
            f"{undated:,} replies are from an earlier icl-bench, which did not store the model's version. If the "
            "model has changed since, search again under a new --icl-run name."
        )


# These need whole replies and golds, which the stored outcomes do not hold.


def _seconds(cell: Cell, evidence: Evidence) -> dict[str, float]:
    timed: dict[int, dict[str, float]] = defaultdict(dict)
    for index, queries in evidence.path.asked() if evidence.path.variants else ():
        for query, outcome in evidence.outcomes(index, set(queries).difference(timed.get(index, ()))).items():
            if (reply := cell.cassette.replies.get(cell.request(outcome.trial).digest())) and reply.seconds is not None:
                timed[index][query] = reply.seconds
    return {str(index): round(median(times.values()), 3) for index, times in sorted(timed.items())}


def _differing_rows(cell: Cell, evidence: Evidence) -> dict[str, list[str]]:
    """For each contender, the unlabelled rows on which a label could set it apart from today's prompt."""
    path, unlabelled = evidence.path, evidence.facts.unlabelled
    differing: dict[str, list[str]] = {}
    for contender in (each for each in path.contenders if unlabelled and each.role != "menu"):
        pick, today = (evidence.outcomes(each, path.confirming_for(contender)) for each in (contender.candidate, TODAY))
        both = (query for query in unlabelled if query in pick and query in today)
        differing[contender.role] = [query for query in both if not cell.grader.scores_alike(pick[query], today[query])]
    return differing


def _constant_score(cell: Cell, outcomes: Sequence[Outcome]) -> float:
    """What one answer to every query scores. With partial credit, such as for an empty form, it need not be a gold.

    It is 0 under the other gradings, where the share of the commonest gold answer says all that can be said.
    """
    if cell.grader.name not in _WITH_PARTIAL_CREDIT:
        return 0.0
    asked = {outcome.trial.query for outcome in outcomes}
    queries = [query for query in cell.task.queries if query.id in asked]
    golds, given = Counter(query.answer for query in queries), Counter(one.answer for one in outcomes if one.answer)
    answers = {answer for counts in (golds, given) for answer, _ in counts.most_common(_CONSTANTS_TO_TRY)}
    return max(fmean(cell.grader.compare(query, answer) for query in queries) for answer in answers)


def _fields(cell: Cell, decisions: Sequence[Decision]) -> dict[str, list[FieldResult]]:
    """How each field of a JSON answer fared on the confirming queries, for today's prompt and each pick."""
    golds = {query.id: query.answer for query in cell.task.queries}  # unlabelled rows give no accuracy
    furthest = max((decision.pairs for decision in decisions), key=len)
    prompts = {"yours": [pair.today for pair in furthest]}
    prompts |= {decision.pick: decision.outcomes for decision in decisions}
    fewer = (decision for decision in decisions if len(decision.pairs) < len(furthest))
    prompts |= {f"yours beside {decision.pick}": [pair.today for pair in decision.pairs] for decision in fewer}
    return {
        name: field_results((outcome.answer, golds[outcome.trial.query]) for outcome in outcomes)
        for name, outcomes in prompts.items()
        if outcomes and all(outcome.trial.query in golds for outcome in outcomes)
    }


def _non_labels(cell: Cell, evidence: Evidence) -> dict[str, dict[str, str]]:
    """What the replies of today's prompt and each pick say in place of a label, such as one that is made up."""
    wording, labels = Wording(cell.recipes[""].prompt), evidence.facts.labels

    def said(reply: str) -> str:
        answer = wording.whole_answer(reply, cut_off=False) or reply.strip()
        return answer.partition("\n")[0].strip().removesuffix(".")[:_LONGEST_NON_LABEL]

    prompts = {"yours": today_labelled(evidence)} | {decision.pick: decision.outcomes for decision in decide(evidence)}
    return {
        name: {one.trial.query: said(one.reply.text) for one in own if not one.answer and one.trial.query in labels}
        for name, own in prompts.items()
    }
