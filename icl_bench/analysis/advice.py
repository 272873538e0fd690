"""How many demos to keep: the fewest that are no worse than all of them, within a margin."""

from dataclasses import dataclass

from icl_bench.analysis.table import OutcomeTable, Tokens
from icl_bench.stats.intervals import Estimate, change, mean_score, queries_to_decide


@dataclass(frozen=True)
class Candidate:
    """A shorter prompt, compared with all demos on the same queries."""

    k: int
    accuracy: Estimate
    change: Estimate
    status: str  # enough, worse or undecided
    queries_needed: int | None
    tokens: Tokens | None
    demos: tuple[int, ...] | None  # None where each query had its own random demos

    @property
    def worst_loss(self) -> float:
        return max(0.0, -self.change.low)


@dataclass(frozen=True)
class Saving:
    """Per 1,000 queries, against all demos. A negative saving is a cost."""

    prompt_tokens: float
    completion_tokens: float
    dollars: float | None
    dollars_with_cache: float | None


@dataclass(frozen=True)
class Advice:
    demos: tuple[int, ...]  # the ones to keep
    random: list[Candidate]
    chosen: list[Candidate]
    evidence: Candidate | None  # what the count rests on; None where all demos stay
    confirmation: Candidate | None  # the kept set on the held-out half, if it was run
    open_question: Candidate | None  # of the shorter prompts that are undecided, the one that risks least
    saving: Saving | None


def _candidate(table: OutcomeTable, experiment: str, k: int) -> Candidate:
    scores, margin = table.scores(experiment, k), table.info.margin / 100
    differences = scores - table.scores("all_demos").loc[scores.index]
    estimate = change(differences)
    status = "enough" if estimate.low > -margin else "worse" if estimate.high < -margin else "undecided"
    needed = queries_to_decide(differences, -margin) if status == "undecided" else None
    fixed = experiment == "chosen_k"
    demos = tuple(map(int, table.rows(experiment, k)["demos"].iloc[0].split())) if fixed else None
    # Only half of the queries confirm a chosen set.
    needed = needed and needed * (2 if fixed else 1)
    return Candidate(k, mean_score(scores), estimate, status, needed, table.tokens(experiment, k), demos)


def _saving(table: OutcomeTable, short: Tokens | None) -> Saving | None:
    full, bare, prices = table.tokens("all_demos"), table.tokens("random_k", 0), table.info.prices
    if not (full and short and bare):
        return None

    def dollars(*, cache: bool) -> float | None:
        if not prices or (cache and prices.cached == prices.prompt):
            return None
        costs = []
        for tokens in (full, short):
            # A fixed set of demos is a prefix that every query shares: all that a bare prompt lacks.
            prefix = tokens.prompt - bare.prompt
            with_cache = prices.cost_with_cache(tokens.prompt, prefix, tokens.completion)
            costs.append(with_cache if cache else prices.cost(tokens.prompt, 0, tokens.completion))
        return 1000 * (costs[0] - costs[1])

    tokens = 1000 * (full.prompt - short.prompt), 1000 * (full.completion - short.completion)
    return Saving(*tokens, dollars(cache=False), dollars(cache=True))


def _fixed_set_tokens(table: OutcomeTable, confirmation: Candidate) -> Tokens | None:
    """The set ran on half of the queries, so carry its difference from all demos over to the whole."""
    everything, full = table.rows("all_demos"), table.tokens("all_demos")
    half = everything[everything["query"].isin(table.rows("chosen_k", confirmation.k)["query"])]
    if not (full and confirmation.tokens):
        return None
    return Tokens(
        full.prompt + confirmation.tokens.prompt - half["prompt_tokens"].mean(),
        full.completion + confirmation.tokens.completion - half["completion_tokens"].mean(),
    )


def advise(table: OutcomeTable) -> Advice | None:
    """None where an experiment that the advice needs is missing."""
    n = table.info.demos
    if not table.has_whole("matrix", "all_demos", "random_k"):
        return None
    random = [_candidate(table, "random_k", k) for k in table.counts("random_k")[:-1]]
    chosen = {k: _candidate(table, "chosen_k", k) for k in table.counts("chosen_k") if len(table.rows("chosen_k", k))}

    def evidence_for(candidate: Candidate) -> Candidate | None:
        fixed = chosen.get(candidate.k)
        if fixed and fixed.status != "undecided":
            return fixed if fixed.status == "enough" else None
        return candidate if candidate.status == "enough" else None

    evidence = next(filter(None, map(evidence_for, random)), None)
    count = evidence.k if evidence else n
    confirmation = chosen.get(count)
    best_alone = table.single_scores.mean().sort_values(ascending=False, kind="stable").index[:count]
    undecided = [one for one in (*random, *chosen.values()) if one.k < count and one.status == "undecided"]
    tokens = _fixed_set_tokens(table, confirmation) if confirmation else evidence.tokens if evidence else None
    return Advice(
        demos=(confirmation and confirmation.demos) or tuple(sorted(map(int, best_alone))),
        random=random,
        chosen=list(chosen.values()),
        evidence=evidence,
        confirmation=confirmation,
        open_question=min(undecided, key=lambda one: one.worst_loss, default=None),
        saving=_saving(table, tokens),
    )
