"""Which files make up a task, how large they may be, and their text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.tasks.own.rules import WORDING, Rules, rules_of

MIN_DEMOS, MAX_DEMOS = 2, 256
MAX_ROWS = 100_000
MAX_BYTES = 200 * 2**20


@dataclass(frozen=True)
class TaskFiles:
    name: str
    queries: Path
    demos: Path | None = None
    demo_count: int | None = None  # how many queries become demos; with a demos file, its first N
    kind: str | None = None  # None: inferred from the answers
    instruction: str = ""
    template: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> header
    encoding: str | None = None
    decimal: str | None = None  # settles numbers such as 1,234
    sheet: str | None = None
    prompt: Path | None = None
    other_prompts: tuple[Path, ...] = ()
    pool: Path | None = None
    unlabelled: Path | None = None
    scorer: str | None = None
    wording: int = WORDING

    @property
    def rules(self) -> Rules:
        return rules_of(self.wording)


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BenchError(f"{path}: it holds over {MAX_BYTES >> 20} MB of data. Use a sample of its rows.")


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            cause = "this is not a file" if path.exists() else "there is no such file"
            raise BenchError(f"{path}: {cause}. Check the path.")
        check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BenchError(f"{path}: it cannot be read ({error.strerror}). Check the path and access.") from None


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, in which every line ends in a line feed."""
    encoding = encoding or "utf-8"
    advice = "Save the file as UTF-8, or name its encoding with --icl-encoding, such as cp1252 or utf-16."
    try:
        text = unix_lines(read_bytes(path).decode(encoding)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise BenchError(f"{path}, line {line}: this is not {encoding} text. {advice}") from None
    except (LookupError, ValueError):
        raise BenchError(f"--icl-encoding {encoding!r} is unknown. Try utf-8, cp1252 or utf-16.") from None
    if (nul := text.find("\0")) >= 0:
        raise BenchError(f"{path}, line {line_at(text, nul)}: a NUL byte is not {encoding} text. {advice}")
    return text


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
