"""How good the nearest rows are on the real datasets: `python -m measurements.retrieval_quality`.

With `--base-url` and `--model`, it asks a model instead, with the nearest 4 rows as demos.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from random import Random
from statistics import fmean
from string import ascii_lowercase
from unittest.mock import patch

from openai import OpenAI
from scipy.stats import binomtest

from icl_bench import runtime
from icl_bench.core import Demos, Matching, Model, Recipe, Row, Task
from icl_bench.engine.requests import Requests
from icl_bench.runtime import words
from icl_bench.search.retrieval import retriever
from icl_bench.tasks import DATASETS

K = 4
NAMES = "trec", "banking77", "snips_restaurant"
POOLS = (100, 20, 200), (3000, 3, 500)  # rows, draws, and queries in each draw
Way = Callable[[Sequence[Row], Sequence[Row]], list[list[int]]]  # a pool and queries -> the nearest rows to each


@cache
def load(name: str) -> Task:
    return DATASETS[name].load(name)


def draw(name: str, rows: int, queries: int, seed: int) -> tuple[list[Row], list[Row]]:
    task, random = load(name), Random(f"{name} {rows} {seed}")
    return random.sample(task.pool, min(rows, len(task.pool))), random.sample(task.queries, queries)


def mistyped(row: Row) -> Row:
    """Of the words of 3 letters or more, 3 in 10 have a letter dropped, added, changed or moved."""
    random = Random(row.id)

    def typed(match: re.Match[str]) -> str:
        word, at, letter = match[0], random.randrange(len(match[0]) - 1), random.choice(ascii_lowercase)
        first, second = word[at : at + 2]
        slip = random.choice([second, letter + first + second, letter + second, second + first])
        return word[:at] + slip + word[at + 2 :] if random.random() < 0.3 else word

    return replace(row, question=re.sub("[A-Za-z]{3,}", typed, row.question))


def labels(row: Row) -> set[str]:
    """A request of snips_restaurant has one for each slot with its value."""
    return set(map(str, json.loads(row.answer).items())) if row.answer.startswith("{") else {row.answer}


def shipped(pool: Sequence[Row], queries: Sequence[Row], matching: Matching, k: int = K) -> list[list[int]]:
    return retriever(pool, "bm25", matching=matching)(queries, k)


def cut(*sizes: int, whole_words: bool = False) -> Way:
    """The scoring of `grams` on other pieces of text."""

    def pieces(text: str) -> set[str]:
        line = f"  {' '.join(words(text))} "
        found = {line[start : start + size] for size in sizes for start in range(len(line) - size + 1)}
        return found | {f"#{word}" for word in words(text) if whole_words}

    def way(pool: Sequence[Row], queries: Sequence[Row]) -> list[list[int]]:
        with patch.object(runtime, "grams", pieces):
            return shipped(pool, queries, "grams")

    return way


def varied(pool: Sequence[Row], queries: Sequence[Row]) -> list[list[int]]:
    def capped(found: list[int]) -> list[int]:
        seen, spare = Counter[str](), {}
        for position in found:
            seen[pool[position].answer] += 1
            spare[position] = seen[pool[position].answer] > 2
        return sorted(found, key=spare.__getitem__)[:K]

    return list(map(capped, shipped(pool, queries, "grams", 100)))


WORDS, GRAMS = partial(shipped, matching="words"), partial(shipped, matching="grams")
WAYS: dict[str, Way] = {
    "`words`": WORDS,
    "3-grams": cut(3),
    "`grams` (4)": GRAMS,
    "5-grams": cut(5),
    "3- and 4-grams": cut(3, 4),
    "4-grams and words": cut(4, whole_words=True),
    "`grams`, at most 2 of a label": varied,
}


def held(way: Way, pool: Sequence[Row], queries: Sequence[Row], depths: Sequence[int]) -> list[float]:
    """For each depth, the mean share of a query's labels that so many nearest rows hold."""
    own = list(map(labels, pool))
    pairs = [(labels(query), found) for query, found in zip(queries, way(pool, queries), strict=True) if labels(query)]
    return [
        fmean(len(gold & set().union(*(own[n] for n in found[:depth]))) / len(gold) for gold, found in pairs)
        for depth in depths
    ]


