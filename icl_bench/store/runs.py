"""A run: one model under one set of settings, and its folder of cassettes."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from math import inf
from pathlib import Path
from typing import Any

import msgspec

from icl_bench.core import STRATEGIES, TOKEN_FIELDS, BenchError, Drawn, Prices
from icl_bench.llm.cassette import Record, append_records, read_records
from icl_bench.store import FORMAT, upgrade

SETTINGS_FILE = "settings.jsonl"
DEFAULT_MAX_TOKENS = 512


@dataclass(frozen=True)
class Settings:
    """All that shapes a run's requests."""

    name: str
    model: str
    layout: str = "chat"
    seed: int = 0
    max_tokens: int = DEFAULT_MAX_TOKENS
    token_field: str = "max_tokens"
    temperature: int | float | str = 0.0  # "none" leaves it to the server
    system: str = ""
    extra: dict[str, Any] = field(default_factory=dict)
    avoids_cache_fee: bool = False

    @cached_property
    def parameters(self) -> dict[str, Any]:
        fields = {
            self.token_field: self.max_tokens,
            "temperature": None if self.temperature == "none" else self.temperature,
            # Only base models run on; elsewhere a stop sequence could fire inside thinking.
            "stop": ["\nQ:", "\nQuestion:"] if self.layout == "completion" else None,
            "prompt_cache_options": {"mode": "explicit"} if self.avoids_cache_fee else None,
            **self.extra,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def fields_over(self, request: Mapping[str, Any], given: Container[str]) -> dict[str, Any]:
        """A prompt file's request with no default added, under those settings that the user has set."""
        if not request:
            return self.parameters

        def is_set(name: str) -> bool:
            return name in given or getattr(self, name) != getattr(Settings, name)

        changes, own_field = dict[str, Any](), next(filter(request.get, TOKEN_FIELDS), None)
        if is_set("max_tokens") or is_set("token_field"):
            cap = request[own_field] if own_field and not is_set("max_tokens") else self.max_tokens
            name = own_field if own_field and not is_set("token_field") else self.token_field
            changes = dict.fromkeys(TOKEN_FIELDS) | {name: cap}
        if is_set("temperature"):
            changes["temperature"] = None if self.temperature == "none" else self.temperature
        changes |= self.extra
        return {name: value for name, value in {**request, **changes}.items() if changes.get(name, "") is not None}


@dataclass(frozen=True)
class ModelEntry:
    """A further model of a search, or its teacher."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # those in which it differs from the run
    prices: Prices | None = None


@dataclass(frozen=True)
class Entry:
    """A line of the settings file: a recording of one dataset and strategy, and what its replay needs to know."""

    dataset: str
    strategy: str
    limit: int | None = None
    controls: bool = False
    task: dict[str, Any] | None = None  # the options of a user's task, with paths from the study folder
    wording: int | None = None  # the version of how its files are read and worded
    drawn: Drawn | None = None
    grading: dict[str, Any] | None = None  # the grading options that were given, with the rubric as its text
    margin: float | None = None
    prices: Prices | None = None
    judge_prices: Prices | None = None
    embedding_prices: Prices | None = None
    given: tuple[str, ...] = ()  # the run's settings that the user set to the very value that is their default
    experiments: tuple[str, ...] = ()  # those that a study is meant to hold
    unfinished: bool = False  # true on the line that is written with a study's first reply
    search: bool = False  # a search shares the cassette of the study
    embedding_model: str | None = None
    own_settings: dict[str, Any] | None = None  # from the table of the run's model in pyproject.toml
    models: tuple[ModelEntry, ...] = ()  # that a search tries beside the run's
    teacher: ModelEntry | None = None
    rewrite: bool = False
    only: bool = False
    metric: str | None = None  # what a search decides on
    sets_rows_aside: bool = False  # an older search, which did not ask the rows that it drew as demos and pool
    inherits: bool = False  # the search began on a cassette which no line accounted for
    old_grades: bool = False  # upgrade.py sets it, and says what follows

    @property
    def key(self) -> tuple[str, str]:
        return self.dataset, self.strategy


def folder_names(name: str) -> list[str]:
    """The folder that a run gets on this system, and the one that it gets on the other kind."""
    on_windows, elsewhere = re.sub(r'[/\\:*?"<>|]', "--", name), re.sub(r"[/\\]", "--", name)
    return [on_windows, elsewhere] if os.name == "nt" else [elsewhere, on_windows]


def folder_name(name: str) -> str:
    """The folder of a task, or of a run that has none yet."""
    folder = folder_names(name)[0]
    if not folder.strip() or folder.startswith(".") or not folder.isprintable() or len(folder.encode()) > 200:
        raise BenchError(f"{name!r} cannot name a folder. Choose a plain name (for a model, with --icl-run).")
    return folder


def run_folder(cassettes: Path, name: str) -> Path:
    """Where a run is recorded, on whichever system it was begun."""
    here, other = cassettes / folder_name(name), cassettes / folder_names(name)[1]
    if other != here and not Run.read(here) and (run := Run.read(other)) and run.settings.name == name:
        return other
    return here


def _parse_line(file: Path, line: Record) -> Settings | Entry:
    line = upgrade.settings_line(line, file)
    if "dataset" in line and line["strategy"] not in STRATEGIES:
        raise ValueError
    return msgspec.convert(line, Entry) if "dataset" in line else msgspec.convert(line, Settings)


def _largest(cells: list[Entry]) -> dict[tuple[str, str], Entry]:
    by_size = sorted(cells, key=lambda cell: (cell.limit or inf, cell.controls))
    return dict(sorted({cell.key: cell for cell in by_size}.items()))


class Run:
    def __init__(self, folder: Path, settings: Settings, lines: Iterable[Entry] = ()) -> None:
        self.folder, self.settings = folder, settings
        self.embeddings_path = folder / "embeddings.jsonl"
        self.lines = list(lines)  # of the settings file: every study and search, whether or not it was finished

    @property
    def begun(self) -> list[Entry]:
        """Every recording of the study."""
        return [cell for cell in self.lines if not cell.search]

    @property
    def searches(self) -> dict[tuple[str, str], Entry]:
        """The latest line of each search."""
        return dict(sorted({cell.key: cell for cell in self.lines if cell.search}.items()))

    @property
    def cells(self) -> list[Entry]:
        """The recordings that were finished."""
        return [cell for cell in self.begun if not cell.unfinished]

    @classmethod
    def read(cls, folder: Path) -> "Run | None":
        path = folder / SETTINGS_FILE
        lines = list(read_records(path, partial(_parse_line, path)))
        settings = [line for line in lines if isinstance(line, Settings)]
        if not lines:
            return None
        if not settings or any(other != settings[0] for other in settings):
            raise BenchError(
                f"{path} must hold one line of settings, but holds {'several that differ' if settings else 'none'}. "
                "Restore it, and keep runs with other settings apart with --icl-run."
            )
        return cls(folder, settings[0], [line for line in lines if isinstance(line, Entry)])

    @classmethod
    def read_all(cls, cassettes: Path) -> list["Run"]:
        return [run for path in sorted(cassettes.glob(f"*/{SETTINGS_FILE}")) if (run := cls.read(path.parent))]

    def cassette_path(self, dataset: str, strategy: str) -> Path:
        return self.folder / folder_name(dataset) / f"{strategy}.jsonl"

    def cassettes(self) -> list[tuple[str, str]]:
        """Each dataset and strategy that has replies, whether or not it is complete."""
        return sorted((path.parent.name, path.stem) for path in self.folder.glob("*/*.jsonl"))

    def largest_cells(self) -> dict[tuple[str, str], Entry]:
        """What a plain replay runs: the largest recording of each cell, and of equals the latest."""
        return _largest(self.cells)

    def stopped_cells(self) -> list[Entry]:
        """The largest recording of each cell, where that was begun and never finished."""
        finished_last = sorted(self.begun, key=lambda cell: not cell.unfinished)
        return [cell for cell in _largest(finished_last).values() if cell.unfinished]

    def store_settings(self) -> None:
        """In today's format, which tells an older icl-bench that the lines after it are not damaged but newer."""
        if FORMAT not in read_records(self.folder / SETTINGS_FILE, lambda line: line.get("format")):
            append_records(self.folder / SETTINGS_FILE, {"format": FORMAT, **asdict(self.settings)})

    def remember(self, entry: Entry) -> None:
        """Add a line to the settings file, unless it would say nothing new."""
        same_size = [
            old for old in self.begun if (old.key, old.limit, old.controls) == (entry.key, entry.limit, entry.controls)
        ]
        if entry.search:  # its path says whether it is finished
            entry = replace(entry, unfinished=False)
            is_known = self.searches.get(entry.key) == entry
        elif entry.unfinished:
            is_known = any(replace(old, unfinished=True) == entry for old in same_size[-1:])
        else:
            is_known = [old for old in same_size if not old.unfinished][-1:] == [entry]
        if not is_known:
            self.store_settings()
            values = asdict(entry).items()
            not_default = {name: value for name, value in values if value != getattr(Entry, name, None)}
            append_records(self.folder / SETTINGS_FILE, {"format": FORMAT, **not_default})
            self.lines.append(entry)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other recordings out of this run's folder."""
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.folder.with_name(f".{self.folder.name}.lock")).acquire(blocking=False)
        except Timeout:
            raise BenchError(
                f"Another recording is writing to {self.folder}. Wait for it, or record into another folder "
                "with --icl-cassettes and join the two with `icl-bench cassettes --merge`."
            ) from None
        except OSError as error:
            raise BenchError(f"Cannot write to {self.folder.parent}: {error.strerror}.") from None
        with lock:
            now_stored = Run.read(self.folder)
            if now_stored and now_stored.settings != self.settings:
                raise BenchError(f"{self.folder} holds a run with other settings. Choose a new name with --icl-run.")
            yield
