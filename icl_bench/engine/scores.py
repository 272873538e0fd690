"""The function that `icl_bench.tune` takes as its scorer, and the file of scores that stands in for it in replay."""

import inspect
import json
from collections.abc import Mapping
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

from icl_bench.core import BenchError, Row
from icl_bench.grading.grader import GradeHook, checked_score
from icl_bench.llm.cassette import Record, append_records, read_records
from icl_bench.store.runs import Entry, Run

_ARGUMENTS = ("dataset", "question", "gold", "reply", "answer")
_FILE = "scores.jsonl"

Scores = dict[str, float | None]  # by digest; None leaves the reply to the scorer


class MissingScoreError(BenchError):
    """A reply needs the function, which this process does not have."""


class ScoreFunction:
    """The user's function, for one call of `tune`. It may have changed, so it never goes by stored scores."""

    def __init__(self, function: GradeHook) -> None:
        self._function, self.name = function, _name_of(function)
        self._wanted = _wanted_by(function)
        self.scores: Scores = {}

    def score(self, dataset: str, query: Row, reply: str, answer: str | None) -> float | None:
        given = dict(zip(_ARGUMENTS, (dataset, query.question, query.answer, reply, answer), strict=True))
        who = f"The scorer function {self.name}"
        try:
            result = self._function(**{name: given[name] for name in self._wanted})
        except Exception as error:
            raise BenchError(
                f"{who} raised {error!r:.200} for query {query.id} of {dataset}. "
                "Mend it and call tune again. No reply is lost."
            ) from error
        return checked_score(result, who, query, dataset)

    def store(self, run: Run) -> None:
        """All at the end, so that a changed function which fails halfway leaves no mix of old scores and new."""
        with run.locked():
            stored = _read(run)
            _append(run, {key: new for key, new in self.scores.items() if key not in stored or stored[key] != new})


class FunctionScores:
    """The scores of a cell that a function grades: from the function if it is at hand, and else from the file."""

    def __init__(self, name: str, run: Run, entry: Entry, function: ScoreFunction | None) -> None:
        self.name, self._run, self._entry, self._function = name, run, entry, function

    @cached_property
    def _known(self) -> Scores:
        return self._function.scores if self._function else _read(self._run)

    def score(self, query: Row, reply: str, answer: str | None) -> float | None:
        # A run's searches share the file, and each may have a function of its own.
        key = json.dumps([self.name, *self._entry.key, query.question, query.answer, reply])
        digest, dataset = sha256(key.encode()).hexdigest()[:32], self._entry.dataset
        if digest not in self._known:
            if self._function is None:
                raise MissingScoreError(
                    f"{dataset} is scored by the Python function {self.name}, and a reply to query {query.id} has no "
                    "stored score. Call icl_bench.tune again with that function as `scorer`, or name another "
                    "scorer with --icl-scorer."
                )
            self._known[digest] = self._function.score(dataset, query, reply, answer)
        return self._known[digest]


def merge_scores(run: Run, other: Run) -> None:
    """Add the scores that only the other run has."""
    ours = _read(run)
    _append(run, {digest: score for digest, score in _read(other).items() if digest not in ours})


def _name_of(function: object) -> str:
    """It is stored, so it cannot be the repr, which holds an address."""
    while isinstance(function, partial):
        function = function.func
    name = str(getattr(function, "__name__", "")).strip("<>")
    return name if name.isidentifier() else type(function).__name__


def _wanted_by(function: GradeHook) -> list[str]:
    offer = f"It can take, by name, any of: {', '.join(_ARGUMENTS)}."
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise BenchError(f"The scorer function does not show its parameters, so wrap it in a lambda. {offer}") from None
    if inspect.iscoroutinefunction(function):
        raise BenchError("The scorer function cannot be async. Give one that returns the score itself.")
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
    single = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    named = [one.name for one in single if one.name in _ARGUMENTS and one.kind is not one.POSITIONAL_ONLY]
    if unfilled := [one.name for one in single if one.name not in named and one.default is one.empty]:
        raise BenchError(f"The scorer function has parameters that tune cannot fill: {', '.join(unfilled)}. {offer}")
    bound = function.keywords if isinstance(function, partial) else {}
    return [name for name in (_ARGUMENTS if takes_all else named) if name not in bound]


def _path(run: Run) -> Path:
    return run.folder / _FILE


def _parse(record: Record) -> tuple[str, float | None]:
    digest, score = record["digest"], record["score"]
    if not isinstance(digest, str) or not (score is None or 0 <= score <= 1):
        raise ValueError
    return digest, None if score is None else float(score)


def _read(run: Run) -> Scores:
    """The last line for a digest wins."""
    return dict(read_records(_path(run), _parse))


def _append(run: Run, scores: Mapping[str, float | None]) -> None:
    if scores:
        append_records(_path(run), *({"digest": digest, "score": score} for digest, score in scores.items()))
