"""How many near-copies are found, and how many other rows are merged: `python -m measurements.near_copies`.

The copies are planted in published rows. A copy is found if all copies of its text are in its group, so that none can
help in its test. The greetings, closings and changes of wording are model-written.
"""

import csv
import re
import tomllib
from collections import Counter, defaultdict
from functools import cache
from importlib.resources import files
from random import Random

from icl_bench.core import Row
from icl_bench.search.groups import groups_of, repeats_among
from icl_bench.tasks import DATASETS
from icl_bench.tasks.synthetic import example_files

SOURCES = ("trec", "banking77", "snips_restaurant")
CLEAN = (*SOURCES, "multiarith", "gsm8k", "csqa", "synthetic_arithmetic", "synthetic_coin_flip", "mails.csv")
SEEDS = {100: 5, 1200: 1}  # by the size of the file
GREETINGS = ("", "Hi, ", "Hello team, ", "Good morning. ", "Dear support,\n", "Hey there! ", "Quick question: ")
CLOSINGS = ("", " Thanks.", " Please advise.", "\nBest regards,", " Many thanks in advance!", "\nSent from my phone")
FILLERS = ("please", "really", "just", "actually", "again", "now", "so", "still", "also", "maybe")


@cache
def rows_of(name):
    if name == "mails.csv":
        _, *mails = csv.reader(example_files()[name].splitlines())
        return [Row("", f"{subject}\n\n{body}", answer) for subject, body, answer in mails]
    return DATASETS[name].load(name).queries


def made_up_name(random):
    return "".join(random.choice("bdfghklmnprstv") + random.choice("aeiou") for _ in range(3)).title()


def other_numbers(text, random, _):
    return f"{text} Order A{random.randrange(10**6)}, {random.randint(1, 28)}/3, ${random.randrange(500)}."


def other_signature(text, random, _):
    first, last = made_up_name(random), made_up_name(random)
    return f"{random.choice(GREETINGS)}{text}{random.choice(CLOSINGS)} {first} {last} {first}@example.com"


def typos(text, random, _):
    letters = list(random.choice((text, text.lower(), text.upper(), text.replace("?", "!!"))))
    for place in random.sample(range(len(letters) - 1), 1 + len(letters) // 50):
        letters[place : place + 2] = letters[place + 1], letters[place]
    return "".join(letters)


def added_sentence(text, random, rows):
    return f"{text} {random.choice(rows).question}"


def other_item(text, random, _):
    return text.replace(max(text.split(), key=len), made_up_name(random))


def reworded(text, random, rows):
    """A fifth of the words are dropped or replaced, the halves may change places, and a greeting is added."""
    words = [word if random.random() > 0.2 else random.choice(("", random.choice(FILLERS))) for word in text.split()]
    middle = random.choice((0, len(words) // 2))
    return random.choice(GREETINGS) + " ".join(words[middle:] + words[:middle]) + random.choice(CLOSINGS)


def planted(name, change, size, copies, sentences, seed):
    """Rows whose id names the text that they copy. Half the file is copies."""
    random, rows = Random(seed), rows_of(name)
    originals, made = iter(random.sample(rows, size)), []
    while len(made) < size:
        row, origin = next(originals), str(len(made))
        text = " ".join([row.question, *(other.question for other in random.sample(rows, sentences - 1))])
        count = copies if len(made) < size / 2 else 1
        made += [Row(origin, change(text, random, rows), row.answer) for _ in range(count)]
    return made


def tickets(size, seed):
    """Rows whose id is the template of their request."""
    requests = tomllib.loads((files("icl_bench.tasks") / "tickets.toml").read_text(encoding="utf-8"))["requests"]
    patterns = [re.sub(r"\\{\w+\\}", r"\\S+", re.escape(text)) for texts in requests.values() for text in texts]
    rows = Random(seed).sample(rows_of("synthetic_tickets"), size)
    return [Row(next(p for p in patterns if re.search(p, row.question)), row.question, row.answer) for row in rows]


def found(samples):
    whole = []
    for rows in samples:
        groups = defaultdict(list)
        for row, group in zip(rows, groups_of(rows), strict=True):
            groups[row.id].append(group)
        whole += [len(set(copies)) == 1 for copies in groups.values() if len(copies) > 1 for _ in copies]
    return f"{sum(whole) / len(whole):.0%}"


def merged(name, size):
    """The rows that no longer count, the largest group, and the rows that are left out if they have no label."""
    rows = rows_of(name)
    samples = [Random(seed).sample(rows, min(size, len(rows))) for seed in range(SEEDS[size])]
    groups, total = [Counter(groups_of(sample)) for sample in samples], sum(map(len, samples))
    repeats = sum(sum(repeats_among([], sample)) for sample in samples)
    largest = max(max(sizes.values()) for sizes in groups)
    return f"{1 - sum(map(len, groups)) / total:.0%} | {largest} | {repeats / total:.0%}"


def main():
    print("| Copies found | 100 rows, short | long | 1,200 rows, short | long |\n|---|---|---|---|---|")
    for change in (other_numbers, other_signature, typos, added_sentence, other_item, reworded):
        cells = [
            found(
                planted(name, change, size, copies, sentences, seed)
                for name in SOURCES
                for copies in ((6,) if change is reworded else (2, 6, 8))
                for seed in range(seeds)
            )
            for size, seeds in SEEDS.items()
            for sentences in (1, 6)
        ]
        print(f"| {change.__name__.replace('_', ' ')} | {' | '.join(cells)} |")
    small, large = (found(tickets(size, seed) for seed in range(seeds)) for size, seeds in SEEDS.items())
    print(f"| synthetic_tickets | {small} | | {large} | |")
    print("\n| Rows merged | Of 100 | Largest group | Unlabelled | Of up to 1,200 | Largest group | Unlabelled |")
    print("|---" * 7 + "|")
    for name in CLEAN:
        print(f"| {name} | {' | '.join(merged(name, size) for size in SEEDS)} |")


if __name__ == "__main__":
    main()
