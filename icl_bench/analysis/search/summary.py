"""All that the reports say of one search."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from icl_bench.analysis.search import exploration
from icl_bench.analysis.search.labels import nearest_label_accuracy
from icl_bench.core import Outcome
from icl_bench.experiments.search import Decision
from icl_bench.experiments.search.audit import Suspect, suspects
from icl_bench.experiments.search.evidence import Evidence, overflowed
from icl_bench.experiments.search.path import TODAY
from icl_bench.stats.intervals import Estimate, mean
from icl_bench.store.searches import SearchResult


class SearchSummary:
    def __init__(self, result: SearchResult) -> None:
        self.info, self.path, self.facts, self.rows = result.info, result.path, result.facts, result.rows
        self.outcomes: Sequence[Outcome] = result.outcomes
        self.fields = result.fields
        self.notes = (*result.path.notes, *result.notes)
        self.today = self.path.candidates[TODAY]
        self.evidence = Evidence(self.path, self.facts, {outcome.trial: outcome for outcome in self.outcomes})
        self.decisions = result.decisions
        self.shortest, self.best = self.decisions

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

    def nearest_label(self, decision: Decision) -> Estimate | None:
        """What a retrieved pick must beat to be worth a model, on the same queries."""
        if not decision.candidate or decision.candidate.selector == "fixed":
            return None
        queries = [pair.pick.trial.query for pair in decision.pairs]
        accuracy = nearest_label_accuracy(decision.candidate.selector, queries, self.path, self.facts)
        return accuracy if accuracy.n else None

    @cached_property
    def nearest_label_in_choosing(self) -> dict[str, Estimate]:
        """By selector."""
        path = self.path
        found = {name: nearest_label_accuracy(name, path.choosing, path, self.facts) for name in sorted(path.retrieved)}
        return {name: accuracy for name, accuracy in found.items() if accuracy.n}

    @cached_property
    def suspects(self) -> list[Suspect]:
        return suspects(self.evidence)

    @cached_property
    def tried(self) -> list[exploration.Tried]:
        return exploration.tried(self.evidence)

    @cached_property
    def reorderings(self) -> list[exploration.Reordering]:
        return exploration.reorderings(self.evidence)

    def dollars_a_call(self, outcomes: Sequence[Outcome]) -> float | None:
        """None without prices or token counts."""
        replies = [outcome.reply for outcome in outcomes if outcome.reply.prompt_tokens]
        if not (prices := self.info.prices) or not replies:
            return None
        return fmean(prices.cost_of(one._replace(completion_tokens=one.completion_tokens or 0)) or 0 for one in replies)

    @property
    def dollars(self) -> float | None:
        """What the search's calls to the model cost."""
        answered = [outcome for outcome in self.outcomes if not overflowed(outcome)]
        each = self.dollars_a_call(answered)
        return None if each is None else each * len(answered)

    def _no_better_than_a_constant(self, decision: Decision) -> bool:
        if not self.nothing_works:
            return False
        gained = self.today_accuracy.value + decision.change.value  # stands in where the rows came unlabelled
        return bool((gained if self.path.unlabelled else decision.accuracy) <= self.facts.commonest_share)

    def _is_cheaper(self, decision: Decision) -> bool:
        return bool(self.evidence.extra_tokens[self.path.candidates.index(decision.candidate)] < 0)
