"""The models and wordings of a search that has several, or a teacher."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from itertools import product
from typing import NamedTuple

from icl_bench.core import Prices, Prompt, Task, content_id
from icl_bench.engine.cell import Cell, recipe_under
from icl_bench.engine.roles import prompt_names
from icl_bench.search.path import Lessons, Source, Variant
from icl_bench.search.pool import Pool
from icl_bench.store.results import prompt_digests

WITH_REASONING = "with reasoning"


class Wording(NamedTuple):
    name: str
    demos: tuple[str, ...]  # those that it has as it stands
    source: Source = ""
    is_written: bool = False


@dataclass(frozen=True)
class Grid:
    """Today's model and today's wording come first."""

    prices: Mapping[str, Prices | None]  # by model
    wordings: tuple[Wording, ...]
    only: bool = False  # each pair runs as it stands
    digest: str = "grid"
    has_teacher: bool = False
    lessons: Lessons = field(default_factory=Lessons)

    def pairs(self) -> Iterator[tuple[str, str, Wording]]:
        """Each variant's name, which says how it differs from today's, with its model and its wording."""
        todays_model = next(iter(self.prices))
        for model, wording in product(self.prices, self.wordings):
            differing = [model] * (model != todays_model) + [wording.name] * (wording != self.wordings[0])
            yield ", ".join(differing), model, wording

    @property
    def variants(self) -> dict[str, Variant]:
        return {name: Variant(model, wording.name, wording.is_written) for name, model, wording in self.pairs()}


def grid_of(cell: Cell, pool: Pool, lessons: Lessons, written: Mapping[str, Prompt]) -> Grid | None:
    """It also lets the cell's trials name each variant. `written` holds the teacher's wordings."""
    spec, task, entry = cell.spec, cell.task, cell.spec.entry
    if not (entry.models or task.wordings or entry.teacher or entry.only):
        return None
    models = {one.name: one for one in (spec.todays, *entry.models)}
    names = prompt_names(spec.source.files) if spec.source.files else []
    todays = Wording(names[0] if names else "", tuple(pool.names()[: len(task.demos)]))
    prompts, is_worded = {todays: task.prompt}, any(demo.turns for demo in task.demos)
    for name, (prompt, _) in task.wordings.items():
        demos = pool.demos_of(name) or (() if is_worded else todays.demos)
        prompts[Wording(name, demos, "plain" if is_worded else "")] = prompt
    prompts |= {Wording(name, todays.demos, is_written=True): prompt for name, prompt in written.items()}
    if not task.prompt.chat and pool.names_in("explained"):
        prompts[Wording(WITH_REASONING, (), "explained")] = task.prompt
    prices = {name: one.prices for name, one in models.items()}
    grid = Grid(prices, tuple(prompts), entry.only, _digest(cell), entry.teacher is not None, lessons)
    for name, model, wording in grid.pairs():
        recipe = recipe_under(spec, prompts[wording], model=models[model])
        if wording.source == "explained":
            recipe = replace(recipe, prompt=replace(recipe.prompt, strategy="cot"))
        if name:
            cell.add_variant(name, recipe)
    return grid


def _digest(cell: Cell) -> str:
    """Of what was given beside today's model and prompt."""
    entry = cell.spec.entry
    models = [(one.name, one.settings) for one in (*entry.models, *filter(None, [entry.teacher]))]
    return content_id(
        json.dumps([models, bool(entry.teacher), entry.only, entry.rewrite]), *digests_of_wordings(cell.task)
    )


def digests_of_wordings(task: Task) -> list[str]:
    return [digest for own in task.wordings.values() for digest in astuple(prompt_digests(*own))]
