"""Which rows are today's demos, the pool and the queries. No row is in two of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from icl_bench.core.errors import BenchError
from icl_bench.core.seeding import stable_hash
from icl_bench.core.task import Drawn, Kind, content_id
from icl_bench.tasks.own.cells import listed
from icl_bench.tasks.own.files import MAX_DEMOS, MAX_ROWS, TaskFiles
from icl_bench.tasks.own.kinds import labels_of
from icl_bench.tasks.own.records import Record
from icl_bench.tasks.own.table import too_many_rows

MIN_DEMOS = 2
_STUDY_DEMOS, _SEARCH_DEMOS = 8, 32


@dataclass(frozen=True)
class Split:
    demos: list[Record]
    pool: list[Record]
    queries: list[Record]
    drawn: Drawn
    notes: list[str]


def split_rows(
    queries: list[Record], demos: list[Record], pool: list[Record], files: TaskFiles, kind: Kind, seed: int
) -> Split:
    """`demos` and `pool` are the rows that the user gave as such, if any."""
    pool, notes = _pool_apart(pool, queries, demos, files)
    drawn = Drawn()
    if not demos:
        origin = "pool" if files.pool else "queries"
        demos = _draw_demos(pool or queries, files, kind, seed)
        shown = {demo.identity for demo in demos}
        pool = [record for record in pool if record.identity not in shown]
        among = " that have a rationale" if demos[0].rationale else ""
        notes.append(f"The {len(demos)} demos are drawn from the {origin}{among}, and are not asked.")
        drawn = Drawn(tuple(map(_key, demos)))
        if files.search and not files.pool:
            pool = _draw_pool(distinct(_ranked(queries, seed)), shown, files)
            drawn = drawn._replace(pool=tuple(map(_key, pool)))
            notes.append(f"Another {len(pool):,} of the queries are drawn as the pool, and are not asked either.")
    queries, left_out = _queries_apart(queries, [*demos, *pool], files)
    if left_out:
        what = "demos or in the pool" if drawn.pool else "demos"
        notes.append(f"Queries that are also {what} are left out: {listed(left_out, MAX_DEMOS)}.")
    return Split(demos, pool, queries, drawn, notes)


def distinct(records: Sequence[Record]) -> list[Record]:
    firsts: dict[tuple[str, ...], Record] = {}
    for record in records:
        firsts.setdefault(record.identity, record)
    return list(firsts.values())


def _key(record: Record) -> str:
    """What a recording remembers a row by. Its position, its id and its answer may all change."""
    return content_id(*record.identity)


def _ranked(records: Sequence[Record], seed: int) -> list[Record]:
    return sorted(records, key=lambda record: stable_hash(seed, "demo", record.id))


def _pool_apart(
    pool: list[Record], queries: list[Record], demos: list[Record], files: TaskFiles
) -> tuple[list[Record], list[str]]:
    """Queries are the scarce thing, so a row that is both leaves the pool."""
    if not pool:
        return [], []
    if len(pool) > MAX_ROWS:
        raise too_many_rows(files.pool)
    asked, shown = ({record.identity for record in records} for records in (queries, demos))
    # In an order of their own, so that the order of the file makes no difference.
    unique = distinct(sorted(pool, key=lambda record: record.id))
    apart = [record for record in unique if record.identity not in asked or _key(record) in files.drawn.demos]
    if not apart:
        raise BenchError(
            f"{files.pool}: each of its rows is also a query. Give other rows, or leave --icl-pool out "
            "to have a part of the queries set aside."
        )
    notes = []
    if repeats := len(pool) - len(unique):
        notes.append(f"Pool rows that repeat another's question are left out: {repeats:,} of {len(pool):,}.")
    if overlap := len(unique) - len(apart):
        notes.append(f"Pool rows that are also queries are left out of the pool: {overlap:,} of {len(pool):,}.")
    return [record for record in apart if record.identity not in shown], notes


def _draw_demos(records: Sequence[Record], files: TaskFiles, kind: Kind, seed: int) -> list[Record]:
    ranked = _ranked(records, seed)
    rows = distinct(ranked)
    explained = distinct([record for record in ranked if record.rationale])
    kept = _remembered(files.drawn.demos, [*rows, *explained])[: files.demo_count]
    count = files.demo_count or (len(files.drawn.demos) if kept else _usual_count(len(rows), files))
    if files.pool and len(rows) < count:
        raise BenchError(f"{files.pool}: it has {len(rows)} usable row(s), too few for {count} demos. Add rows.")
    if not files.pool and len(rows) <= count:
        raise BenchError(
            f"{files.queries}: no queries are left after {count} demos, as it has {len(rows)} distinct "
            f"question(s). Add rows{', or lower --icl-demo-count' if count > MIN_DEMOS else ''}."
        )
    candidates = explained if len(explained) >= MIN_DEMOS else rows
    if files.demo_count and len(candidates) < count:
        plain = next(record for record in records if not record.rationale)
        raise BenchError(
            f"{plain.where}: the rationale is empty, and only {len(candidates)} of the {count} demos can have one. "
            "Add rationales, lower --icl-demo-count, or ignore them all with --icl-column rationale="
        )
    taken = {record.identity for record in kept}
    ordered = kept + [record for record in candidates if record.identity not in taken]
    if kind in ("label", "yesno"):
        ordered = _classes_in_turn(ordered, several=files.scorer == "set")
    new = [record for record in ordered if record.identity not in taken][: count - len(kept)]
    # Ranked again, so that the prompt's answers do not cycle in a pattern that a model could follow.
    demos = kept + _ranked(new, seed)
    if not all(demo.rationale for demo in demos):
        for demo in demos:
            demo.rationale = ""
    return demos


def _usual_count(rows: int, files: TaskFiles) -> int:
    spare = rows if files.pool else rows // (4 if files.search else 2)
    return max(MIN_DEMOS, min(_SEARCH_DEMOS if files.search else _STUDY_DEMOS, spare))


def _draw_pool(rows: Sequence[Record], shown: set[tuple[str, ...]], files: TaskFiles) -> list[Record]:
    """With today's demos, the pool is a quarter of the rows."""
    others = [record for record in rows if record.identity not in shown]
    if _remembered(files.drawn.demos, rows):
        return _remembered(files.drawn.pool, others)
    return others[: max(0, len(rows) // 4 - len(shown))]


def _remembered(keys: Sequence[str], records: Sequence[Record]) -> list[Record]:
    by_key = {_key(record): record for record in records} if keys else {}
    return [by_key[key] for key in keys if key in by_key]


def _classes_in_turn(records: Sequence[Record], several: bool) -> list[Record]:
    seen: Counter[str] = Counter()
    turns = {}
    for record in records:
        labels = labels_of(record.answer) if several else [record.answer]
        seen.update(labels)
        turns[record] = min(seen[label] for label in labels)
    return sorted(records, key=turns.__getitem__)


def _queries_apart(
    records: Sequence[Record], demos: Sequence[Record], files: TaskFiles
) -> tuple[list[Record], list[str]]:
    """The queries to ask, in the order of their ids, and the ids of those that repeat a demo."""
    shown, drawn = {demo.identity for demo in demos}, set(demos)
    queries, left_out = [], []
    for record in sorted(records, key=lambda record: (len(record.id), record.id)):  # 9 before 10
        if record.identity not in shown:
            queries.append(record)
        elif record not in drawn:
            left_out.append(record.id)
    if not queries:
        raise BenchError(f"{files.queries}: no queries are left, as each is also a demo. Add other questions.")
    if len(queries) > MAX_ROWS:
        raise too_many_rows(files.queries)
    return queries, left_out
