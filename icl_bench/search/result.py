"""A search's result: what the reports store of it, and all that they say of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from pathlib import Path
from typing import ClassVar, Self

from icl_bench.core import BenchError, Outcome
from icl_bench.grading.json_values import FieldResult
from icl_bench.grading.recall import rare_labels
from icl_bench.llm.prices import mean_tokens, steady_tokens
from icl_bench.search.audit import Suspect, suspects
from icl_bench.search.contest import Contest
from icl_bench.search.decision import Decision, decide, today_labelled
from icl_bench.search.evidence import Evidence, Facts, has_no_score
from icl_bench.search.path import TODAY, Candidate, SearchPath
from icl_bench.search.pool import FEWEST_GROUPS
from icl_bench.search.ranking import Tried, tried
from icl_bench.search.recommendation import is_likely_better, recommend
from icl_bench.stats import Estimate
from icl_bench.store.outcomes import SEARCH
from icl_bench.store.results import RECOMMENDED, CellKey, CellResult, Measured


class OutdatedSearchError(BenchError):
    """The task has changed, so that the recording no longer holds its search."""


@dataclass(frozen=True)
class SearchResult(CellResult):
    """It holds the text of the user's own demos, and none of a published dataset."""

    FOLDER: ClassVar[str] = "searches"

    path: SearchPath
    facts: Facts
    notes: tuple[str, ...] = ()  # on the replay; the path has those on the recording
    # Under the json scorer, for "yours" and each pick, and for "yours beside PICK" where that was asked fewer queries.
    # They are kept here, since a stored answer is cut short.
    fields: Mapping[str, list[FieldResult]] = field(default_factory=dict)
    # "yours" or a pick -> query -> what its reply said, where answers are classes and it named none of them.
    non_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Without the text of the replies, which is in the cassette."""
        return self.outcomes_of(SEARCH)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.path, self.facts, self.outcomes, self.info.prices)

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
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

    @property
    def has_chosen(self) -> bool:
        return self.best.candidate is not None

    @property
    def shown_picks(self) -> list[Decision]:
        """Nothing is shorter than a prompt with no demos."""
        picks = [each for each in self.decisions if each.candidate and (self.today.k or each.pick != "shortest")]
        return [each for each in picks if each.candidate != self.today or not self.path.variants]

    @cached_property
    def recommended(self) -> Decision | None:
        """The pick to ship, or None for today's prompt."""
        return self.recommendation(confirmed=False)

    def recommendation(self, *, confirmed: bool) -> Decision | None:
        picks = [each for each in self.decisions if each.pairs and each.candidate != self.today]
        if self.nothing_works:  # to be within the margin of it is worth nothing
            picks = [each for each in picks if is_likely_better(each) and self._beats_a_constant(each)]
        return recommend(picks, self.path.margin, confirmed=confirmed or self._has_few_groups)

    @cached_property
    def _has_few_groups(self) -> bool:
        return len(set(map(self.path.group_of, self.path.confirming))) < FEWEST_GROUPS

    @cached_property
    def today_confirming(self) -> list[Outcome]:
        """Today's outcomes on the queries of the pick that was tested furthest."""
        return [pair.today for pair in max((decision.pairs for decision in self.decisions), key=len)]

    @cached_property
    def today_labelled(self) -> list[Outcome]:
        return today_labelled(self.evidence)

    @property
    def today_shown(self) -> list[Outcome]:
        """Those that give today's accuracy beside the picks': from the same queries, if they have labels."""
        uses_all = self.path.raced or self.path.unlabelled or not self.today_confirming
        return self.today_labelled if uses_all else self.today_confirming

    @cached_property
    def today_shown_accuracy(self) -> Estimate:
        """Or the value of another metric, which gets no interval."""
        if not self.path.metric:
            return self.evidence.mean_score(self.today_shown)
        value = self.evidence.score(self.today_shown)
        return Estimate(value, value, value, len(self.today_shown))

    @cached_property
    def today_accuracy(self) -> Estimate:
        return self.evidence.mean_score(self.today_labelled)

    @property
    def nothing_works(self) -> bool:
        """Today's prompt is not shown to beat always giving the commonest answer, so matching it is worth nothing."""
        least = self.today_accuracy.value if self._has_few_groups else self.today_accuracy.low
        is_no_better = self.has_chosen and least <= self.facts.commonest_share
        return is_no_better and not self._finds_rare_labels(self.today_labelled)

    @property
    def commonest_label(self) -> str | None:
        return Counter(self.facts.labels.values()).most_common(1)[0][0] if self.facts.labels else None

    @cached_property
    def left_out(self) -> list[Outcome]:
        """Today's outcomes that have no score, and whose queries therefore count in no figure."""
        asked = self.evidence.outcomes(TODAY, self.path.used_queries())
        return list(filter(has_no_score, asked.values()))

    @cached_property
    def overflowing(self) -> list[Candidate]:
        """Those that were dropped since they did not fit the context where today's prompt did."""
        raced = Contest(self.evidence).tests if self.path.raced else []
        indices = {
            *self.evidence.overflowing,
            *(test.contender.candidate for test in raced if test.overflowed and not test.is_down),
        }
        return [self.path.candidates[index] for index in sorted(indices)]

    def nearest_label(self, selector: str, queries: Iterable[str]) -> Estimate | None:
        """What copying the label of the nearest row gets, which needs no model. A user's grader needs a reply."""
        if self.info.has_own_grader or self.path.metric:
            return None
        nearest, facts = self.path.retrieved.get(selector, {}), self.facts
        known = [query for query in queries if nearest.get(query) and query in facts.labels]
        is_right = {query: float(facts.rows[nearest[query][0]].label == facts.labels[query]) for query in known}
        return self.evidence.mean_of(is_right) if known else None

    @cached_property
    def without_a_model(self) -> Estimate | None:
        """What `best` must beat on the same queries, if it retrieves, to be worth a model."""
        best, queries = self.best.candidate, (outcome.trial.query for outcome in self.best.outcomes)
        return best and self.nearest_label(best.retrieval, queries)

    def model_of(self, candidate: Candidate) -> str:
        return self.path.variant_of(candidate).model or self.info.settings.model

    def wording_of(self, candidate: Candidate) -> str:
        return self.path.variant_of(candidate).wording or self.facts.prompt_file

    def usd_per_1000(self, candidate: Candidate, outcomes: Sequence[Outcome]) -> float:
        """As it would be served. NaN where a price or the tokens are not known."""
        dollars = self.evidence.dollars_for(candidate, steady_tokens([outcome.reply for outcome in outcomes]))
        return nan if dollars is None else 1000 * dollars

    def seconds_of(self, candidate: Candidate) -> float | None:
        return self.facts.seconds.get(str(self.path.candidates.index(candidate)))

    def outcomes_under(self, candidate: Candidate) -> list[Outcome]:
        index = self.path.candidates.index(candidate)
        asked = (query for other, queries in self.path.asked() if other == index for query in queries)
        return list(self.evidence.outcomes(index, asked).values())

    def uncovered(self, candidate: Candidate) -> Counter[str]:
        """The labels that no demo of a fixed set shows, with their numbers of queries."""
        shown = {self.facts.rows[row].label for row in candidate.rows}
        return Counter(label for label in self.facts.labels.values() if label not in shown)

    @cached_property
    def tried(self) -> list[Tried]:
        return Contest(self.evidence).tried() if self.path.raced else tried(self.evidence)

    @cached_property
    def suspects(self) -> list[Suspect]:
        return suspects(self.evidence) if self.path.rounds else []

    def _beats_a_constant(self, decision: Decision) -> bool:
        gained = self.today_accuracy.value + decision.change.value  # stands in where the rows came unlabelled
        accuracy = gained if self.path.unlabelled else decision.accuracy
        if self.path.metric:
            accuracy = self.evidence.mean_score(decision.outcomes).value
        return accuracy > self.facts.commonest_share or self._finds_rare_labels(decision.outcomes)

    def _finds_rare_labels(self, outcomes: Sequence[Outcome]) -> bool:
        """More often than a guess would that errs as often on the other rows. Accuracy cannot show that."""
        golds, rare = self.facts.labels, rare_labels(self.facts.labels.values())
        labelled = [outcome for outcome in outcomes if outcome.trial.query in golds]
        found = [outcome for outcome in labelled if golds[outcome.trial.query] in rare]
        others = [outcome for outcome in labelled if golds[outcome.trial.query] not in rare]
        return (
            bool(found and others) and self.evidence.mean_score(found).low > 1 - self.evidence.mean_score(others).value
        )

    def continues(self, earlier: Self) -> bool:
        """It has also asked each prompt all that the earlier search did, and decides on the same metric."""
        is_alike = super().continues(earlier) and self.path.metric == earlier.path.metric
        return is_alike and earlier._asked() <= self._asked()

    def _asked(self) -> set[tuple[Candidate, str]]:
        return {(self.path.candidates[index], query) for index, queries in self.path.asked() for query in queries}

    def measured(self) -> dict[str, Measured]:
        """Today's prompt stands in for a pick that is neither confirmed nor recommended."""
        found, recommended = dict[str, Measured](), self.recommended
        for decision in self.decisions:
            is_shipped = decision.confirmed or (recommended and decision.candidate == recommended.candidate)
            outcomes = decision.outcomes if is_shipped else [pair.today for pair in decision.pairs]
            found[decision.pick] = self._measured(outcomes, decision if is_shipped else None)
        return {**found, RECOMMENDED: found[recommended.pick] if recommended else self._measured(self.today_confirming)}

    def _measured(self, outcomes: Sequence[Outcome], pick: Decision | None = None) -> Measured:
        unlabelled = set(self.facts.unlabelled)
        scores = {one.trial.query: one.score.value for one in outcomes if one.trial.query not in unlabelled}
        flattered = self.evidence.score(outcomes) - pick.accuracy if pick and self._is_corrected(pick) else 0.0
        tokens, model = (
            mean_tokens(one.reply for one in outcomes),
            self.model_of((pick and pick.candidate) or self.today),
        )
        other = "" if model == self.info.settings.model else model
        labels, groups = dict(self.facts.labels), dict(self.path.groups)
        return Measured(scores, tokens, labels, groups, flattered, other, self.facts.prices.get(other))

    def _is_corrected(self, pick: Decision) -> bool:
        return pick.change.n == self.path.raced and not self.path.metric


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
