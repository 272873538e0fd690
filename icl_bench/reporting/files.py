"""Bringing a folder to what it should hold, or telling the difference."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from icl_bench.reporting.figures import DIGEST_MARK, Chart

_DIFF_LINES = 20

Files = dict[Path, str | Chart]  # by path from the folder


def write_files(folder: Path, files: Files, obsolete: Iterable[Path]) -> None:
    for path in obsolete:
        (folder / path).unlink()
    for path, content in files.items():
        if not _holds(folder / path, content):
            _replace(folder / path, content if isinstance(content, str) else content.svg())


def differences(folder: Path, files: Files, obsolete: Iterable[Path]) -> Iterator[str]:
    for path, content in files.items():
        if _holds(folder / path, content):
            continue
        if isinstance(content, Chart):
            yield f"{path} is missing, or drawn from other data"
        elif not (folder / path).is_file():
            yield f"{path} is missing"
        else:
            yield _first_difference(path, _on_disk(folder / path).splitlines(), content.splitlines())
    yield from (f"{path} has no data any more" for path in obsolete)


def is_our_figure(path: Path) -> bool:
    """Unlike an SVG file that the user has put beside them."""
    return DIGEST_MARK in _on_disk(path)


def _holds(path: Path, content: str | Chart) -> bool:
    return _on_disk(path) == content if isinstance(content, str) else content.digest() in _on_disk(path)


def _on_disk(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def _first_difference(path: Path, found: list[str], wanted: list[str]) -> str:
    # difflib is quadratic, so it sees only the lines around the first change.
    same = next((n for n, pair in enumerate(zip(found, wanted, strict=False)) if pair[0] != pair[1]), None)
    start = min(len(found), len(wanted)) if same is None else same
    window = slice(start, start + 10 * _DIFF_LINES)
    lines = islice(unified_diff(found[window], wanted[window], n=0, lineterm=""), 2, None)
    changes = islice((line for line in lines if not line.startswith("@@")), _DIFF_LINES)
    return "\n".join([f"{path} differs from line {start + 1} (- on disk, + replay):", *changes])


def _replace(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, "utf-8", newline="\n")
    draft.replace(path)
