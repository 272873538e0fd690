"""The models of a cell: each one's settings, prices and endpoint, from its table in pyproject.toml over the flags."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from icl_bench.core import BenchError, Model, Prices
from icl_bench.engine.options import MODEL_SETTINGS, PRICE_OPTIONS, Options
from icl_bench.engine.precedence import model_prices
from icl_bench.llm.prices import writes_to_its_cache_for_a_fee
from icl_bench.store.runs import DEFAULT_MAX_TOKENS, Entry, ModelEntry, Run, Settings


def own_settings(options: Options, name: str) -> dict[str, Any]:
    return {key: value for key, value in options.models.get(name, {}).items() if key in MODEL_SETTINGS}


def prices_of(
    options: Options, name: str, recorded: Prices | None, *, is_todays: bool, for_recording: bool
) -> Prices | None:
    """The flags' prices are today's model's alone. Taken for another's, they would rank the models by their tokens."""
    table = options.models.get(name, {})
    own: dict[str, Any] = {key: table.get(key) for key in PRICE_OPTIONS if key in table or not is_todays}
    try:
        return model_prices(replace(options, model=(name,), run=(), **own), name, recorded, for_recording=for_recording)
    except BenchError:
        if not own:
            raise
        raise BenchError(f"No price is known for {name!r}. {how_to_price(name)}") from None


def how_to_price(name: str) -> str:
    return f'Give price-in and price-out in [tool.icl-bench.models."{name}"] of pyproject.toml, as 0 if it is free.'


def with_further_models(entry: Entry, options: Options, run: Run, *, for_recording: bool) -> Entry:
    """A recording takes them from the options, and a replay keeps those that were recorded."""
    todays = run.settings.model
    recorded = {one.name: one for line in (*run.lines, entry) for one in (*line.models, line.teacher) if one}

    def described(name: str) -> ModelEntry:
        known = recorded.get(name, ModelEntry(name))
        prices = entry.prices
        if name != todays:
            prices = prices_of(options, name, known.prices, is_todays=False, for_recording=for_recording)
        return ModelEntry(name, own_settings(options, name) if for_recording else known.settings, prices)

    if not for_recording:
        teacher = entry.teacher and described(entry.teacher.name)
        return replace(entry, models=tuple(described(one.name) for one in entry.models), teacher=teacher)
    if options.rewrite and not options.teacher:
        raise BenchError("--icl-rewrite needs a model to write the wordings. Name it with --icl-teacher.")
    if options.only and options.teacher:
        raise BenchError("--icl-only compares what you gave, so it cannot go with --icl-teacher. Leave one out.")
    models, teacher = tuple(map(described, options.model[1:])), described(options.teacher) if options.teacher else None
    return replace(entry, models=models, teacher=teacher, rewrite=options.rewrite, only=options.only)


def model_of(
    described: ModelEntry, run: Settings, given: Container[str], request: Mapping[str, Any], table: Mapping[str, Any]
) -> Model:
    """`given` names the run's settings that the user set to their default, and `request` is a prompt file's."""
    own = {**described.settings, "extra": run.extra | described.settings.get("extra", {})}
    if described.name != run.model:
        own["avoids_cache_fee"] = writes_to_its_cache_for_a_fee(described.name)
    settings, is_given = replace(run, **own), {name for name in MODEL_SETTINGS if name in given or name in own}
    has_default_cap = settings.max_tokens == DEFAULT_MAX_TOKENS and "max_tokens" not in is_given and not request
    fields = settings.fields_over(request, is_given)
    return Model(
        described.name, fields, table.get("base_url"), described.prices, table.get("key_variable"), has_default_cap
    )
