"""The error that users see."""

from collections.abc import Iterable


class BenchError(Exception):
    """A fault that the user can mend. Its message names the cause and the fix, and needs no traceback."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> BenchError:
    return BenchError(f"Unknown {what} {name!r}. Choose from: {', '.join(valid) or '(none)'}.")


def need_one(what: str, how: str, names: Iterable[str]) -> None:
    if len(distinct := sorted(set(names))) > 1:
        raise BenchError(f"Choose one {what} with {how}: {', '.join(distinct)}.")
