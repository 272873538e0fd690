"""What a search has picked, stored whole, so that it serves the same whatever becomes of the task's files."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from icl_bench.core import BenchError, Demos, Recipe, Row, content_id
from icl_bench.engine.cell import Cell
from icl_bench.engine.precedence import files_in
from icl_bench.llm.cassette import replace_records
from icl_bench.llm.responses import MALFORMED
from icl_bench.search.decision import Decision
from icl_bench.search.grid import digests_of_wordings
from icl_bench.search.path import Candidate, SearchPath, Source
from icl_bench.search.problem import problem_of
from icl_bench.search.report.names import prompt_name
from icl_bench.search.report.words import headline, on_pick
from icl_bench.search.result import SearchResult
from icl_bench.search.showing import names_for
from icl_bench.store import FORMAT, upgrade
from icl_bench.tasks import letters_of

YOURS = "yours"
SUFFIX = ".picks.json"


@dataclass(frozen=True)
class Pick:
    recipe: Recipe  # without the pool, which the picks share
    name: str  # such as "4 retrieved demos"
    remark: str  # what the data say of it
    is_proved: bool = False
    sample: dict[str, Any] | None = None
    source: Source = ""  # names its pool


@dataclass(frozen=True)
class Picks:
    picks: Mapping[str, Pick]  # today's prompt too
    recommended: str
    confirmed: str  # the recommendation, when it is held to proved picks
    pools: Mapping[Source, tuple[Row, ...]]
    letters: tuple[str, ...]
    embedding_model: str | None
    finished: bool
    content: str  # a digest of the prompt and of all rows, as they were read
    files: Mapping[str, str]  # a task file's option -> a digest of its bytes

    def recipe(self, name: str) -> Recipe:
        recipe, source = self.picks[name].recipe, self.picks[name].source
        return replace(recipe, demos=replace(recipe.demos, pool=self.pools[source])) if recipe.demos.k else recipe


def recipe_of(cell: Cell, path: SearchPath, candidate: Candidate) -> Recipe:
    """As it would ship: it retrieves from all rows, though no row's test saw its own."""
    recipe = _without_pool(cell, path, candidate)
    return replace(recipe, demos=replace(recipe.demos, pool=_pool_of(cell, path, candidate.source)))


def _without_pool(cell: Cell, path: SearchPath, candidate: Candidate) -> Recipe:
    fixed, base = tuple(problem_of(cell).pool.rows[row] for row in candidate.rows), cell.recipes[candidate.variant]
    demos = Demos(fixed, candidate.nearest, (), candidate.selector, path.matching)
    return Recipe(replace(base.model, url=None, prices=None, key_variable=None), base.prompt, demos)


def _pool_of(cell: Cell, path: SearchPath, source: Source) -> tuple[Row, ...]:
    pool = problem_of(cell).pool
    return tuple(pool.rows[row] for row in names_for(pool, path, source))


def picks_of(cell: Cell, search: SearchResult) -> Picks:
    path = search.path
    recipe = partial(_without_pool, cell, path)

    def pick(decision: Decision, candidate: Candidate) -> Pick:
        asked = decision.outcomes or search.outcomes_under(candidate)
        sample = cell.request(asked[0].trial).body if candidate.nearest and asked else None
        is_proved = decision.confirmed and not decision.lost_labels
        return Pick(
            recipe(candidate), prompt_name(candidate), on_pick(search, decision), is_proved, sample, candidate.source
        )

    picks = {YOURS: Pick(recipe(search.today), "your own prompt", headline(search))}
    picks |= {one.pick: pick(one, one.candidate) for one in search.decisions if one.candidate}
    recommended, confirmed = (search.recommendation(confirmed=only_proved) for only_proved in (False, True))
    sources = sorted({one.source for one in picks.values() if one.recipe.demos.k})
    return Picks(
        picks=picks,
        recommended=recommended.pick if recommended else YOURS,
        confirmed=confirmed.pick if confirmed else YOURS,
        pools={source: _pool_of(cell, path, source) for source in sources},
        letters=letters_of(cell.task),
        embedding_model=cell.spec.entry.embedding_model,
        finished=path.finished,
        content=content_digest(cell),
        files={
            option: file_digest(file)
            for option, file in files_in(vars(cell.spec.source.files) if cell.spec.source.files else {}).items()
        },
    )


def content_digest(cell: Cell) -> str:
    return content_id(cell.info.task_digest, problem_of(cell).pool.digest, *digests_of_wordings(cell.task))


def file_digest(file: Path) -> str:
    """Git may change line ends."""
    return sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16] if file.is_file() else ""


def read_picks(cassette: Path) -> Picks | None:
    if not (file := cassette.with_suffix(SUFFIX)).exists():
        return None
    try:
        return msgspec.convert(upgrade.picks(json.loads(file.read_bytes()), file), Picks)
    except MALFORMED:
        raise BenchError(
            f"{file} is damaged. Restore it from version control, or delete it and run `icl-bench tune` again, which "
            "reuses the replies."
        ) from None


def write_picks(cassette: Path, picks: Picks) -> None:
    replace_records(cassette.with_suffix(SUFFIX), [{"format": FORMAT, **asdict(picks)}])


def store_picks(cell: Cell, search: SearchResult) -> str | None:
    """Returns a sentence on the earlier pick, if the task has changed since. A published dataset never does."""
    if not (cell.spec.source.files and search.has_chosen):
        return None
    try:
        earlier = read_picks(cell.cassette.path)
    except BenchError:
        earlier = None
    picks = picks_of(cell, search)
    if earlier and earlier.finished and not picks.finished and earlier.content != picks.content:
        return "The prompt that you ship stays as it was, until this search is finished."
    write_picks(cell.cassette.path, picks)
    return _on_earlier(earlier, picks) if earlier else None


def _on_earlier(earlier: Picks, now: Picks) -> str | None:
    before, after = (one.picks[one.recommended] for one in (earlier, now))
    if earlier.recipe(earlier.recommended) == now.recipe(now.recommended):
        return f"The earlier pick, {before.name}, still stands." if earlier.content != now.content else None
    if (before.name, before.recipe.model, before.recipe.prompt.chat) == (
        after.name,
        after.recipe.model,
        after.recipe.prompt.chat,
    ):
        return f"The earlier pick, {before.name}, still stands. Its rows have changed, so export it again."
    return f"The earlier pick, {before.name}, no longer stands. If you ship it, export the new one: {after.name}."
