"""A file of replies, indexed by the digests of their requests."""

from collections.abc import Container
from pathlib import Path

from icl_bench.core import Reply
from icl_bench.llm.journal import Record, append_record, read_records, replace_records
from icl_bench.llm.responses import usual_finish

_COUNT_TYPES = {int, type(None)}
_OPTIONAL_COUNTS = ("reasoning_tokens", "cache_write_tokens")


def _parse(record: Record) -> tuple[str, Reply]:
    digest, text, finish = record["digest"], record["text"], record["finish"]
    counts = [record["prompt_tokens"], record["cached_tokens"], record["completion_tokens"]]
    counts += map(record.get, _OPTIONAL_COUNTS)
    if not (type(digest) is type(text) is type(finish) is str and _COUNT_TYPES.issuperset(map(type, counts))):
        raise TypeError
    return digest, Reply(text, usual_finish(finish), *counts)


def _record(digest: str, reply: Reply) -> Record:
    fields = reply._asdict().items()
    return {"digest": digest, **{name: v for name, v in fields if v is not None or name not in _OPTIONAL_COUNTS}}


class Cassette:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.replies: dict[str, Reply] = {}
        for digest, reply in read_records(path, _parse):
            self.replies.setdefault(digest, reply)

    def add(self, digest: str, reply: Reply) -> None:
        """Store a reply at once. The first one for a digest wins."""
        if digest not in self.replies:
            append_record(self.path, _record(digest, reply))
            self.replies[digest] = reply

    def keep_only(self, digests: Container[str]) -> None:
        self.replies = {digest: reply for digest, reply in self.replies.items() if digest in digests}
        replace_records(self.path, (_record(digest, reply) for digest, reply in self.replies.items()))
