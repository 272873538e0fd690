"""With many rows, a part of them chooses the picks: who is asked in each round, and who is picked at the end."""

from dataclasses import replace

import numpy as np

from icl_bench.grading.recall import plainly_lost
from icl_bench.search import menu
from icl_bench.search.audit import most_harmful
from icl_bench.search.confirm import recalls_on
from icl_bench.search.contest import TIE, cheapest_of_the_best, is_shorter_set
from icl_bench.search.evidence import Evidence
from icl_bench.search.path import TODAY, Candidate, Heat, Part, SearchPath
from icl_bench.search.problem import Problem
from icl_bench.search.ranking import Ranking
from icl_bench.search.schedule import OPENING_HEATS

DRAWS = 1000
PLAIN_HARM = -4.0  # a demo's z, below which it needs no further test
POSSIBLE_HARM = (-1.5, -1.9, -2.2)  # and above which it gets none, after each round


def with_opening_round(problem: Problem, path: SearchPath) -> SearchPath:
    """Many candidates on a few queries each. The heats take different queries, so that more of them are seen."""
    entrants, size = menu.opening(problem, path), path.schedule[0].queries
    entrants.sort(key=lambda candidate: (candidate.selector, candidate.k))  # each heat gets its share of every size
    positions = range(1, len(entrants) + 1)
    heats = tuple(
        Heat((TODAY, *positions[heat::OPENING_HEATS]), heat * size, min(size, len(path.choosing)))
        for heat in range(OPENING_HEATS)
    )
    return replace(path, candidates=(problem.today, *entrants), rounds=(heats,))


