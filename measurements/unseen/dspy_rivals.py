"""DSPy's two optimizers for demos, on the rows that the search had."""

import json
import os

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing DSPy fetches a price list

import dspy
from dspy.utils.exceptions import AdapterParseError

from benchmarks.unseen.recorded import Rival
from icl_bench.core import Reply, Row
from icl_bench.engine.requests import Requests

NEIGHBOURS = 3  # as in its docs
TRAINING_ROWS = 20  # its docs advise 20% to train and 80% to validate


class TodaysWording(dspy.Adapter):
    """A small model cannot follow DSPy's field markers, so DSPy gets the wording that the search had."""

    def __init__(self, cell):
        super().__init__()
        self._builder, self.asked = Requests(cell.recipes[""]), set()

    def format(self, signature, demos, inputs):
        rows = [Row("", demo["question"], demo["answer"]) for demo in demos]
        messages = self._builder.request(Row("", inputs["question"], ""), rows).body["messages"]
        self.asked.add(json.dumps(messages))
        return messages

    def __call__(self, lm, lm_kwargs, signature, demos, inputs):
        try:
            return super().__call__(lm, lm_kwargs, signature, demos, inputs)
        except AdapterParseError:  # the reply is empty, which is wrong but no failure
            return [{"answer": ""}]

    def parse(self, signature, completion):
        return {"answer": completion.strip()}


class DemosAsAnswer(dspy.Adapter):
    """Asks no model, and answers with the demos that the program would show."""

    def __call__(self, lm, lm_kwargs, signature, demos, inputs):
        return [{"answer": demos}]


def dspy_rivals(cell, base_url, embedding_model, embedding_url, concurrency):
    task, model, wording = cell.task, cell.spec.model, TodaysWording(cell)
    rows = {row.question: row for row in task.rows}
    dspy.configure(lm=dspy.LM(f"openai/{model.name}", api_base=base_url, api_key="none", timeout=1800, **model.fields))
    dspy.configure(adapter=wording)

    def examples(some):
        return [dspy.Example(question=row.question, answer=row.answer).with_inputs("question") for row in some]

    def metric(example, prediction, trace=None):
        """With a trace it decides whether the reply becomes a demo, and only a wholly right one may."""
        score = cell.grader.score(rows[example.question], Reply(prediction.answer, "stop")).value
        return score if trace is None else score == 1

    def rival(program, calls, shown):
        with dspy.context(adapter=DemosAsAnswer()):
            chosen = {row.id: program(question=row.question).answer for row in task.unseen}
        demos = {query: [rows[demo.question].id for demo in own] for query, own in chosen.items()}
        reworded = (demo for own in chosen.values() for demo in own if demo.answer != rows[demo.question].answer)
        return Rival(calls, shown, demos, {rows[demo.question].id: demo.answer for demo in reworded})

    embedder = dspy.Embedder(f"openai/{embedding_model}", api_base=embedding_url, api_key="none")
    # By default it would put the model's own answer in place of each neighbour's gold, at a call for each.
    nearest = dspy.KNNFewShot(NEIGHBOURS, examples(task.rows), embedder, max_bootstrapped_demos=0)
    # A failed call ends it, where by default it would count against the prompt.
    search = dspy.BootstrapFewShotWithRandomSearch(metric, num_threads=concurrency, max_errors=1)
    best = search.compile(
        dspy.Predict("question -> answer"),
        trainset=examples(task.demos + task.queries[:TRAINING_ROWS]),
        valset=examples(task.queries[TRAINING_ROWS:]),
    )
    return {
        "KNNFewShot": rival(nearest.compile(dspy.Predict("question -> answer")), 0, None),
        "BootstrapFewShotWithRandomSearch": rival(best, len(wording.asked), best.candidate_programs[0]["score"] / 100),
    }
