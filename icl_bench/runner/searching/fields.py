"""How each field of a JSON answer fared in a search."""

from collections.abc import Sequence

from icl_bench.experiments.search import Decision
from icl_bench.grading.json_values import FieldResult, field_results
from icl_bench.runner.cell import Cell


def fields_of_search(cell: Cell, decisions: Sequence[Decision]) -> dict[str, list[FieldResult]]:
    """On the confirming queries, for today's prompt and each pick."""
    golds = {query.id: query.answer for query in cell.sample.task.queries}  # unlabelled rows give no accuracy
    furthest = max((decision.pairs for decision in decisions), key=len)
    prompts = {"yours": [pair.today for pair in furthest]}
    prompts |= {decision.pick: [pair.pick for pair in decision.pairs] for decision in decisions}
    return {
        name: field_results((outcome.answer, golds[outcome.trial.query]) for outcome in outcomes)
        for name, outcomes in prompts.items()
        if outcomes and all(outcome.trial.query in golds for outcome in outcomes)
    }
