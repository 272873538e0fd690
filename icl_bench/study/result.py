"""What a cell of the study stores, and how a run's results meet the stored ones without mixing different worlds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

from icl_bench.core import BenchError, Score, Trial
from icl_bench.grading.json_values import FieldResult
from icl_bench.store.outcomes import Arm
from icl_bench.store.results import CellInfo, CellResult, Measured

if TYPE_CHECKING:
    from icl_bench.study.cell import StudyCell

# Opens the cell that gave a stored result, as the task and the grading now stand.
Reopen = Callable[[CellInfo], "StudyCell"]


@dataclass(frozen=True)
class Tallies:
    """What the reports count from whole replies and golds, which the stored outcomes do not hold."""

    fields: Sequence[FieldResult] = ()
    labels_read: int = 0
    not_bare: int = 0


@dataclass(frozen=True)
class StudyResult(CellResult):
    FOLDER: ClassVar[str] = "outcomes"

    tallies: dict[str, Tallies] = field(default_factory=dict)  # by experiment

    def measured(self) -> dict[str, Measured]:
        found = {}
        # Golds are not stored, but a right answer gives one away.
        is_classes = self.info.kind in ("label", "yesno") and self.info.grading == "exact"
        right = (one for arm in self.rows for one in self.outcomes_of(arm) if one.right) if is_classes else ()
        labels = {outcome.trial.query: outcome.answer or "" for outcome in right}
        for metric, arm in (("all_demos", Arm("all_demos")), ("one_expected", Arm("matrix"))):
            scores = defaultdict(list)
            for trial, _, score in self.outcomes_of(arm):
                scores[trial.query].append(score.value)
            found[metric] = Measured({query: fmean(values) for query, values in scores.items()}, labels=labels)
        return found

    def joined(self, newer: "StudyResult") -> "StudyResult":
        return StudyResult(newer.info, self.rows | newer.rows, self.tallies | newer.tallies)

    def description(self) -> dict[str, Any]:
        """In one order, whichever test came first."""
        described = super().description()
        return described | {"tallies": dict(sorted(described["tallies"].items()))}


def updated_results(reports: Path, fresh: Iterable[StudyResult], reopen: Reopen) -> list[StudyResult]:
    """All that the reports should hold after a run."""
    results = {reports / result.path_of(reports, result.info.key): result for result in fresh}
    for path in StudyResult.stored_in(reports):
        new = results.get(path)
        try:
            old = StudyResult.read(path)
        except BenchError:
            if new is None or new.missing_arms:
                raise
            continue  # a complete result needs nothing from the stored one, so it mends a damaged file
        results[path] = _combined(old, new, reopen) if new else still_true(old, reopen, trust_same_task=True)
    return sorted(results.values(), key=lambda result: result.info.key)


def _combined(old: StudyResult, new: StudyResult, reopen: Reopen) -> StudyResult:
    """Sets of queries never mix."""
    if new.info.queries >= old.info.queries and new.rows.keys() >= {*old.info.arms, *new.info.arms}:
        return new
    old = still_true(old, reopen)
    if _world(old.info) == _world(new.info):
        fuller, other = sorted((new.info.arms, old.info.arms), key=len, reverse=True)
        both, arms = old.joined(new), tuple(dict.fromkeys(fuller + other))
        outdated = old.info.outdated and len(both.rows) < len(arms)
        return replace(both, info=replace(new.info, arms=arms, outdated=outdated))
    if old.info.outdated or _world(replace(old.info, queries=0)) != _world(replace(new.info, queries=0)):
        return replace(new, info=replace(new.info, outdated=bool(new.missing_arms)))
    return old if new.info.queries < old.info.queries or (new.missing_arms and not old.missing_arms) else new


def _world(info: CellInfo) -> object:
    return info.settings, info.task_digest, info.grading, info.pass_score, info.queries


def still_true(old: StudyResult, reopen: Reopen, *, trust_same_task: bool = False) -> StudyResult:
    """A stored result without the arms that replay would now score otherwise."""
    try:
        study = reopen(old.info)
        now = study.cell.info
    except BenchError:
        return old  # without its task or its recording, nothing shows that it has changed
    has_changed = _world(now) != _world(old.info)
    if not has_changed:  # an earlier release stored no digests of the prompt
        old = replace(old, info=replace(old.info, prompt=now.prompt))
    # A user's grader can change without a trace, so only replay can vouch for its scores.
    if trust_same_task and not has_changed and now.grading == "exact":
        return old
    arms = tuple(study.arms_of(dict.fromkeys(name for name, _ in old.info.arms if name in study.catalog)))
    stored, again = [arm for arm in arms if arm in old.rows], StudyResult(now, {})
    for arm in stored:
        with suppress(BenchError):  # a reply is missing
            again = again.joined(study.result([arm]))
    kept = [arm for arm in again.rows if _scores(again, arm) == _scores(old, arm)]
    if not has_changed and len(kept) == len(again.rows):
        return StudyResult(replace(old.info, arms=arms), {arm: old.rows[arm] for arm in stored}, old.tallies)
    return replace(study.result(kept), info=replace(now, arms=arms, outdated=old.info.outdated or kept != stored))


def _scores(result: StudyResult, arm: Arm) -> list[tuple[Trial, Score]]:
    return [(outcome.trial, outcome.score) for outcome in result.outcomes_of(arm)]
