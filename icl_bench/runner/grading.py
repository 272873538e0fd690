"""How a cell is graded: what was recorded, under pyproject.toml, under the flags."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError
from icl_bench.grading.judge import RUBRIC, Judge
from icl_bench.llm.roles import SETTINGS
from icl_bench.runner.options import GRADING_OPTIONS, Options, flag_of

_LONGEST_RUBRIC = 50_000  # bytes; it is sent with every answer


def grading_of(options: Options, dataset: str, recorded: Mapping[str, Any] | None) -> dict[str, Any]:
    """The grading options as a recording stores them: the rubric is its text, and there is no URL."""
    for_all = {name: getattr(options, name) for name in GRADING_OPTIONS}
    grading = dict(recorded or {})
    for given in (for_all, options.tasks.get(dataset, {}), options.typed_grading):
        grading |= {name: given[name] for name in GRADING_OPTIONS if given.get(name) is not None}
    if grading.get("scorer") != "judge":
        if stray := [name for name in options.typed_grading if name.startswith("judge")]:
            raise BenchError(f"{flag_of(stray[0])} has no use without --icl-scorer judge.")
        return {name: value for name, value in grading.items() if not name.startswith("judge")}
    if not grading.get("judge_model"):
        raise BenchError("The judge scorer needs a second model. Name it with --icl-judge-model.")
    if isinstance(rubric := grading.get("judge_rubric"), Path):
        grading["judge_rubric"] = _read_rubric(rubric)
    keys = (os.environ.get(names.key_variable, "").strip() for names in SETTINGS.values())
    if any(len(key) >= 8 and key in json.dumps(grading) for key in keys):
        raise BenchError("The judge's rubric or options hold your key, and they are stored. Take it out.")
    return grading


def judge_of(grading: Mapping[str, Any]) -> Judge | None:
    if grading.get("scorer") != "judge":
        return None
    return Judge(grading["judge_model"], grading.get("judge_rubric", RUBRIC), grading.get("judge_extra", {}))


def _read_rubric(path: Path) -> str:
    try:
        if path.stat().st_size > _LONGEST_RUBRIC:
            raise BenchError(f"The rubric {path} is over {_LONGEST_RUBRIC:,} bytes. Shorten it.")
        rubric = path.read_text("utf-8-sig").strip()
    except OSError as error:
        raise BenchError(f"Cannot read the rubric {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BenchError(f"The rubric {path} is not UTF-8 text. Save it as UTF-8.") from None
    if not rubric or "\0" in rubric:
        raise BenchError(f"The rubric {path} holds no UTF-8 text. Write in it what earns which score.")
    return rubric
