"""Simulated models that read real text, for judging a search on a small file of labelled rows.

A world draws the user's file, today's demos and 500 unseen rows from a published dataset, anew for each seed. Its model
scores each label by what it knows, by the demos and by noise, and answers the highest. It judges likeness by cosine in
an LSA space, which the retriever does not use. The figures in `WORLDS` are set for a file of 100 rows.
"""

from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from math import ceil, sqrt
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from icl_bench.core import Outcome, Reply, Row, Score, stable_hash
from icl_bench.runtime import words
from icl_bench.search.pool import Pool
from icl_bench.search.problem import Problem
from icl_bench.tasks import DATASETS
from tests.simulated.tasks import make_task

DEMOS, UNSEEN, DIMENSIONS = 12, 500, 60
RARE, RARE_SHARE = "location", 0.08
GREETINGS = ("Hi,", "Hello,", "Hey there,", "Good morning,", "Dear team,", "Sorry to bother you.", "Quick question:")
SIGNATURES = ("Thanks,", "Regards,", "Best wishes,", "Cheers,", "Many thanks,", "Yours,", "Sent by")
NAMES = ("Ada", "Bilal", "Chen", "Dora", "Emeka", "Farah", "Goran", "Hana", "Ivan", "Jo", "Kofi", "Lena", "Mateo")


@cache
def dataset(name):
    """Each training row, with its unit vector in an LSA space of words and word pairs."""
    rows = DATASETS[name].load(name).pool
    texts = [dict.fromkeys([*found, *pairwise(found)]) for found in (words(row.question) for row in rows)]
    holders = Counter(term for text in texts for term in text)
    columns = {term: column for column, term in enumerate(term for term in holders if holders[term] > 1)}
    cells = [(n, columns[term], holders[term]) for n, text in enumerate(texts) for term in text if term in columns]
    row, column, count = np.array(cells).T
    weights = np.log(len(rows) / count)
    weights /= np.sqrt(np.bincount(row, weights**2))[row]
    left, sizes, _ = svds(csr_array((weights, (row, column)), (len(rows), len(columns))), DIMENSIONS, random_state=0)
    vectors = (left - left.mean(axis=0)) * sizes  # centred, so that unrelated texts have a likeness near 0
    return list(zip(rows, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))


def trec():
    return dataset("trec")


@cache
def banking():
    """The 15 commonest labels, of which today's prompt can show only 12."""
    labels = dict(Counter(row.answer for row, _ in dataset("banking77")).most_common(15))
    return [(row, vector) for row, vector in dataset("banking77") if row.answer in labels]


@cache
def one_rare_label():
    rare = [(row, vector) for row, vector in trec() if row.answer == RARE]
    others = [(replace(row, answer="other"), vector) for row, vector in trec() if row.answer != RARE]
    return others + rare[: round(len(others) * RARE_SHARE / (1 - RARE_SHARE))]


def as_published(text, random):
    return text


def as_letter(text, random):
    """With a greeting, a signature and one slip: a word dropped, or its last two letters swapped."""
    parts = text.split()
    word = parts.pop(place := random.randrange(len(parts)))
    if random.random() < 0.5:
        parts.insert(place, word[:-2] + word[-2:][::-1])
    return " ".join([random.choice(GREETINGS), *parts, random.choice(SIGNATURES), random.choice(NAMES)])


def with_order_number(text, random):
    return f"Order {random.randrange(10**7, 10**8)}: {text}"


class Mind(NamedTuple):
    """What a simulated model adds to a label's score, in standard deviations of its noise."""

    knows: float  # to the true label
    learns: float = 0  # more to the true label, from demos of any kind; one demo gives half of it
    relates: float = 0  # added to `learns`, times the demos' mean likeness; below 0, similar demos confuse it
    echoes: float = 0  # to each label that a demo shows
    follows: float = 0  # to a demo's label, times the square of its likeness; only a label's nearest demo counts
    copies: float = 0  # to the label of a near-copy of the query
    rare_shown: float = 0  # to the rare label, where a demo shows it
    rare_unshown: float = 0  # and where none does
    wavers: float = 0.1  # the share of the noise's variance that each set of demos draws anew