def with_next_round(problem: Problem, evidence: Evidence) -> SearchPath:
    """The likeliest winners so far and some new candidates, on further queries."""
    path, ranking = evidence.path, Ranking(evidence)
    stage = path.schedule[len(path.rounds)]
    leaders = [path.candidates[index] for index in _likeliest_winners(evidence, ranking)]
    newcomers = [
        new for new in dict.fromkeys(_newcomers(problem, evidence, ranking, leaders)) if new not in path.candidates
    ]
    newcomers = newcomers[: stage.candidates // 2]
    everyone = (*path.candidates, *newcomers)
    entrants = [everyone.index(entrant) for entrant in (*leaders[: stage.candidates - len(newcomers)], *newcomers)]
    previous = path.rounds[-1][-1]
    heat = Heat((TODAY, *entrants), previous.start + previous.queries, min(stage.queries, len(path.choosing)))
    return replace(path, candidates=everyone, rounds=(*path.rounds, (heat,)))


def _cheapest_first(evidence: Evidence) -> list[int]:
    """Without those that plainly lose a rare label, if there are others."""
    running = sorted(evidence.running, key=lambda index: evidence.extras[index].cost)
    return [one for one in running if not plainly_lost(recalls_on(evidence, evidence.choosing_pairs(one)))] or running


def _shorter_sets(evidence: Evidence, running: list[int]) -> list[int]:
    """A shorter prompt that makes the model think longer is a last resort."""
    shorter = [index for index in running if is_shorter_set(evidence.path, index, evidence.extras[index])]
    return [index for index in shorter if evidence.extras[index].cost < 0] or shorter


def _likeliest_winners(evidence: Evidence, ranking: Ranking) -> list[int]:
    """The candidates, by how often each would be a pick if the truth were drawn from what is known."""
    running = _cheapest_first(evidence)
    if not running:
        return []
    gains = ranking.possible_gains(DRAWS, seed=len(evidence.path.rounds))[:, running]
    near_the_top = gains >= gains.max(axis=1, keepdims=True) - TIE
    # Where today's prompt cannot be beaten, `best` matters little, and the calls go to `shortest`.
    beats_today = gains.max(axis=1) > evidence.path.margin / 2
    wins = np.bincount(near_the_top.argmax(axis=1), np.where(beats_today, 1.0, 0.25), len(running))
    shorter = np.isin(running, _shorter_sets(evidence, running))
    if shorter.any():
        closest = gains[:, shorter].max(axis=1, keepdims=True)
        will_do = shorter & (gains >= np.minimum(-evidence.path.margin / 2, closest))
        wins = wins + np.bincount(will_do.argmax(axis=1), minlength=len(running))
    order = sorted(range(len(running)), key=lambda place: (-wins[place], -ranking.gains[running[place]]))
    return [running[place] for place in order]


def _newcomers(problem: Problem, evidence: Evidence, ranking: Ranking, leaders: list[Candidate]) -> list[Candidate]:
    """After the first round, sets of the demos that did well. After the second, other orders too."""
    path = evidence.path
    sets = [leader for leader in leaders if leader.rows and leader.is_plain_set]
    if not sets:
        return []
    tests = _tests_of_a_suspect(evidence, sets)
    if len(path.rounds) > 2:
        return tests
    seen = sorted(
        {row for candidate in path.candidates for row in candidate.rows}, key=problem.pool.numbers.__getitem__
    )
    labels = [label for label, _ in menu.label_counts(problem, path).most_common()]

    def built(k: int, labels: list[str]) -> Candidate:
        return menu.built(problem, seen, k, lambda row: ranking.merit(row, k), labels)

    sizes = list(dict.fromkeys(leader.k for leader in sets))
    if len(path.rounds) == 2:
        reordered = [_another_order(each, ranking) for each in (*sets, problem.today) if each.k > 1]
        return [*tests, *reordered[:1], *(built(k, labels) for k in sizes[:2])]
    newcomers = [*tests, *(built(k, labels) for k in sizes[:2])]
    if problem.today.k > 1:
        worst = min(problem.today.rows, key=lambda row: ranking.merit(row, problem.today.k))
        newcomers += [Candidate.fixed(problem.today.rows[::-1]), menu.without(problem.today, worst)]
    return [*newcomers, built(sizes[0], labels=[])]


def _tests_of_a_suspect(evidence: Evidence, leaders: list[Candidate]) -> list[Candidate]:
    """Two good sets with a doubtful demo added. The race alone would drop the demo without settling its guilt."""
    suspect = most_harmful(evidence)
    if suspect is None or not PLAIN_HARM < suspect.z < POSSIBLE_HARM[len(evidence.path.rounds) - 1]:
        return []
    tests = (Candidate.fixed((suspect.row, *leader.rows)) for leader in leaders if suspect.row not in leader.rows)
    return [test for test in tests if test not in evidence.path.candidates][:2]


def _another_order(candidate: Candidate, ranking: Ranking) -> Candidate:
    """It ends with the demo that does best there. If it already does, it is reversed."""
    last = max(candidate.rows, key=ranking.merit_as_last)
    if last == candidate.rows[-1]:
        return Candidate.fixed(candidate.rows[::-1])
    return Candidate.fixed((*menu.without(candidate, last).rows, last))


def picks(evidence: Evidence) -> dict[Part, int]:
    """Today's prompt stands in for a pick that no candidate can be."""
    path, ranking, running = evidence.path, Ranking(evidence), _cheapest_first(evidence)
    finalists = {index for heats in path.rounds[-2:] for heat in heats for index in heat.candidates}
    # A candidate that was asked little is judged by less than its mean.
    cautious = ranking.gains - ranking.spreads
    shorter = _shorter_sets(evidence, running)

    def first_within_margin(sets: list[int]) -> int:
        for index in sets:
            room = min(ranking.spreads[index], path.margin / 2)  # one that only just passes could not be confirmed
            if cautious[index] >= -path.margin or (index in finalists and ranking.gains[index] - room >= -path.margin):
                return index
        return max(sets, key=lambda index: cautious[index], default=TODAY)

    shortest = first_within_margin(shorter)
    chosen: dict[Part, int] = {"shortest": shortest, "best": TODAY}
    if contenders := [index for index in running if index in finalists or index == shortest] or running:
        chosen["best"] = cheapest_of_the_best(contenders, ranking.gains.item, running.index)
    clearly_longer = [index for index in shorter if path.candidates[index].k > 1.3 * path.candidates[shortest].k]
    if clearly_longer and not path.unlabelled:
        chosen["fallback"] = first_within_margin(clearly_longer)
    return chosen
