"""Append-only JSON Lines files that survive a kill, a full disk and a merge by union."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

from icl_bench.core import BenchError

T = TypeVar("T")
Record = dict[str, Any]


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
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise BenchError(
                    f"{path}, line {number} is damaged. Restore the file from version control, "
                    "or delete that line and record again."
                ) from None


def _encode(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _cannot_write(path: Path, error: OSError) -> BenchError:
    return BenchError(
        f"Could not write {path}: {error.strerror}. Make room or mend the permissions; the same command then resumes."
    )


def check_writable(path: Path) -> None:
    """Fail now, before anything is paid for, if the file cannot be added to. Nothing is left behind."""
    try:
        if path.exists():
            path.open("a+b").close()
        else:
            TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise _cannot_write(path, error) from error


def append_record(path: Path, record: Record) -> None:
    append_records(path, [record])


def append_records(path: Path, records: Iterable[Record]) -> None:
    try:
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
    except OSError as error:
        raise _cannot_write(path, error) from error


def replace_records(path: Path, records: Iterable[Record]) -> None:
    """Rewrite a file in one step, so that a failure leaves the old one."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(b"".join(map(_encode, records)))
    draft.replace(path)
