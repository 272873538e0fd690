"""The ids of queries. Recordings stay valid only while ids do, so no id depends on a row's position."""

from collections import Counter
from collections.abc import Sequence

from icl_bench.core import BenchError, content_id
from icl_bench.tasks.own.cells import quoted
from icl_bench.tasks.own.records import Record


def query_ids(records: Sequence[Record]) -> list[str]:
    ids = [record.id for record in records]
    if not any(ids):
        return derived_ids(records)
    if all(given.endswith(".0") for given in ids):  # whole numbers that passed through floats
        ids = [given.removesuffix(".0") for given in ids]
    firsts: dict[str, Record] = {}
    for given, record in zip(ids, records, strict=True):
        if not given:
            raise BenchError(f"{record.where}: the id is empty. Fill it in, or remove the id column.")
        if (first := firsts.setdefault(given, record)) is not record:
            first_row = first.where.rpartition(", ")[2]
            raise BenchError(
                f"{record.where}: the id {quoted(given)} is also that of {first_row}. "
                "Give each row its own, or remove the id column."
            )
    return ids


def derived_ids(records: Sequence[Record]) -> list[str]:
    contents = [(r.question, list((r.choices or {}).values()), r.answer, r.rationale) for r in records]
    ids, seen = [""] * len(records), Counter[str]()
    for position in sorted(range(len(records)), key=contents.__getitem__):
        question, options, *_ = contents[position]
        stem = content_id(question, *options)[:8]
        seen[stem] += 1
        ids[position] = stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"
    return ids
