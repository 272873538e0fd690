"""Append-only JSON Lines files that survive a kill, a full disk and a merge by union. A cassette is one of replies."""

import json
import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

from icl_bench.core import BenchError, Reply, Request
from icl_bench.llm.responses import EMPTY, MALFORMED, is_blank, usual_finish

T = TypeVar("T")
Record = dict[str, Any]
_COUNT_TYPES = {int, type(None)}
_OPTIONAL_COUNTS = ("reasoning_tokens", "cache_write_tokens")
_OPTIONAL = (*_OPTIONAL_COUNTS, "model", "served", "seconds")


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


def _parse(record: Record) -> tuple[str, Reply, bool]:
    digest, text, finish = record["digest"], record["text"], record["finish"]
    counts = [record["prompt_tokens"], record["cached_tokens"], record["completion_tokens"]]
    counts += map(record.get, _OPTIONAL_COUNTS)
    model, served = record.get("model", ""), record.get("served", "")
    seconds = float(record["seconds"]) if "seconds" in record else None
    is_text = type(digest) is type(text) is type(finish) is type(model) is type(served) is str
    if not (is_text and _COUNT_TYPES.issuperset(map(type, counts))):
        raise TypeError
    return digest, Reply._make((text, usual_finish(finish), *counts, model, served, seconds)), "spare" in record


def _record(digest: str, reply: Reply, *, is_spare: bool = False) -> Record:
    fields = {name: v for name, v in reply._asdict().items() if v not in (None, "") or name not in _OPTIONAL}
    return {"digest": digest, **fields, **({"spare": True} if is_spare else {})}


class Cassette:
    """Replies, by the digests of their requests. Each model's are all of one version: the first that answered."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.replies: dict[str, Reply] = {}
        self.spares: list[tuple[str, Reply]] = []  # they were paid for, but another reply counts, or none
        self.versions: dict[str, str] = {}  # by the name that was asked for
        self.is_timed = False
        self.is_routed = False  # a name stands for several models by design, so no version is stored
        for digest, reply, is_spare in read_records(path, _parse):
            if is_spare or self.is_of_another_version(reply):
                self.spares.append((digest, reply))
            elif self._is_wanted(digest, reply):
                self._take(digest, reply)

    def key(self, request: Request) -> str:
        """Where its reply is. Earlier releases, which stored no model, took no account of a schema's order."""
        digest = request.digest()
        if digest in self.replies:
            return digest
        older = self.replies.get(unordered := request.unordered_digest())
        return unordered if older and not older.model else digest

    def is_of_another_version(self, reply: Reply) -> bool:
        if not reply.served or self.is_routed or is_blank(reply):
            return False
        return self.versions.get(reply.model, reply.served) != reply.served

    def add(self, digest: str, reply: Reply) -> None:
        """Store a reply at once. The first one for a digest counts, unless it is blank."""
        reply = reply._replace(served="") if self.is_routed else reply
        is_spare = self.is_of_another_version(reply) or not self._is_wanted(digest, reply)
        append_records(self.path, _record(digest, reply, is_spare=is_spare))
        if is_spare:
            self.spares.append((digest, reply))
        else:
            self._take(digest, reply)

    def _is_wanted(self, digest: str, reply: Reply) -> bool:
        return digest not in self.replies or (is_blank(self.replies[digest]) and not is_blank(reply))

    def _take(self, digest: str, reply: Reply) -> None:
        if (blank := self.replies.get(digest)) and reply.finish != EMPTY:  # that one is the blank itself, confirmed
            self.spares.append((digest, blank))
        self.replies[digest] = reply
        if reply.served and not is_blank(reply):
            self.versions.setdefault(reply.model, reply.served)

    def merge(self, other: "Cassette") -> None:
        for digest, reply in other.replies.items():
            if self._is_wanted(digest, reply) and (digest, reply) not in self.spares:
                self.add(digest, reply)

    def keep_only(self, digests: Container[str]) -> None:
        """The spares stay, as the record of what was spent."""
        self.replies = {digest: reply for digest, reply in self.replies.items() if digest in digests}
        spares = [_record(digest, reply, is_spare=True) for digest, reply in self.spares]
        replace_records(self.path, [*(_record(digest, reply) for digest, reply in self.replies.items()), *spares])
