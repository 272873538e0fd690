"""Making a study folder. It replays from files, so rows and prompts that are given in memory are saved in it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from icl_bench.api.folder import is_study
from icl_bench.core import BenchError, content_id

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


def write_new_files(files: dict[Path, bytes]) -> None:
    refuse_to_overwrite(files)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def files_lacking(folder: Path) -> dict[Path, bytes]:
    """What would make a study of the folder, if it is none yet."""
    files, settings = {} if is_study(folder) else scaffold(folder, with_sample_task=False), folder / "pyproject.toml"
    tables = re.findall(r"^\[(.*)", settings.read_text("utf-8-sig"), re.MULTILINE) if settings.is_file() else []
    is_only_ours = tables and all(table.startswith("tool.icl-bench") for table in tables)  # written for the study to be
    return {path: text for path, text in files.items() if path != settings or not is_only_ours}


def json_lines(rows: pd.DataFrame) -> str:
    return rows.to_json(orient="records", lines=True, date_format="iso", double_precision=15, force_ascii=False)


@contextmanager
def saved(options: Mapping[str, Any], folder: Path, task: str) -> Iterator[dict[str, Any]]:
    """The options with a path in place of each such value. If the block fails, the earlier files are put back.

    Recorded replies are of no use without their rows, so a file that is replaced is kept in `earlier`.
    """
    prompts = options.get("prompt")
    if isinstance(prompts, list) and not all(isinstance(one, dict) and "role" in one for one in prompts):
        with ExitStack() as stack:  # several prompts, each a file or its content
            names = (task, *(f"{task}-{number}" for number in range(2, len(prompts) + 1)))
            each = [
                stack.enter_context(saved({"prompt": one}, folder, name))
                for one, name in zip(prompts, names, strict=True)
            ]
            others = stack.enter_context(saved({**options, "prompt": None}, folder, task))
            yield {**others, "prompt": [one["prompt"] for one in each]}
        return
    files = {option: file for option, value in options.items() if (file := _file_for(option, value, task))}
    texts = {folder / name: text for name, text in files.values()}
    earlier = {path: path.read_text("utf-8") for path in texts if path.is_file()}
    copies = {
        folder / "earlier" / f"{path.stem}-{content_id(text)}{path.suffix}": text
        for path, text in earlier.items()
        if text != texts[path]
    }
    _write(copies | texts)
    try:
        yield {**options, **{option: folder / name for option, (name, _) in files.items()}}
    except BaseException:
        _write(earlier)
        raise


def _file_for(option: str, value: Any, task: str) -> tuple[str, str] | None:
    """A file's name and its text."""
    stem = task if option == "queries" else f"{task}-{option}"
    if isinstance(value, pd.DataFrame):
        if not value.columns.is_unique:
            raise BenchError(f"Two columns of `{option}` have the same name. Rename or drop one.")
        is_index_a_column = all(value.index.names) and set(value.index.names).isdisjoint(value.columns)
        return f"{stem}.jsonl", json_lines(value.reset_index(drop=not is_index_a_column))
    if option == "prompt" and isinstance(value, list | dict):
        return f"{stem}.json", json.dumps(value, indent=1, ensure_ascii=False)
    if option in ("queries", "demos", "pool", "unlabelled") and not isinstance(value, str | PathLike):
        raise BenchError(f"`{option}` must be a path or a DataFrame, such as pd.DataFrame({option}).")
    return None


def _write(texts: Mapping[Path, str]) -> None:
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
