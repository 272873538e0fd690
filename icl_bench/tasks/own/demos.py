"""Demos drawn from the queries, for a task with no demos file."""

from collections import Counter
from collections.abc import Sequence

from icl_bench.core.errors import BenchError
from icl_bench.core.seeding import stable_hash
from icl_bench.core.task import Kind
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.records import Record

MIN_DEMOS = 2
_DEFAULT_COUNT = 8


def draw_demos(records: Sequence[Record], files: TaskFiles, kind: Kind, seed: int) -> list[Record]:
    def rank(record: Record) -> int:
        return stable_hash(seed, "demo", record.id)

    ranked = sorted(records, key=rank)
    distinct = _distinct(ranked)
    explained = _distinct([record for record in ranked if record.rationale])
    count = files.demo_count or max(MIN_DEMOS, min(_DEFAULT_COUNT, len(distinct) // 2))
    if len(distinct) <= count:
        raise BenchError(
            f"{files.queries}: no queries are left after {count} demos, as it has {len(distinct)} distinct "
            f"question(s). Add rows{', or lower --icl-demo-count' if count > MIN_DEMOS else ''}."
        )
    pool = explained if len(explained) >= MIN_DEMOS else distinct
    if files.demo_count and len(pool) < count:
        plain = next(record for record in records if not record.rationale)
        raise BenchError(
            f"{plain.where}: the rationale is empty, and only {len(pool)} of the {count} demos can have one. "
            "Add rationales, lower --icl-demo-count, or ignore them all with --icl-column rationale="
        )
    if kind in ("label", "yesno"):
        pool = _classes_in_turn(pool)
    # Ranked again, so that the prompt's answers do not cycle in a pattern that a model could follow.
    demos = sorted(pool[:count], key=rank)
    if len(explained) < MIN_DEMOS:
        for demo in demos:
            demo.rationale = ""
    return demos


def _distinct(records: Sequence[Record]) -> list[Record]:
    firsts: dict[tuple[str, ...], Record] = {}
    for record in records:
        firsts.setdefault(record.identity, record)
    return list(firsts.values())


def _classes_in_turn(records: Sequence[Record]) -> list[Record]:
    seen: Counter[str] = Counter()
    turns = {}
    for record in records:
        seen[record.answer] += 1
        turns[record] = seen[record.answer]
    return sorted(records, key=turns.__getitem__)
