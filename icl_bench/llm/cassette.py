"""Append-only JSON Lines files that survive a kill, a full disk and a merge by union. A cassette is one of replies."""

import json
import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

from icl_bench.core import BenchError, Reply
from icl_bench.llm.responses import MALFORMED, usual_finish

T = TypeVar("T")
Record = dict[str, Any]
_COUNT_TYPES = {int, type(None)}
_OPTIONAL_COUNTS = ("reasoning_tokens", "cache_write_tokens")


def _is_torn(last_line: bytes) -> bool:
    """Whether a line that lacks its line end is the start of a record, and no more."""
    try:
        json.loads(last_line)
    except ValueError:
        return last_line.startswith((b"{", b"\0"))  # a power cut can leave zeros
    return False


def read_records(path: Path, parse: Callable[[Record], T]) -> Iterator[T]:
    """Parse each line. A torn last line is ignored; other damage is an error."""
    if not path.exists():
        return
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace() or (not line.endswith(b"\n") and _is_torn(line)):
                continue
            try:
                yield parse(json.loads(line))
            except MALFORMED:
                raise BenchError(
                    f"{path}, line {number} is damaged. Restore the file from version control, "
                    "or delete that line and record again."
                ) from None


def _encode(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Make room or mend the permissions; the same command then resumes."
        raise BenchError(f"Could not write {path}: {error.strerror}. {fix}") from error


def check_writable(path: Path) -> None:
    """Fail now, before anything is paid for, if the file cannot be added to. Nothing is left behind."""
    with _writing(path):
        if path.exists():
            path.open("a+b").close()
        else:
            TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()


def append_records(path: Path, *records: Record) -> None:
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            if size and file.read() != b"\n":
                file.seek(0)
                last_line = file.read().rpartition(b"\n")[2]
                if _is_torn(last_line):
                    file.truncate(size - len(last_line))
                else:
                    file.write(b"\n")
            file.writelines(map(_encode, records))


def replace_records(path: Path, records: Iterable[Record]) -> None:
    """Rewrite a file in one step, so that a failure leaves the old one."""
    draft = path.with_suffix(".draft")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(b"".join(map(_encode, records)))
        draft.replace(path)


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
    """Replies, by the digests of their requests."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.replies: dict[str, Reply] = {}
        for digest, reply in read_records(path, _parse):
            self.replies.setdefault(digest, reply)

    def add(self, digest: str, reply: Reply) -> None:
        """Store a reply at once. The first one for a digest wins."""
        if digest not in self.replies:
            append_records(self.path, _record(digest, reply))
            self.replies[digest] = reply

    def keep_only(self, digests: Container[str]) -> None:
        self.replies = {digest: reply for digest, reply in self.replies.items() if digest in digests}
        replace_records(self.path, (_record(digest, reply) for digest, reply in self.replies.items()))