def percents(draws: Sequence[Sequence[float]]) -> str:
    return " / ".join(f"{100 * fmean(shares):.1f}" for shares in zip(*draws, strict=True))


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    line(*cells)
    line(*["---"] * len(cells))


def pieces_table() -> None:
    columns = [title for name in NAMES for title in (name, "with typos")]
    heading(f"The query's label in the nearest row / in the nearest {K}, in %", "Pool", "Matching", *columns)
    for rows, draws, count in POOLS:
        samples = []
        for name in NAMES:
            clean = [draw(name, rows, count, seed) for seed in range(draws)]
            samples += [clean, [(pool, list(map(mistyped, queries))) for pool, queries in clean]]
        for title, way in WAYS.items():
            line(rows, title, *(percents([held(way, *one, (1, K)) for one in sample]) for sample in samples))


def columns_table() -> None:
    """Each question gets a second column, made of unrelated requests."""
    filler, random = [row.question for row in load("snips_restaurant").queries], Random(0)
    contexts = [" ".join(random.sample(filler, 8)) for _ in range(20)]
    others: dict[str, Callable[[], str]] = {
        "none": str,
        "a long text": lambda: " ".join(random.sample(filler, 8)),
        "one of 20 long texts": lambda: random.choice(contexts),
        "one of 3 words": lambda: random.choice(["web", "email", "phone"]),
        "a short text": lambda: random.choice(filler)[:25],
    }

    def beside(row: Row, other: str) -> Row:
        return replace(row, question=f"{row.question}\n\n{other}", columns={"telling": row.question, "other": other})

    heading("The query's label in the nearest of 100 rows, `words` / `grams`, in %", "Unrelated column", *NAMES[:2])
    for title, other in others.items():
        cells = []
        for name in NAMES[:2]:
            drawn = [[[beside(row, other()) for row in rows] for rows in draw(name, 100, 200, n)] for n in range(5)]
            cells.append(percents([held(WORDS, *one, [1]) + held(GRAMS, *one, [1]) for one in drawn]))
        line(title, *cells)


def model_table(base_url: str, model: str, draws: int) -> None:
    client = OpenAI(base_url=base_url, api_key="none", timeout=300)
    replies: dict[str, str] = {}  # a prompt that two ways share is asked once

    def is_right(task: Task, pool: Sequence[Row], query: Row, found: Sequence[int]) -> bool:
        # A list of 77 labels would take most of the time, so the demos alone show them.
        prompt = task.prompt
        if len(task.answers.labels) > 20:
            prompt = replace(prompt, system="Classify the customer's request. Reply with one label.")
        recipe = Recipe(Model(model, {"temperature": 0, "max_tokens": 16}), prompt, Demos())
        body = Requests(recipe).request(query, [pool[position] for position in reversed(found)]).body
        if (key := json.dumps(body)) not in replies:
            replies[key] = client.chat.completions.create(**body).choices[0].message.content or ""
        return replies[key].strip(" .\n").casefold() == query.answer.casefold()

    titles = "Dataset", "Pool", "Queries", "Nearest", "At most 2 of a label", "Gained / lost", "p"
    heading(f"Accuracy with {K} demos by `grams`, in %", *titles)
    for name, rows in ("trec", 100), ("banking77", 100), ("banking77", 3000):
        plain, capped = list[bool](), list[bool]()
        for seed in range(draws):
            pool, queries = draw(name, rows, 10, seed)
            with ThreadPoolExecutor(4) as threads:
                for rights, way in (plain, GRAMS), (capped, varied):
                    rights += threads.map(partial(is_right, load(name), pool), queries, way(pool, queries))
        pairs = Counter(zip(plain, capped, strict=True))
        gained, lost = pairs[False, True], pairs[True, False]
        p = binomtest(gained, gained + lost).pvalue if gained + lost else 1
        accuracies = (f"{100 * fmean(rights):.0f}" for rights in (plain, capped))
        line(name, rows, len(plain), *accuracies, f"{gained} / {lost}", f"{p:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", help="of a server that needs no key")
    parser.add_argument("--model", default="SmolLM2-1.7B-Instruct-Q4_0")
    parser.add_argument("--draws", type=int, default=5, help="pools for the model, each with 10 queries")
    options = parser.parse_args()
    if options.base_url:
        model_table(options.base_url, options.model, options.draws)
    else:
        pieces_table()
        columns_table()


if __name__ == "__main__":
    main()
