"""Which demos to keep: the shortest prompt that was shown to be within a margin of all."""

from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from icl_bench.llm.prices import Tokens, cost, with_cached_prefix
from icl_bench.stats import ALPHA, Estimate, mean_score, paired_interval, rounded_up, size_to_pass
from icl_bench.store.outcomes import LONGEST_ANSWER, Arm
from icl_bench.study.analysis.table import OutcomeTable, tokens_of

Status = Literal["enough", "worse", "undecided", "cut off"]
# Why a study gives no advice.
Obstacle = Literal["incomplete", "no answers", "nothing works", "no better than a constant"]


@dataclass(frozen=True)
class ShorterPrompt:
    """A shorter prompt, compared with all demos on the same queries."""

    k: int
    demos: tuple[int, ...] | None  # None where each query had its own random demos, which is no prompt to advise
    accuracy: Estimate
    change: Estimate
    status: Status
    queries_needed: int | None
    tokens: Tokens | None

    @property
    def worst_loss(self) -> float:
        return max(0.0, -self.change.low)


@dataclass(frozen=True)
class Saving:
    """Per 1,000 queries, against all demos. A negative saving is a cost."""

    prompt_tokens: float
    completion_tokens: float
    dollars: float | None  # as the measured calls were billed
    dollars_with_cache: float | None  # under steady traffic, with no cache marks in the requests


@dataclass(frozen=True)
class Advice:
    demos: tuple[int, ...]  # the ones to keep
    candidates: list[ShorterPrompt]  # the shortest first
    confirmed: ShorterPrompt | None  # None where all demos stay
    saving: Saving | None

    @property
    def is_settled(self) -> bool:
        """Every shorter prompt is shown to be worse, so more queries would not change the advice."""
        return all(one.status == "worse" for one in self.candidates)

    @property
    def nearest(self) -> ShorterPrompt:
        """The shorter prompt that risks least."""
        still_open = [one for one in self.candidates if one.status in ("enough", "undecided")]
        return min(still_open or self.candidates, key=lambda one: one.worst_loss)


def _critical_value(table: OutcomeTable) -> float:
    """Any of the fixed prompts may become the advice, so they share the chance of error."""
    fixed_prompts = 1 + sum(arm.experiment == "chosen_k" for arm in table.info.arms)
    return round(float(ndtri(1 - ALPHA / max(2, fixed_prompts))), 3)


def _candidate(table: OutcomeTable, experiment: str, k: int) -> ShorterPrompt:
    # The matrix holds every single demo, so their mean needs no random draw.
    arm = Arm("matrix") if (experiment, k) == ("random_k", 1) else Arm(experiment, k)
    scores, margin, z = table.scores(*arm), table.info.margin / 100, _critical_value(table)
    differences = scores - table.scores("all_demos").loc[scores.index]
    change = paired_interval(differences, z)
    status: Status = "undecided"
    if change.low > -margin:
        status = "enough"
    elif arm in table.cut_off_arms:
        status = "cut off"
    elif change.high < -margin:
        status = "worse"
    needed = size_to_pass(differences, -margin, z) if status == "undecided" else None
    demos: tuple[int, ...] | None = None if k else ()
    if experiment == "chosen_k":
        demos = tuple(map(int, table.rows(*arm)["demos"].iloc[0].split()))
        needed = needed and 2 * needed  # only half of the queries confirm a chosen set
    needed = needed and rounded_up(needed)
    return ShorterPrompt(k, demos, mean_score(scores), change, status, needed, table.tokens(*arm))


def _saving(table: OutcomeTable, short: Tokens | None) -> Saving | None:
    full, bare, prices = table.tokens("all_demos"), table.tokens("random_k", 0), table.info.prices
    if not (full and short and bare):
        return None
    saved = 1000 * (full.prompt - short.prompt), 1000 * (full.completion - short.completion)
    if not prices:
        return Saving(*saved, None, None)
    # The system prompt, the instruction and a fixed set of demos are a prefix that every query shares.
    query = bare.prompt * (1 - table.info.opening_share)
    full_cached, short_cached = (with_cached_prefix(prices, one, one.prompt - query) for one in (full, short))
    if_cached = 1000 * (cost(prices, full_cached) - cost(prices, short_cached))
    as_billed = 1000 * (cost(prices, full) - cost(prices, short))
    return Saving(*saved, as_billed, None if prices.cached == prices.prompt else if_cached)


def _tokens_on_all_queries(table: OutcomeTable, candidate: ShorterPrompt) -> Tokens | None:
    """A chosen set ran on half of the queries, so carry its difference from all demos over to the whole."""
    everything, full = table.rows("all_demos"), table.tokens("all_demos")
    if not (candidate.demos and candidate.tokens and full):
        return candidate.tokens
    half = tokens_of(everything[everything["query"].isin(table.rows("chosen_k", candidate.k)["query"])])
    return half and Tokens(*(whole + own - part for whole, own, part in zip(full, candidate.tokens, half, strict=True)))


def _is_no_better_than_a_constant(table: OutcomeTable) -> bool:
    """Outcomes hold no gold answers, but a reply that is right shows one."""
    answers = table.rows("all_demos")["answer"].unique()
    if len(answers) == 1 and 0 < len(answers[0]) < LONGEST_ANSWER:  # with partial credit it need not be a gold answer
        return bool(table.scores("all_demos").mean() < 1)
    right = table.frame[(table.frame["score"] == 1) & (table.frame["answer"] != "")]
    queries_by_answer = right.groupby("answer")["query"].nunique()
    share = max(queries_by_answer, default=0) / table.info.queries
    return bool(table.scores("all_demos").mean() <= share < 1)


def advise(table: OutcomeTable) -> Advice | Obstacle:
    if not table.has_whole("matrix", "all_demos", "random_k"):
        return "incomplete"
    reference = table.tally("all_demos")
    if reference.truncated + reference.unreadable > reference.replies / 2:
        return "no answers"
    candidates = [_candidate(table, "random_k", k) for k in table.counts("random_k")[:-1]]
    candidates += [_candidate(table, "chosen_k", k) for k in table.counts("chosen_k") if len(table.rows("chosen_k", k))]
    candidates.sort(key=lambda candidate: candidate.k)
    passed = [one for one in candidates if one.demos is not None and one.status == "enough"]
    # Where a prompt that is never right, or a constant answer, would be within the margin, only a gain counts.
    nothing_works = table.scores("all_demos").mean() <= table.info.margin / 100
    if nothing_works or (passed and _is_no_better_than_a_constant(table)):
        passed = [one for one in passed if one.change.low > 0]
        if not passed:
            return "nothing works" if nothing_works else "no better than a constant"
    if not passed:
        return Advice(tuple(range(1, table.info.demos + 1)), candidates, None, None)
    shortest = passed[0]
    return Advice(shortest.demos or (), candidates, shortest, _saving(table, _tokens_on_all_queries(table, shortest)))
