"""What holds of a cell's task, grading and prices: the flags over pyproject.toml over the recording over the list."""

import filecmp
import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from icl_bench.core import BenchError, Drawn, Model, Prices, Role
from icl_bench.engine.options import GRADING_OPTIONS, Options, flag_of
from icl_bench.llm import OPENAI_URL, variable_of_key_in
from icl_bench.llm.prices import PRICE_LIST, cache_minimum, listed_prices
from icl_bench.store.runs import Entry, Run
from icl_bench.tasks import FIRST_WORDING, TaskFiles

_FREE = Prices(0, 0, 0, source="its having an http:// server of its own")
_LONGEST_RUBRIC = 50_000  # bytes; it is sent with every answer


def task_name(queries: Path, options: Options) -> str:
    """The file's stem, unless that names another file's task: then b/test.csv is `b-test`."""
    lines = (line for run in Run.read_all(options.cassettes) for line in run.lines)
    known = [(line.dataset, options.root / line.task["queries"]) for line in lines if line.task]
    known += [(name, task["queries"]) for name, task in options.tasks.items()]
    path = os.path.realpath(queries)
    longer = f"{Path(path).parent.name}-{queries.stem}".lstrip(".")
    for name, file in known:
        if os.path.realpath(file) == path and (name == queries.stem or name.startswith(longer)):
            return name
    # A file that is gone may have been moved here, and a copy is the same task.
    taken = {name for name, file in known if file.is_file() and not _is_copy(queries, file)}
    names = chain([queries.stem, longer], (f"{longer}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _is_copy(one: Path, other: Path) -> bool:
    return one.is_file() and filecmp.cmp(one, other, shallow=False)


def drawn_before(files: TaskFiles, run: Run, *, search: bool) -> Drawn:
    """The latest draw that was made in the same way, in this run or else in another.

    So models are compared on the same demos, even if rows were added between their recordings.
    """
    others = Run.read_all(run.folder.parent) if files.wording != FIRST_WORDING else []
    for each in (run, *(other for other in others if other.settings.seed == run.settings.seed)):
        for line in reversed(each.lines):
            if line.dataset == files.name and line.drawn and line.task:
                same_way = (line.search, line.task.get("demo_count")) == (search, files.demo_count)
                if same_way and (not search or ("pool" in line.task) == bool(files.pool)):
                    return line.drawn
    return Drawn()


def has_its_files(task: Mapping[str, Any]) -> bool:
    """Whether a task's earlier flags could still be replayed."""
    return all(file.exists() for file in files_in(task).values())


def files_in(task: Mapping[str, Any]) -> dict[str, Path]:
    """By their options."""
    others = {f"prompt {number}": file for number, file in enumerate(task.get("other_prompts", ()), 2)}
    return {name: value for name, value in task.items() if isinstance(value, Path)} | others


def grading_of(options: Options, dataset: str, recorded: Mapping[str, Any] | None) -> dict[str, Any]:
    """The grading options as a recording stores them: the rubric is its text, and there is no URL."""
    for_all = {name: getattr(options, name) for name in GRADING_OPTIONS}
    grading = dict(recorded or {})
    # A function and a typed scorer replace each other. pyproject.toml's scorer only reads answers for a function.
    if function := options.typed_grading.get("function"):
        grading.pop("scorer", None)
        grading["function"] = function
    elif "scorer" in options.typed_grading:
        grading.pop("function", None)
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
    if variable_of_key_in(grading):
        raise BenchError("The judge's rubric or options hold your key, and they are stored. Take it out.")
    return grading


def without_function(grading: Mapping[str, Any], dataset: str, *, for_recording: bool) -> dict[str, Any]:
    """A study takes its grading from a search, but cannot call the function that scored it."""
    if for_recording and "function" in grading and "scorer" not in grading:
        raise BenchError(
            f"The search on {dataset} is scored by the Python function {grading['function']}, which a study cannot "
            "call. Name the study's scorer with --icl-scorer; pytest_icl_grade in conftest.py can override it."
        )
    return {name: value for name, value in grading.items() if name != "function"}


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


def model_url(options: Options) -> str:
    own: str | None = options.models.get(options.model[0], {}).get("base_url") if options.model else None
    return own or options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL


def model_prices(options: Options, model: str, recorded: Prices | None, *, for_recording: bool) -> Prices | None:
    """Replay never reads the list, so that its figures do not change with it."""
    known = recorded
    if options.price_in is not None and options.price_out is not None:
        known = Prices(options.price_in, options.price_in, options.price_out, cache_minimum=cache_minimum(model))
    elif for_recording and (recorded is None or recorded.source.startswith(PRICE_LIST)):
        known = listed_prices(model, model_url(options)) or recorded

    given: dict[str, Any] = {
        "prompt": options.price_in,
        "cached": options.price_cached,
        "completion": options.price_out,
        "cache_write": options.price_cache_write,
        "cache_minimum": options.cache_minimum,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if known is None:
        if given or (for_recording and options.budget is not None):
            raise BenchError(
                f"No price is known for {model!r}, so costs and --icl-budget need both --icl-price-in and "
                "--icl-price-out."
            )
        return None
    if "prompt" in given and given["prompt"] != known.prompt:  # the cache's prices went with the other prompt price
        given = {"cached": given["prompt"], "cache_write": None} | given
    if replace(known, **given) != known and known.source.startswith(PRICE_LIST):
        given["source"] = f"the options and {known.source}"
    return replace(known, **given)


def judge_prices(options: Options, judge: str, model: Model, *, for_recording: bool) -> Prices | None:
    prompt, completion = options.judge_price_in, options.judge_price_out
    if prompt is not None and completion is not None:
        return Prices(prompt, prompt, completion)
    if prompt is not None or completion is not None:
        raise BenchError("Give both --icl-judge-price-in and --icl-judge-price-out.")
    if not for_recording:
        return None
    url = options.judge_url or model_url(options)
    return model.prices if (judge, url) == (model.name, model_url(options)) else listed_prices(judge, url)


def embedding_prices(options: Options, model: str, *, for_recording: bool) -> Prices | None:
    if (price := options.embedding_price) is not None:
        return Prices(price, price, 0)
    if not for_recording:
        return None
    url = options.embedding_url or model_url(options)
    is_on_own_local_server = url != model_url(options) and not url.startswith("https:")
    return listed_prices(model, url) or (_FREE if is_on_own_local_server else None)


def given_or_listed(now: Prices | None, recorded: Prices | None) -> Prices | None:
    """What the user once gave holds until they give another."""
    was_given = recorded and not recorded.source
    return recorded if now is None or (now.source and was_given) else now


def lacking_prices(entry: Entry) -> dict[Role, str]:
    """For each role that makes calls at an unknown price, a sentence on how to give it."""
    judge = (entry.grading or {}).get("judge_model")
    wanted: dict[Role, tuple[str | None, Prices | None, str]] = {
        "judge": (judge, entry.judge_prices, "--icl-judge-price-in and --icl-judge-price-out"),
        "embedding": (entry.embedding_model, entry.embedding_prices, "--icl-embedding-price"),
    }
    return {
        role: f"No price is known for the {role} model {name!r}: give {flags}, as 0 if it is free."
        for role, (name, prices, flags) in wanted.items()
        if name and not prices
    }
