"""Making a study folder."""

from collections.abc import Iterable
from pathlib import Path

from icl_bench.api import is_study
from icl_bench.core import BenchError

_SCAFFOLD = Path(__file__).with_name("scaffold")


def scaffold(folder: Path, *, with_sample_task: bool) -> dict[Path, bytes]:
    """The files of a new study."""
    files: dict[Path, bytes] = {}
    for part in ("study", "sample") if with_sample_task else ("study",):
        # The suffix keeps pytest and git from reading these files as the package's own.
        for source in sorted((_SCAFFOLD / part).rglob("*.in")):
            path = folder / source.relative_to(_SCAFFOLD / part).with_suffix("")
            files[path] = files.get(path, b"") + source.read_bytes()
    return files


def refuse_to_overwrite(paths: Iterable[Path]) -> None:
    if taken := [str(path) for path in paths if path.exists()]:
        raise BenchError(f"Nothing was written, since these files exist: {', '.join(taken)}. Choose a new folder.")


def write_files(files: dict[Path, bytes]) -> None:
    refuse_to_overwrite(files)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def files_lacking(folder: Path) -> dict[Path, bytes]:
    """What would make a study of the folder, if it is none yet."""
    return {} if is_study(folder) else scaffold(folder, with_sample_task=False)
