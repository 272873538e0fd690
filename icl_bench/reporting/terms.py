"""What the reports' words mean. A page gives each meaning where it first uses the word."""

from collections.abc import Iterable

DEMO_AND_QUERY = "A demo is a worked example in the prompt, and a query is a test question."
INTERVALS = "Figures are percentages, with 95% intervals in brackets."
POSITIVE = "A demo is positive for a query if the query is answered right with that demo alone, and otherwise negative."
EASY_AND_HARD = (
    "A query is easy if at least three quarters of the demos are positive, and hard if at most an eighth are (both "
    "rounded up)."
)
ORACLE = (
    "The oracle shows each query the one demo that does best on it. That needs the right answer, so it is a ceiling "
    "and not a method."
)
RETEST = (
    "The retest asks again in a second wording, and keeps the first wording's positive, negative, easy and hard. What "
    "was only luck does not come back in it."
)
SELECTORS = (
    "A selector chooses for each query without knowing its right answer. best_fixed takes the demo that did best on "
    "other queries, bm25 the demo whose question is most like the query, and neighbours the demo that did best on "
    "similar queries. majority_vote asks with each demo and takes the commonest answer. The gap runs from one_expected "
    "(one random demo, on average) to one_positive (an oracle, which picks each query's demo by its right answer)."
)
_STRATEGIES = {
    "cot": "Under cot (chain of thought), a demo shows its reasoning before its answer.",
    "standard": "Under standard, a demo shows its answer with no reasoning.",
}


def strategies(names: Iterable[str]) -> str:
    return " ".join(_STRATEGIES[name] for name in sorted(set(names)))