class TextWorld:
    """A customer is one published row. The user's file holds `repeats` messages of each, written by `write`."""

    def __init__(self, source, mind, seed, rows, write=as_published, repeats=1):
        self.mind = mind
        self.equal = mind == Mind(mind.knows, wavers=mind.wavers)
        random = Random(stable_hash(source.__name__, seed, rows, repeats))
        self.labels = tuple(sorted({row.answer for row, _ in source()}))
        self._column = {label: column for column, label in enumerate(self.labels)}

        # Today's demos are drawn last, so that the file and the unseen rows are plain samples of one population.
        drawn, in_file = random.sample(source(), len(source())), ceil(rows / repeats)
        customers, spare = drawn[: UNSEEN + in_file], drawn[UNSEEN + in_file :]
        turns = random.sample(self.labels, len(self.labels)) * DEMOS
        for label in turns[:DEMOS]:
            customers.append(spare.pop(next(n for n, (row, _) in enumerate(spare) if row.answer == label)))

        self._customer = {}  # by text: the model sees through greetings, slips and numbers

        def message(name, customer):
            row, _ = customers[customer]
            text = write(row.question, random)
            self._customer[text] = customer
            return Row(name, text, row.answer)

        self.unseen = tuple(message(f"u{n}", n) for n in range(UNSEEN))
        senders = random.sample([UNSEEN + n // repeats for n in range(rows)], rows)
        queries = tuple(message(f"q{n}", customer) for n, customer in enumerate(senders))
        demos = tuple(message(f"d{n}", UNSEEN + in_file + n) for n in range(DEMOS))
        self.task = make_task("simulated", "label", queries, demos, self.labels)
        self._queries, self._rows = {query.id: query for query in queries}, demos + queries
        self._tokens = {text: 8 + len(text) // 4 for text in self._customer}
        self._vectors = np.array([vector for _, vector in customers])

        normal, width = np.random.default_rng(random.getrandbits(64)).standard_normal, len(self.labels)
        # Half of the lasting noise is smooth in the LSA space, so that neighbours succeed and fail together.
        lasting = self._vectors @ normal((DIMENSIONS, width)) + normal((len(customers), width))
        self._lasting = lasting * sqrt((1 - mind.wavers) / 2)
        # A prompt and a query pick a line by their hash, which is much faster than seeding a generator.
        self._passing = normal((4099, width)) * sqrt(mind.wavers)

    def reply(self, query, demos):
        mind, asked = self.mind, self._customer[query.question]
        shown = [self._customer[demo.question] for demo in demos]
        luck = hash((asked, *sorted(shown))) % len(self._passing)
        scores = (self._lasting[asked] + self._passing[luck]).tolist()
        likenesses = self._vectors.take(shown, axis=0).dot(self._vectors[asked]).tolist()
        taught = (mind.learns * len(demos) + mind.relates * sum(likenesses)) / (len(demos) + 1)
        scores[self._column[query.answer]] += mind.knows + taught

        pulls = {}
        for demo, customer, likeness in zip(demos, shown, likenesses, strict=True):
            pull = mind.follows * likeness * likeness if likeness > 0 else 0
            if customer == asked:
                pull += mind.copies
            if pull >= pulls.get(demo.answer, 0):
                pulls[demo.answer] = pull
        for label, pull in pulls.items():
            scores[self._column[label]] += mind.echoes + pull
        if RARE in self._column:
            scores[self._column[RARE]] += mind.rare_shown if RARE in pulls else mind.rare_unshown
        return self.labels[scores.index(max(scores))]

    def prompt_tokens(self, query, demos):
        return 40 + self._tokens[query.question] + sum(self._tokens[demo.question] for demo in demos)

    def answer(self, trial):
        query, demos = self._queries[trial.query], [self._rows[number - 1] for number in trial.demos]
        text = self.reply(query, demos)
        score = Score(1.0, text, "right") if text == query.answer else Score(0.0, text, "wrong")
        return Outcome(trial, Reply(text, "stop", self.prompt_tokens(query, demos), 0, 2), score)

    def problem(self, **settings):
        return Problem(Pool(self.task), self.task.queries, **settings)


def maker(source, write=as_published, repeats=1, **mind):
    return partial(TextWorld, source, Mind(**mind), write=write, repeats=repeats)


# Each takes a seed and the number of rows in the user's file.
WORLDS = {
    "weak-trec": maker(trec, knows=0.7, learns=0.4, relates=2.4, echoes=1.5, follows=2.5, wavers=0.08),
    "weak-banking": maker(banking, knows=1.1, learns=0.5, relates=1, echoes=1, follows=3, wavers=0.06),
    "middling": maker(trec, knows=1.4, learns=0.5, relates=0.2, echoes=0.7, follows=1.5),
    "strong": maker(banking, knows=3.1, learns=0.15, echoes=0.1, follows=0.4, wavers=0.3),
    "misled": maker(trec, knows=2.2, learns=0.3, relates=-2.7, follows=5, wavers=0.2),
    "ignores-demos": maker(trec, knows=2, wavers=0.15),
    "near-copies": maker(banking, as_letter, 6, knows=2.2, learns=0.4, echoes=0.4, follows=0.8, copies=4),
    "order-numbers": maker(banking, with_order_number, 8, knows=2, learns=0.8, echoes=0.2, follows=0.4, copies=4),
    "rare-label": maker(one_rare_label, knows=2, rare_shown=-0.12, rare_unshown=-3.6, wavers=0.55),
}
