"""How a published file reaches this machine. sources.toml pins each."""

import hashlib
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

from icl_bench.core import BenchError

HOST = "https://raw.githubusercontent.com"


class UnavailableError(BenchError):
    """A published file is not on this machine."""


@dataclass(frozen=True)
class Source:
    """One file at one commit. Its path is the same on the host, in a mirror and in the cache."""

    path: str
    sha256: str

    @property
    def local(self) -> Path:
        return Path(_mirror() or user_cache_path("icl-bench")).expanduser() / self.path

    def read(self, dataset: str, *, download: bool) -> str:
        mirror, local = _mirror(), self.local
        if not local.is_file():
            if mirror:
                raise UnavailableError(
                    f"{dataset} is not in the mirror: {local} is missing. "
                    f"Add it, or unset ICL_BENCH_MIRROR and run `icl-bench fetch {dataset}`."
                )
            if not download:
                raise UnavailableError(f"{dataset} is not downloaded. Run `icl-bench fetch {dataset}`.")
            self._download(dataset, local)
        content = local.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            fix = "Replace it with" if mirror else f"Delete it and run `icl-bench fetch {dataset}` to get"
            raise BenchError(f"{local} has the wrong checksum. {fix} {HOST}/{self.path}")
        return content.decode()

    def _download(self, dataset: str, local: Path) -> None:
        import pooch

        url = f"{HOST}/{self.path}"
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, f"sha256:{self.sha256}", fname=local.name, path=local.parent)
        except OSError as error:
            raise UnavailableError(
                f"Could not download {dataset} from {url} ({type(error).__name__}). "
                "Check the connection, or set ICL_BENCH_MIRROR to a folder that holds the files."
            ) from error
        except ValueError as error:
            raise BenchError(f"{url} has the wrong checksum, so it was not kept. Try again.") from error


def _mirror() -> str | None:
    return os.environ.get("ICL_BENCH_MIRROR")


@cache
def pins() -> dict[str, Source]:
    stored = tomllib.loads((files("icl_bench.tasks") / "sources.toml").read_text(encoding="utf-8"))
    return {name: Source(**pin) for name, pin in stored.items()}


def is_lacking(dataset: str) -> bool:
    """Whether a built-in dataset has yet to be downloaded. Its files' names start with its own."""
    return not all(source.local.is_file() for name, source in pins().items() if name.startswith(dataset))


def how_to_fetch() -> str:
    return f"{'unset ICL_BENCH_MIRROR and ' if _mirror() else ''}run `icl-bench fetch`"
