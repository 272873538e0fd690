"""The ids of queries. Recordings stay valid only while ids do, so no id depends on a row's position."""

from collections import Counter
from collections.abc import Sequence

from icl_bench.core.errors import BenchError
from icl_bench.core.seeding import stable_hash
from icl_bench.tasks.own.cells import quoted
from icl_bench.tasks.own.records import Record


def settle_ids(records: Sequence[Record]) -> None:
    if any(record.id for record in records):
        _keep_given(records)
    else:
        derive_ids(records)


def _keep_given(records: Sequence[Record]) -> None:
    if all(record.id.endswith(".0") for record in records):  # whole numbers that passed through floats
        for record in records:
            record.id = record.id.removesuffix(".0")
    firsts: dict[str, Record] = {}
    for record in records:
        if not record.id:
            raise BenchError(f"{record.where}: the id is empty. Fill it in, or remove the id column.")
        if (first := firsts.setdefault(record.id, record)) is not record:
            first_row = first.where.rpartition(", ")[2]
            raise BenchError(
                f"{record.where}: the id {quoted(record.id)} is also that of {first_row}. "
                "Give each row its own, or remove the id column."
            )


def derive_ids(records: Sequence[Record]) -> None:
    seen: Counter[str] = Counter()
    for record in sorted(records, key=lambda r: (r.question, list(r.choices.values()), r.answer, r.rationale)):
        stem = f"{stable_hash(record.question, *record.choices.values()):064x}"[:8]
        seen[stem] += 1
        record.id = stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"
