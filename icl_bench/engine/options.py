"""Every option, declared once for the command line and for pyproject.toml."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from icl_bench.core import KINDS, LAYOUTS, STRATEGIES, TOKEN_FIELDS, BenchError, unknown_name
from icl_bench.grading.scorers import SCORERS
from icl_bench.llm import variable_of_key_in

RUN_OPTIONS = ("layout", "seed", "max_tokens", "token_field", "temperature", "system", "extra")
TASK_OPTIONS = (
    *("queries", "demos", "demo_count", "kind", "instruction", "template"),
    *("columns", "encoding", "decimal", "sheet", "prompt", "pool", "unlabelled"),
)
GRADING_OPTIONS = ("scorer", "pass_score", "judge_model", "judge_rubric", "judge_extra")
MODEL_SETTINGS = ("max_tokens", "token_field", "temperature", "extra")
PRICE_OPTIONS = ("price_in", "price_cached", "price_out", "price_cache_write", "cache_minimum")
# These choose another job than one search, or `tune` sets them itself.
NOT_FOR_TUNING = ("queries", "dataset", "search", "record", "plan", "check", "baseline", "controls", "replay")
_FIELDS_WE_SET = {"model", "messages", "prompt", "stream", "n", *TOKEN_FIELDS}


def _number(kind: type[int] | type[float], least: float, most: float = math.inf) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        with suppress(ValueError, OverflowError):
            if least <= (number := kind(str(value))) <= most and math.isfinite(number):
                return number
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"
        raise ValueError(f"a {'whole ' if kind is int else ''}number {span}")

    return parse


def _one_of(*valid: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if value not in valid:
            raise ValueError(f"one of: {', '.join(valid)}")
        return str(value)

    return parse


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _temperature(value: Any) -> Any:
    return "none" if str(value).lower() == "none" else _number(float, 0, 2)(value)


def _extra(value: Any, reserved: set[str] = _FIELDS_WE_SET) -> dict[str, Any]:
    try:
        extra = json.loads(json.dumps(json.loads(value) if isinstance(value, str) else value, allow_nan=False))
    except (ValueError, TypeError):
        extra = None
    if not isinstance(extra, dict) or reserved & extra.keys():
        raise ValueError(f"""a JSON object such as '{{"top_p": 1}}', without {", ".join(sorted(reserved))}""")
    return extra


def _judge_extra(value: Any) -> dict[str, Any]:
    extra = _extra(value, _FIELDS_WE_SET.difference(TOKEN_FIELDS))
    if not all(type(extra[name]) is int and extra[name] > 0 for name in extra.keys() & TOKEN_FIELDS):
        raise ValueError("a JSON object whose max_tokens or max_completion_tokens is a whole number above 0")
    return extra


def _metric(value: Any) -> str:
    kind, colon, label = str(value).strip().partition(":")
    if (kind := kind.lower().replace("_", "-")) + colon not in ("mean", "macro-f1", "f1:") or bool(colon) != bool(
        label
    ):
        raise ValueError("mean, macro-f1, or f1:LABEL with one of your labels")
    return kind + colon + label


def _pass_score(value: Any) -> float:
    with suppress(ValueError):
        if 0 < (number := float(str(value))) <= 1:
            return number
    raise ValueError("a number above 0 and at most 1")


def _columns(value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return {role: ",".join(map(str, h)) if isinstance(h, list) else str(h) for role, h in value.items()}
    if not isinstance(value, list) or not all("=" in str(pair) for pair in value):
        raise ValueError("ROLE=HEADER, such as question=Ticket")
    pairs = [pair.split("=", 1) for pair in value]
    ignored = [header for role, header in pairs if role == "ignore"]
    return dict(pairs) | ({"ignore": ",".join(ignored)} if ignored else {})


def _option(parse: Callable[[Any], Any], metavar: str, help: str, default: Any = None, **traits: Any) -> Any:
    return field(default=default, metadata={"parse": parse, "metavar": metavar, "help": help, **traits})


def _names(parse: Callable[[Any], str], help: str) -> Any:
    def parse_each(value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(parse, value if isinstance(value, list) else [value])))

    return _option(parse_each, "NAME", f"{help} (repeatable)", (), repeat=True)


def _flag(help: str) -> Any:
    return _option(_switch, "", help, False)


@dataclass(frozen=True)
class Options:
    root: Path  # the study folder, which holds pyproject.toml
    cassettes: Path = _option(Path, "DIR", "where recordings are (default: cassettes)")
    reports: Path = _option(Path, "DIR", "where reports go (default: reports)")

    model: tuple[str, ...] = _names(str, "the model, or those that a search compares; default: all recorded")
    run: tuple[str, ...] = _names(str, "a name for the model's settings; default: the model's")
    dataset: tuple[str, ...] = _names(str, "default: all recorded; in recording, your tasks or the paper's")
    strategy: tuple[str, ...] = _names(_one_of(*STRATEGIES), "standard or cot; default: both")
    limit: int | None = _option(_number(int, 1), "N", "queries per dataset; default: as recorded, or all")
    controls: bool = _flag("also run the controls that need extra calls")

    search: bool = _flag("search for the prompt to ship, in place of the study")
    metric: str | None = _option(_metric, "NAME", "what the search decides on: mean (default), macro-f1 or f1:LABEL")
    only: bool = _flag("compare the given models and prompts as they stand, and search for no demos")
    teacher: str | None = _option(str, "NAME", "a strong model that writes demos for the search")
    rewrite: bool = _flag("the teacher also writes up to three wordings")
    embedding_model: str | None = _option(str, "NAME", "the search also tries retrieval by this model's embeddings")
    embedding_url: str | None = _option(str, "URL", "the endpoint for embeddings (default: the model's)")
    embedding_price: float | None = _option(_number(float, 0), "USD", "per million tokens that are embedded")

    layout: str | None = _option(_one_of(*LAYOUTS), "NAME", "chat (default), single or completion")
    seed: int | None = _option(_number(int, 0), "N", "seeds the sample and the rankings (default: 0)")
    max_tokens: int | None = _option(_number(int, 1), "N", "the longest reply (default: 512, and more if needed)")
    token_field: str | None = _option(_one_of(*TOKEN_FIELDS), "NAME", "max_tokens (default) or max_completion_tokens")
    temperature: float | str | None = _option(_temperature, "T", "default: 0; `none` leaves it out")
    system: str | None = _option(str, "TEXT", "a system prompt")
    extra: dict[str, Any] | None = _option(_extra, "JSON", "more request fields; null removes one")

    replay: str = _option(_one_of("index", "vcr"), "HOW", "index (default), or vcr: through openai and vcrpy", "index")
    record: bool = _flag("ask the endpoint for what is not recorded")
    plan: bool = _flag("send nothing; print what a recording would cost")
    base_url: str | None = _option(str, "URL", "the endpoint (default: OPENAI_BASE_URL, or OpenAI)")
    concurrency: int = _option(_number(int, 1, 1000), "N", "requests in flight (default: 8)", 8)
    timeout: float = _option(_number(float, 0.01), "SECONDS", "the wait for a reply (default: 600)", 600.0)
    retries: int = _option(_number(int, 0, 100), "N", "further tries of a failed call (default: 7)", 7)
    router: bool = _flag("the model's name stands for several models, so their replies may be mixed")
    max_calls: int | None = _option(_number(int, 0), "N", "a hard cap on requests, retries included")
    budget: float | None = _option(_number(float, 0), "USD", "a hard cap on cost; needs prices")
    price_in: float | None = _option(_number(float, 0), "USD", "per million prompt tokens")
    price_cached: float | None = _option(_number(float, 0), "USD", "per million cached prompt tokens")
    price_out: float | None = _option(_number(float, 0), "USD", "per million reply tokens")
    price_cache_write: float | None = _option(_number(float, 0), "USD", "per million tokens written to the cache")
    cache_minimum: int | None = _option(_number(int, 0), "TOKENS", "the shortest prefix that is cached (default: 1024)")

    margin: float | None = _option(_number(float, 0, 100), "POINTS", "the loss that you accept (default: 5)")
    check: bool = _flag("write nothing; fail if the reports on disk are not what replay gives")
    baseline: Path | None = _option(Path, "DIR", "fail if accuracy is significantly below these reports'")

    queries: Path | None = _option(Path, "FILE", "your own task's queries")
    demos: Path | None = _option(Path, "FILE", "your own demos; default: drawn from the queries")
    demo_count: int | None = _option(_number(int, 2), "N", "how many demos to draw, or to use")
    kind: str | None = _option(_one_of(*KINDS), "KIND", f"{', '.join(KINDS)}; default: inferred")
    instruction: str | None = _option(str, "TEXT", "put before the demos")
    template: Path | None = _option(Path, "FILE", "your own wording of demos and queries")
    prompt: Path | None = _option(
        Path, "FILE", "the request that you send; a search compares several (repeatable)", repeat=True
    )
    pool: Path | None = _option(Path, "FILE", "further rows that the search may take as demos")
    unlabelled: Path | None = _option(Path, "FILE", "inputs with no answer, of which the search has you label a few")
    columns: dict[str, str] | None = _option(
        _columns, "ROLE=HEADER", "names a column (repeatable)", repeat=True, flag="--icl-column"
    )
    encoding: str | None = _option(str, "NAME", "of your files (default: UTF-8)")
    decimal: str | None = _option(_one_of(".", ","), "MARK", "the decimal mark of your files")
    sheet: str | None = _option(str, "NAME", "the sheet of an xlsx file, or the list of a JSON file")

    scorer: str | None = _option(_one_of(*SCORERS), "NAME", f"{', '.join(SCORERS)}; default: exact")
    pass_score: float | None = _option(_pass_score, "SCORE", "a reply is right from this score up (default: 0.5)")
    judge_model: str | None = _option(str, "NAME", "the model behind the judge scorer")
    judge_url: str | None = _option(str, "URL", "the judge's endpoint (default: the model's)")
    judge_rubric: Path | None = _option(Path, "FILE", "your own words on what the judge gives which score")
    judge_extra: dict[str, Any] | None = _option(_judge_extra, "JSON", "more fields of the judge's requests")
    judge_price_in: float | None = _option(_number(float, 0), "USD", "per million of the judge's prompt tokens")
    judge_price_out: float | None = _option(_number(float, 0), "USD", "per million of the judge's reply tokens")

    # Typed grading options are kept apart from pyproject.toml's, since they concern the selected cells alone.
    typed_grading: Mapping[str, Any] = field(default_factory=dict)
    other_prompts: tuple[Path, ...] = ()  # after the first
    models: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # each one's table in pyproject.toml
    tasks: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # declared in pyproject.toml
    typed: Mapping[str, Any] = field(default_factory=dict)  # what was given on the command line


DECLARED = {option.name: option.metadata for option in fields(Options) if option.metadata}


def flag_of(name: str) -> str:
    return str(DECLARED[name].get("flag", f"--icl-{name.replace('_', '-')}"))


def how_to_parse(name: str) -> dict[str, Any]:
    """An option as argparse takes it."""
    option = DECLARED[name]
    if not option["metavar"]:
        return {"action": "store_true", "help": option["help"]}
    action = "append" if option.get("repeat") else "store"
    return {"action": action, "metavar": option["metavar"], "help": option["help"]}


def parse_options(values: Mapping[str, Any], folder: Path, where: Callable[[str], str] = flag_of) -> dict[str, Any]:
    """Check and convert raw values. Relative paths start at `folder`."""
    parsed: dict[str, Any] = {}
    for name, value in values.items():
        parse = DECLARED[name]["parse"]
        if name == "prompt" and isinstance(value, list) and value:
            parsed["prompt"], *others = dict.fromkeys(_path(one, folder) for one in value)
            parsed |= {"other_prompts": tuple(others)} if others else {}
            continue
        try:
            parsed[name] = _path(value, folder) if parse is Path else parse(value)
        except ValueError as expected:
            raise BenchError(f"{where(name)} must be {expected}.") from None
    return parsed


def _path(value: object, folder: Path) -> Path:
    return (folder / Path(str(value)).expanduser()).resolve()


def _parse_table(table: Any, valid: list[str], root: Path, title: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise BenchError(f"[{title}] in pyproject.toml must be a table.")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for name in values:
        if name not in valid:
            raise unknown_name(f"setting in [{title}]:", name, (key.replace("_", "-") for key in valid))
    return parse_options(values, root, lambda name: f"{name.replace('_', '-')} in [{title}] of pyproject.toml")


def _table_in(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    try:
        document = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise BenchError(f"{path} is not valid TOML: {error}.") from None
    return dict(document.get("tool", {}).get("icl-bench", {}))


def _read_pyproject(root: Path) -> dict[str, Any]:
    table = _table_in(root)
    declared, tasks = table.pop("tasks", {}), {}
    if not isinstance(declared, dict):
        raise BenchError("Declare each task in pyproject.toml as [tool.icl-bench.tasks.NAME].")
    for name, task in declared.items():
        tasks[name] = _parse_table(task, [*TASK_OPTIONS, *GRADING_OPTIONS], root, f"tool.icl-bench.tasks.{name}")
        if "queries" not in tasks[name]:
            raise BenchError(f'[tool.icl-bench.tasks.{name}] in pyproject.toml needs queries = "FILE".')
    # Before the first `tune` there is no study, so people describe their models beside it.
    models = _parse_models(_table_in(root.parent).get("models", {}), root) | _parse_models(
        table.pop("models", {}), root
    )
    return {**_parse_table(table, list(DECLARED), root, "tool.icl-bench"), "tasks": tasks, "models": models}


def _parse_models(tables: Any, root: Path) -> dict[str, dict[str, Any]]:
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise BenchError('Describe each model in pyproject.toml as [tool.icl-bench.models."NAME"].')
    models, valid = {}, ["base_url", "key_variable", *MODEL_SETTINGS, *PRICE_OPTIONS]
    for name, table in tables.items():
        title, others = f'tool.icl-bench.models."{name}"', {key.replace("_", "-"): v for key, v in table.items()}
        variable = others.pop("key-variable", None)
        if variable is not None and not re.fullmatch(r"[A-Z_][A-Z\d_]*", str(variable)):
            raise BenchError(
                f"key-variable in [{title}] must name an environment variable in capitals, not hold a key."
            )
        models[name] = _parse_table(others, valid, root, title) | {"key_variable": variable}
    return models


def _model_of_prompt(options: Options) -> tuple[str, ...]:
    from icl_bench.tasks.own.prompt_formats import read_request

    prompts = [
        options.prompt,
        *options.other_prompts,
        *(options.tasks.get(name, {}).get("prompt") for name in options.dataset),
    ]
    models = [read_request(prompt).get("model") for prompt in prompts if prompt]
    return tuple(dict.fromkeys(model for model in models if model and isinstance(model, str)))


def load_options(root: Path, typed: Mapping[str, Any], working_folder: Path) -> Options:
    """The command line's values over those of pyproject.toml over the defaults."""
    folders = {"cassettes": root / "cassettes", "reports": root / "reports"}
    flags = parse_options(typed, working_folder)
    grading = {name: flags.pop(name) for name in GRADING_OPTIONS if name in flags}
    flags |= {"other_prompts": flags.get("other_prompts", ())} if "prompt" in flags else {}
    options = Options(root, **{**folders, **_read_pyproject(root), **flags}, typed=typed, typed_grading=grading)
    if (options.record or options.plan) and not (options.model or options.run):
        options = replace(options, model=_model_of_prompt(options))
    if options.check and options.record:
        raise BenchError("--icl-check writes nothing, so it cannot go with --icl-record.")
    if variable := variable_of_key_in([options.extra, options.system, options.instruction, options.models]):
        raise BenchError(f"An option holds your key, and options are stored. Keep it in {variable} alone.")
    for folder in (options.cassettes, options.reports):
        if folder.is_file():
            raise BenchError(f"{folder} is a file, but --icl-cassettes and --icl-reports name folders.")
    return options
