"""A run: one model under one set of settings, and its folder of cassettes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError, Prices, Request
from icl_bench.llm.journal import Record, append_record, read_records
from icl_bench.prompts import Prompt

FORMAT = 1
SETTINGS_FILE = "settings.jsonl"
SAMPLING_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Settings:
    """All that shapes a run's requests."""

    name: str
    model: str
    layout: str = "chat"
    seed: int = 0
    max_tokens: int = 512
    token_field: str = "max_tokens"
    temperature: float | str = 0.0  # "none" leaves it to the server
    system: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        fields = {
            self.token_field: self.max_tokens,
            "temperature": None if self.temperature == "none" else self.temperature,
            # Only base models run on; elsewhere a stop sequence could fire inside thinking.
            "stop": ["\nQ:", "\nQuestion:"] if self.layout == "completion" else None,
            **self.extra,
        }
        return {name: value for name, value in fields.items() if value is not None}

    @property
    def greedy(self) -> bool:
        return self.parameters.get("temperature") == 0

    def request(self, prompt: Prompt, draw: int = 0) -> Request:
        body = {
            "model": self.model,
            "prompt" if isinstance(prompt, str) else "messages": prompt,
            **self.parameters,
        }
        if draw and self.greedy:
            body["temperature"] = SAMPLING_TEMPERATURE
        if draw and isinstance(body.get("seed"), int):
            body["seed"] += draw  # or every sample would be the same
        return Request(body, draw)


@dataclass(frozen=True)
class RecordedCell:
    """A recording of one dataset and strategy, and what its replay needs to know."""

    dataset: str
    strategy: str
    limit: int | None = None
    controls: bool = False
    task: dict[str, Any] | None = None  # the options of a user's task, with paths from the study folder
    margin: float | None = None
    prices: list[float] | dict[str, Any] | None = None  # as Prices.to_json gives them
    experiments: list[str] | None = None  # None stands for those of format 1
    grading: dict[str, Any] | None = None  # the grading options that were given, with the rubric as its text
    unfinished: bool | None = None  # true on the line that is written with the first reply
    wording: int | None = None  # how a user's task was read and worded; None stands for the first release's way
    drawn: dict[str, list[str]] | None = None  # hashes of the rows that were drawn as its "demos" and its "pool"
    search: bool | None = None  # true for a search, which shares the cassette of the study
    embedding_model: str | None = None
    inherits: bool | None = None  # true for a search that began on a cassette which no line accounted for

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


def _parse_line(record: Record) -> Settings | RecordedCell:
    if "dataset" in record:
        cell = RecordedCell(**record)
        if not isinstance(cell.limit, int | None) or cell.strategy not in ("standard", "cot"):
            raise ValueError
        if cell.prices:
            Prices.from_json(cell.prices).highest_cost(1, 1)  # fails unless they are numbers
        return cell
    if record.pop("format") > FORMAT:
        raise BenchError(f"The run {record.get('name')!r} was recorded by a later icl-bench. Upgrade to read it.")
    return Settings(**record)


def _largest(cells: list[RecordedCell]) -> dict[tuple[str, str], RecordedCell]:
    by_size = sorted(cells, key=lambda cell: (cell.limit or inf, cell.controls))
    return dict(sorted({cell.key: cell for cell in by_size}.items()))


class Run:
    def __init__(self, folder: Path, settings: Settings, cells: list[RecordedCell], *, stored: bool) -> None:
        self.folder, self.settings, self._stored = folder, settings, stored
        self.lines = cells  # of the settings file: every study and search, whether or not it was finished

    @property
    def begun(self) -> list[RecordedCell]:
        """Every recording of the study."""
        return [cell for cell in self.lines if not cell.search]

    @property
    def searches(self) -> dict[tuple[str, str], RecordedCell]:
        """The latest line of each search."""
        return dict(sorted({cell.key: cell for cell in self.lines if cell.search}.items()))

    @property
    def embeddings_path(self) -> Path:
        return self.folder / "embeddings.jsonl"

    @property
    def cells(self) -> list[RecordedCell]:
        """The recordings that were finished."""
        return [cell for cell in self.begun if not cell.unfinished]

    @classmethod
    def read(cls, folder: Path) -> "Run | None":
        path = folder / SETTINGS_FILE
        lines = list(read_records(path, _parse_line))
        settings = [line for line in lines if isinstance(line, Settings)]
        if not lines:
            return None
        if not settings or any(other != settings[0] for other in settings):
            raise BenchError(
                f"{path} must hold one line of settings, but holds {'several that differ' if settings else 'none'}. "
                "Restore it, and keep runs with other settings apart with --icl-run."
            )
        return cls(folder, settings[0], [line for line in lines if isinstance(line, RecordedCell)], stored=True)

    @classmethod
    def read_all(cls, cassettes: Path) -> list["Run"]:
        return [run for path in sorted(cassettes.glob(f"*/{SETTINGS_FILE}")) if (run := cls.read(path.parent))]

    def cassette_path(self, dataset: str, strategy: str) -> Path:
        return self.folder / folder_name(dataset) / f"{strategy}.jsonl"

    def cassettes(self) -> list[tuple[str, str]]:
        """Each dataset and strategy that has replies, whether or not it is complete."""
        return sorted((path.parent.name, path.stem) for path in self.folder.glob("*/*.jsonl"))

    def unlisted_cassettes(self) -> list[tuple[str, str]]:
        """Those of recordings that stopped under format 1, which wrote a line only for a finished one."""
        return [key for key in self.cassettes() if all(line.key != key for line in self.lines)]

    def largest_cells(self) -> dict[tuple[str, str], RecordedCell]:
        """What a plain replay runs: the largest recording of each cell, and of equals the latest."""
        return _largest(self.cells)

    def stopped_cells(self) -> list[RecordedCell]:
        """The largest recording of each cell, where that was begun and never finished."""
        finished_last = sorted(self.begun, key=lambda cell: not cell.unfinished)
        return [cell for cell in _largest(finished_last).values() if cell.unfinished]

    def store_settings(self) -> None:
        if not self._stored:
            append_record(self.folder / SETTINGS_FILE, {"format": FORMAT, **asdict(self.settings)})
            self._stored = True

    def remember(self, cell: RecordedCell) -> None:
        """Add a line to the settings file, unless it would say nothing new."""
        self.store_settings()
        same_size = [
            old for old in self.begun if (old.key, old.limit, old.controls) == (cell.key, cell.limit, cell.controls)
        ]
        if cell.search:  # its path says whether it is finished
            cell = replace(cell, unfinished=None)
            is_known = self.searches.get(cell.key) == cell
        elif cell.unfinished:
            is_known = any(replace(old, unfinished=True) == cell for old in same_size[-1:])
        else:
            is_known = [old for old in same_size if not old.unfinished][-1:] == [cell]
        if not is_known:
            line = {name: value for name, value in asdict(cell).items() if value is not None}
            append_record(self.folder / SETTINGS_FILE, line)
            self.lines.append(cell)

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
