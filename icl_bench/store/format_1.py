"""What files of format 1 leave unsaid. It never changes, so a new experiment cannot make them incomplete."""

from collections.abc import Iterable

_EXPERIMENTS = {
    "study": [
        *("matrix", "all_demos", "one_random", "one_positive", "random_k", "add_positive", "add_negative"),
        *("best_fixed", "bm25", "neighbours", "majority_vote"),
    ],
    "advice": ["chosen_k"],
    "controls": ["retest_matrix", "retest_add_positive", "retest_add_negative", "pass_at"],
}
GRADING = "exact"
PASS_SCORE = 0.5


def experiments_of(groups: Iterable[str]) -> list[str]:
    return [name for group in groups for name in _EXPERIMENTS[group]]
