"""Which rows belong together, so that none is tested with the help of its own near-copy."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import Row
from icl_bench.tasks.own.cells import fold
from icl_bench.tasks.own.records import identity_of

# The likeness from which rows are near-copies. A missed one overstates retrieval, and a false one understates it.
_PLAINLY_ALIKE, _ALIKE_WITH_OTHER_ANSWER = 0.55, 0.7
# Where this share of the rows are plain copies, a looser likeness is more often a copy than a paraphrase.
_MANY_COPIES, _LOOSELY_ALIKE, _LOOSELY_ALIKE_UNLABELLED = 0.08, 0.26, 0.4
_ONE_ANSWER = 0.9  # the share of a text's copies that must agree
_CHANCE = 6  # is added to the weight of each text, so that a shared word makes no copy
_FEW = 10  # so many rows may be copies of one text, in a file of 30 or more
_RUN = 5  # texts are compared by their runs of so many characters
_PASSES = 24

_ID = re.compile(r"(?<![a-z_.+-])[a-z_.+-]*+[\d@][a-z\d_.+@-]*(?<!\.)")  # numbers, codes and mail addresses
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。।]")
_GAP = re.compile(r"[\s!-/:-@\[-`{-¿\u2010-\u205e\u3000-\u303f]+|(?<=[\u3040-\u9fff])")  # a Han sign is a word

Ints = NDArray[np.int64]


class _Text(NamedTuple):
    sentences: tuple[str, ...]  # without ids, case and punctuation
    answer: str
    position: int


def text_of(row: Row) -> str:
    """What retrieval compares, and what tells two questions apart."""
    return " ".join([row.question, *(row.choices or {}).values()])


def groups_of(rows: Sequence[Row]) -> list[int]:
    """For each labelled row, the position of the first row of its group."""
    return _groups(rows, list(map(_answer_without_ids, rows)), _LOOSELY_ALIKE)


def repeats_among(known: Sequence[Row], unlabelled: Sequence[Row]) -> list[bool]:
    """For each unlabelled row, whether a known row or an earlier one is of its group. No answer is read."""
    rows = [*known, *unlabelled]
    firsts = _groups(rows, [""] * len(rows), _LOOSELY_ALIKE_UNLABELLED)
    return [firsts[position] != position for position in range(len(known), len(rows))]


def _groups(rows: Sequence[Row], answers: Sequence[str], loosely_alike: float) -> list[int]:
    unnamed = [replace(row, group="") for row in rows] if any(row.group for row in rows) else rows
    plain, questions = _groups_at(unnamed, answers, _PLAINLY_ALIKE), {text_of(row) for row in rows}
    if len(questions) - len(set(plain)) > _MANY_COPIES * len(questions):
        return _groups_at(rows, answers, loosely_alike)
    return plain if unnamed is rows else _groups_at(rows, answers, _PLAINLY_ALIKE)


def _groups_at(rows: Sequence[Row], answers: Iterable[str], alike: float) -> list[int]:
    if not rows:
        return []
    # Sorted, so that the order of the rows decides nothing.
    texts = sorted(map(_Text, map(_sentences, rows), answers, range(len(rows))))
    few = min(_FEW, max(2, len(rows) // 3))
    links = [
        *_equals(row.group or position for position, row in enumerate(rows)),
        *_equals(identity_of(row.question, row.choices or {}) for row in rows),
        *_repeated_texts(texts),
        *_near_copies(texts, alike, few, largest=max(few, 1.5 * len(rows) ** 0.5)),
    ]
    return [first for _, first in _equals(_components(len(rows), np.array(links).T))]


def _equals(keys: Iterable[Hashable]) -> list[tuple[int, int]]:
    """Each position, with the first that has the same key."""
    firsts: dict[Hashable, int] = {}
    return [(position, firsts.setdefault(key, position)) for position, key in enumerate(keys)]


def _components(size: int, links: Ints) -> list[int]:
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(size, size))
    return list(csgraph.connected_components(graph, directed=False)[1].tolist())


def _sentences(row: Row) -> tuple[str, ...]:
    text = _ID.sub(" ", normalize("NFKC", text_of(row)).casefold())
    return tuple(sorted({" ".join(_GAP.sub(" ", part).split()) for part in _SENTENCE_END.split(text)} - {""}))


def _answer_without_ids(row: Row) -> str:
    """So that answers which only copy another order number from their question are the same."""
    answer = fold((row.choices or {}).get(row.answer, row.answer))
    held = set(_ID.findall(row.question.casefold())) if _ID.search(answer) else ()
    return _ID.sub(lambda found: "" if found[0] in held else found[0], answer)


def _repeated_texts(texts: Sequence[_Text]) -> Iterator[tuple[int, int]]:
    """One text under any number of ids. Where it is most of the file or its answers vary, the numbers are the task."""
    for sentences, alike in groupby(texts, key=lambda text: text.sentences):
        copies = list(alike)
        answer, times = Counter(text.answer for text in copies).most_common(1)[0]
        if sentences and answer and times >= _ONE_ANSWER * len(copies) and 2 * len(copies) <= len(texts):
            yield from ((copies[0].position, text.position) for text in copies[1:])


def _near_copies(texts: Sequence[_Text], alike: float, few: int, largest: float) -> Iterator[tuple[int, int]]:
    """Pairs of positions that join the near-copies."""
    runs = _weighted_runs(texts, few)
    answers = np.array([first for _, first in _equals(text.answer for text in texts)])
    pairs = _likely_pairs(runs)
    needed = np.where(answers[pairs[0]] == answers[pairs[1]], alike, max(alike, _ALIKE_WITH_OTHER_ANSWER))
    groups = defaultdict(list)
    for text, group in zip(texts, _components(len(texts), pairs[:, _likeness(runs, pairs) >= needed]), strict=True):
        groups[group].append(text)
    for members in groups.values():
        if len({text.sentences for text in members}) > largest:
            # A template or a chain. Among its own rows, what they all share counts for nothing.
            yield from _near_copies(members, alike + 0.1, few, largest)
        else:
            yield from ((members[0].position, text.position) for text in members[1:])


def _weighted_runs(texts: Sequence[_Text], few: int) -> Any:
    """A sparse matrix of texts by runs of characters. A rare run weighs 1, and a common one nothing."""
    from scipy.sparse import csr_array

    common = max(few + 1, len(texts) / 4)
    uses = Counter(sentence for text in texts for sentence in text.sentences)
    room = min(1000, 15_000_000 // len(texts))  # sentences are sorted, so copies keep the same part of a long text
    own = [f" {' '.join(s for s in text.sentences if uses[s] < common)[:room]} " for text in texts]
    letters = np.frombuffer("".join(own).encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(own), dtype=np.int32), [len(text) for text in own])
    hashes = np.zeros_like(letters[_RUN - 1 :])
    for offset in range(_RUN):
        hashes = (hashes + letters[offset : offset + len(hashes)]) * np.uint32(0x9E3779B1)
    inside = owners[: len(hashes)] == owners[_RUN - 1 :]
    names, columns = np.unique(hashes[inside], return_inverse=True)
    places = owners[_RUN - 1 :][inside], columns
    runs = csr_array((np.ones(len(columns), np.float32), places), shape=(len(own), len(names) + 1))
    holders = np.bincount(runs.indices).clip(few, common)
    runs.data = np.square(np.log(common / holders) / np.log(common / few)).astype(np.float32)[runs.indices]
    runs.eliminate_zeros()
    return runs


def _likely_pairs(runs: Any) -> Ints:
    """Neighbours when the texts are sorted by MinHash, time and again. All pairs would be too many."""
    shared = runs[:, np.bincount(runs.indices, minlength=runs.shape[1]) > 1]
    texts = np.flatnonzero(np.diff(shared.indptr))
    random, starts = np.random.RandomState(0), shared.indptr[texts]
    draws = (random.standard_exponential(shared.shape[1]) for _ in range(_PASSES))
    hashes = np.array([np.minimum.reduceat(draw[shared.indices] / shared.data, starts) for draw in draws])
    found = []
    for turn in range(_PASSES):
        keys = hashes[[turn - 2, turn - 1, turn]]
        order = np.lexsort(keys)
        one, other = texts[order[:-1]], texts[order[1:]]
        found.append((np.minimum(one, other) * runs.shape[0] + np.maximum(one, other))[np.diff(keys[-1, order]) == 0])
    return np.array(np.divmod(np.unique(np.concatenate(found)), runs.shape[0]))


def _likeness(runs: Any, pairs: Ints) -> NDArray[np.float64]:
    """The weight that two texts share, as a part of their mean weight."""
    sizes = runs.sum(axis=1) + _CHANCE
    batches = np.array_split(pairs, pairs.shape[1] // 5000 + 1, axis=1)
    shared = np.concatenate([runs[one].minimum(runs[other]).sum(axis=1) for one, other in batches])
    return np.asarray(shared / np.sqrt(sizes[pairs[0]] * sizes[pairs[1]]))
