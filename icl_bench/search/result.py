"""A search's result: what the reports store of it, and all that they say of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from icl_bench.core import BenchError, Outcome
from icl_bench.grading.json_values import FieldResult
from icl_bench.llm.prices import mean_tokens
from icl_bench.search.audit import Suspect, suspects
from icl_bench.search.decision import Decision, decide
from icl_bench.search.evidence import Evidence, Facts, overflowed
from icl_bench.search.path import TODAY, Candidate, SearchPath
from icl_bench.search.ranking import Tried, tried
from icl_bench.stats import Estimate, mean, share
from icl_bench.store.outcomes import SEARCH
from icl_bench.store.results import CellKey, CellResult, Measured


class OutdatedSearchError(BenchError):
    """The task has changed, so that the recording no longer holds its search."""


@dataclass(frozen=True)
class SearchResult(CellResult):
    """It holds the text of the user's own demos, and none of a published dataset."""

    FOLDER: ClassVar[str] = "searches"

    path: SearchPath
    facts: Facts
    notes: tuple[str, ...] = ()  # on the replay; the path has those on the recording
    # Under the json scorer, for "yours" and each pick. They are kept here, since a stored answer is cut short.
    fields: Mapping[str, list[FieldResult]] = field(default_factory=dict)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Without the text of the replies, which is in the cassette."""
        return self.outcomes_of(SEARCH)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.path, self.facts, self.outcomes)

    @cached_property
    def decisions(self) -> tuple[Decision, Decision]:
        return decide(self.evidence)

    @property
    def shortest(self) -> Decision:
        return self.decisions[0]

    @property
    def best(self) -> Decision:
        return self.decisions[1]

    @property
    def today(self) -> Candidate:
        return self.path.candidates[TODAY]

    @cached_property
    def recommended(self) -> Decision | None:
        """The pick to ship, or None for today's prompt."""
        if self.best.verdict == "better" and not self._no_better_than_a_constant(self.best):
            return self.best
        if self.nothing_works:
            return None
        if self.shortest.confirmed and self.shortest.candidate != self.today:
            return self.shortest
        return self.best if self.best.confirmed and self._is_cheaper(self.best) else None

    @cached_property
    def today_confirming(self) -> list[Outcome]:
        """Today's outcomes on the queries of the pick that was tested furthest."""
        return [pair.today for pair in max((decision.pairs for decision in self.decisions), key=len)]

    @cached_property
    def today_labelled(self) -> list[Outcome]:
        """Today's prompt was not chosen, so the choosing queries measure it as fairly as the others."""
        unlabelled = set(self.facts.unlabelled)
        outcomes = [*self.evidence.choosing[TODAY].values(), *self.today_confirming]
        return [outcome for outcome in outcomes if outcome.trial.query not in unlabelled]

    @property
    def today_shown(self) -> list[Outcome]:
        """Those that give today's accuracy beside the picks': from the same queries, if they have labels."""
        return self.today_labelled if self.path.unlabelled or not self.today_confirming else self.today_confirming

    @cached_property
    def today_shown_accuracy(self) -> Estimate:
        return mean([outcome.score.value for outcome in self.today_shown])

    @cached_property
    def today_accuracy(self) -> Estimate:
        return mean([outcome.score.value for outcome in self.today_labelled])

    @property
    def nothing_works(self) -> bool:
        """Today's prompt is not shown to beat always giving the commonest answer, so matching it is worth nothing."""
        return bool(self.path.contenders) and self.today_accuracy.low <= self.facts.commonest_share

    @property
    def commonest_label(self) -> str | None:
        return Counter(self.facts.labels.values()).most_common(1)[0][0] if self.facts.labels else None

    @cached_property
    def too_long_for_today(self) -> int:
        """On how many queries today's prompt overflowed the context."""
        asked = self.evidence.outcomes(TODAY, [*self.path.choosing, *self.path.confirming])
        return sum(map(overflowed, asked.values()))

    def nearest_label(self, selector: str, queries: Iterable[str]) -> Estimate | None:
        """What copying the label of the nearest row gets, which needs no model. A user's grader needs a reply."""
        if "pytest_icl_grade" in self.info.grading:
            return None
        nearest, facts = self.path.retrieved.get(selector, {}), self.facts
        known = [query for query in queries if query in nearest and query in facts.labels]
        return share([facts.rows[nearest[query][0]].label == facts.labels[query] for query in known]) if known else None

    @cached_property
    def without_a_model(self) -> Estimate | None:
        """What `best` must beat on the same queries, if it retrieves, to be worth a model."""
        best, queries = self.best.candidate, (outcome.trial.query for outcome in self.best.outcomes)
        return best and self.nearest_label(best.selector, queries)

    def uncovered(self, candidate: Candidate) -> Counter[str]:
        """The labels that no demo of a fixed set shows, with their numbers of queries."""
        shown = {self.facts.rows[row].label for row in candidate.rows}
        return Counter(label for label in self.facts.labels.values() if label not in shown)

    @cached_property
    def tried(self) -> list[Tried]:
        return tried(self.evidence)

    @cached_property
    def suspects(self) -> list[Suspect]:
        return suspects(self.evidence)

    def _no_better_than_a_constant(self, decision: Decision) -> bool:
        if not self.nothing_works:
            return False
        gained = self.today_accuracy.value + decision.change.value  # stands in where the rows came unlabelled
        return bool((gained if self.path.unlabelled else decision.accuracy) <= self.facts.commonest_share)

    def _is_cheaper(self, decision: Decision) -> bool:
        return bool(self.evidence.extra_tokens[self.path.candidates.index(decision.candidate)] < 0)

    def measured(self) -> dict[str, Measured]:
        """Each pick on its confirming queries. Today's prompt stands in for one that is not confirmed."""
        found: dict[str, Measured] = {}
        unlabelled = set(self.facts.unlabelled)
        for decision in self.decisions:
            outcomes = [pair.pick if decision.confirmed else pair.today for pair in decision.pairs]
            scores = {one.trial.query: one.score.value for one in outcomes if one.trial.query not in unlabelled}
            found[decision.pick] = Measured(scores, mean_tokens(one.reply for one in outcomes))
        return found


def updated_searches(
    reports: Path, fresh: Iterable[SearchResult], recorded: Iterable[CellKey], replay: Callable[[CellKey], SearchResult]
) -> tuple[list[SearchResult], list[CellKey]]:
    """All that the reports should hold, and the searches that they leave out because the task has changed.

    A search is small, so one that did not run is simply replayed.
    """
    results, outdated = {result.info.key: result for result in fresh}, []
    written_anew = {reports / SearchResult.path_of(reports, key) for key in results}
    others = (SearchResult.read(path) for path in SearchResult.stored_in(reports) if path not in written_anew)
    stored = {result.info.key: result for result in others}
    for key in sorted({*stored, *recorded} - results.keys()):
        try:
            result: SearchResult | None = replay(key)
        except OutdatedSearchError:
            outdated.append(key)
            continue
        except BenchError:
            result = None  # without its task or its recording, nothing shows that it has changed
        if key in stored:
            results[key] = result or stored[key]
    return [results[key] for key in sorted(results)], outdated
