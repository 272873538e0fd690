"""What a search's recorded calls have cost, for every role."""

from collections.abc import Iterable

from icl_bench.engine.cell import Cell
from icl_bench.llm.embeddings import Embeddings
from icl_bench.llm.prices import Spent, Tokens, cost, spent_on
from icl_bench.search.groups import text_of
from icl_bench.search.path import SearchPath
from icl_bench.search.problem import problem_of


def bill_of(cell: Cell, path: SearchPath | None) -> dict[str, Spent]:
    """The cell must have followed the path. Embeddings are stored by text, so their calls are not counted."""
    spec = cell.spec
    further, replies = {one.name: one.prices for one in spec.entry.models}, cell.paid_for("model")
    bill = {"model": spent_on([one for one in replies if one.model not in further], spec.model.prices)}
    for name, prices in further.items():
        bill[f"model {name}"] = spent_on([one for one in replies if one.model == name], prices)
    if spec.entry.teacher:
        bill["teacher"] = spent_on(cell.paid_for("teacher"), spec.prices_of("teacher"))
    if spec.judge:
        bill["judge"] = spent_on(cell.paid_for("judge"), spec.prices_of("judge"))
    if store := embeddings_of(cell):
        retrieved = path.retrieved if path else {}
        queries = [query for name, nearest in retrieved.items() if name.startswith("embedding") for query in nearest]
        tokens, prices = store.tokens_paid_for(texts_to_embed(cell, queries)), spec.prices_of("embedding")
        bill["embedding"] = Spent(0, round(cost(prices, Tokens(tokens, 0)), 9) if prices else None)
    return bill


def embeddings_of(cell: Cell) -> Embeddings | None:
    model = cell.spec.entry.embedding_model
    return Embeddings(cell.spec.run.embeddings_path, model) if model else None


def texts_to_embed(cell: Cell, queries: Iterable[str]) -> set[str]:
    problem = problem_of(cell)
    return {*map(text_of, problem.rows.values()), *(text_of(problem.by_id[query]) for query in queries)}
