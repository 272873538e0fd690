"""One model on one dataset under one strategy: trials in, outcomes out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from icl_bench.core import BenchError, Demos, Outcome, Recipe, Reply, Request, Row, Score, Trial
from icl_bench.engine.requests import Requests, paragraphs
from icl_bench.engine.selection import CellSpec
from icl_bench.grading.grader import GradeHook, Grader
from icl_bench.grading.judge import DRAWS, further_draw, judged_value
from icl_bench.llm.cassette import Cassette
from icl_bench.store.results import CellInfo, prompt_digests, task_digest

if TYPE_CHECKING:
    from icl_bench.llm.interception import Playback

_BATCH = 256  # requests hold whole prompts, so only this many exist at a time
_NO_SCORE = Score(0.0, None, "overflow")


class Cell:
    def __init__(self, spec: CellSpec, hook: GradeHook | None = None, playback: "Playback | None" = None) -> None:
        self.spec, self.task, self.seed = spec, spec.source.task, spec.run.settings.seed
        self._hook, self._playback = hook, playback
        # A search also asks unlabelled rows, and its replay follows its path past any limit.
        self.queries = {query.id: query for query in self.task.askable}
        self.rows = self.task.demos + self.task.pool + self.task.queries  # a trial numbers them from 1
        self.demos = tuple(range(1, len(self.task.demos) + 1))  # today's
        self.recipes: dict[str, Recipe] = {}  # by variant; today's has the empty name
        self._graders: dict[str, Grader] = {}  # by variant
        self._requests: dict[tuple[str, bool], Requests] = {}  # by variant, and whether it is the retest
        self.grader = self.add_variant("", _todays_recipe(spec))
        self.judging = Judging(self._replies)
        # A request's digest -> why it will never have a reply. Where this is None, such a request is a fault.
        self.unanswerable: dict[str, str] | None = None
        self._outcomes: dict[Trial, Outcome] = {}

    def add_variant(self, name: str, recipe: Recipe) -> Grader:
        """Let trials name another model or prompt."""
        spec, task = self.spec, replace(self.task, prompt=recipe.prompt)
        self.recipes[name] = recipe
        self._graders[name] = Grader(
            task, self._hook, pass_score=spec.pass_score, judge=spec.judge, function=spec.function_scores()
        )
        for retest in (False, True):
            self._requests[name, retest] = Requests(replace(recipe, prompt=replace(recipe.prompt, retest=retest)))
        return self._graders[name]

    @cached_property
    def cassette(self) -> Cassette:
        return Cassette(self.spec.cassette_path)

    @cached_property
    def sampled(self) -> list[Row]:
        """The queries within the limit."""
        return self.task.shuffled(self.task.queries, self.seed)[: self.spec.entry.limit]

    @cached_property
    def info(self) -> CellInfo:
        spec, task = self.spec, self.task
        return CellInfo(
            settings=spec.run.settings,
            dataset=task.name,
            strategy=spec.entry.strategy,
            kind=task.answers.kind,
            demos=len(task.demos),
            queries=len(task.queries[: spec.entry.limit]),
            all_queries=len(task.queries),
            task_digest=task_digest(task),
            arms=spec.arms,
            notes=task.notes,
            margin=spec.margin,
            prices=spec.model.prices,
            grading=self.grader.name,
            pass_score=spec.pass_score,
            prompt=prompt_digests(task),
        )

    def request(self, trial: Trial) -> Request:
        requests = self._requests[trial.variant, trial.retest]
        return requests.request(self.queries[trial.query], [self.rows[n - 1] for n in trial.demos], trial.draw)

    def outcomes(self, trials: Sequence[Trial]) -> list[Outcome]:
        """The outcomes of those trials that have one, in their order."""
        known = list(filter(None, map(self._outcomes.get, trials)))
        if len(known) == len(trials):
            return known
        self._replay(trials)
        return list(filter(None, map(self._outcomes.get, trials)))

    def unanswered(self, trials: Sequence[Trial]) -> list[Trial]:
        """The distinct trials that have no outcome."""
        self._replay(trials)
        return [trial for trial in dict.fromkeys(trials) if trial not in self._outcomes]

    def lacking_requests(self, trials: Iterable[Trial]) -> Iterator[Request]:
        """What must be recorded next for these trials, which have no outcome, to get one."""
        for trial in trials:
            if of_judge := self.judging.awaited.get(trial):
                yield self.spec.priced(of_judge)
            elif trial not in self.judging.given_up:
                yield self.request(trial)

    def outcomes_so_far(self) -> list[Outcome]:
        return list(self._outcomes.values())

    def used_digests(self) -> set[str]:
        """The cassette's lines that have been used so far, the judge's among them."""
        answered = (*self._outcomes, *self.judging.awaited, *self.judging.given_up)
        return {self.request(trial).digest() for trial in answered} | self.judging.used_digests

    def _replay(self, trials: Sequence[Trial]) -> None:
        if not self.cassette.replies and not self.unanswerable:
            return
        new = (trial for trial in trials if trial not in self._outcomes)
        while batch := list(islice(new, _BATCH)):
            requests = list(map(self.request, batch))
            for trial, request, reply in zip(batch, requests, self._replies(requests), strict=True):
                if reply is not None:
                    self._score(trial, reply)
                elif self.unanswerable and (why := self.unanswerable.get(request.digest())):
                    self._outcomes[trial] = Outcome(trial, Reply("", why), _NO_SCORE)

    def _score(self, trial: Trial, reply: Reply) -> None:
        grader, query, judgement = self._graders[trial.variant], self.queries[trial.query], None
        if request := grader.judge_request(query, reply):
            judgement = self.judging.judgement(trial, request)
            if judgement is None:
                return
        self._outcomes[trial] = Outcome(trial, reply, grader.score(query, reply, judgement))

    def _replies(self, requests: Sequence[Request]) -> list[Reply | None]:
        if self._playback:
            return self._playback.replies(self.cassette, requests)
        return [self.cassette.replies.get(request.digest()) for request in requests]


def _todays_recipe(spec: CellSpec) -> Recipe:
    """The task's own wording and demos, under the run's settings."""
    task, settings, chat = spec.source.task, spec.run.settings, spec.source.task.prompt.chat
    if chat and settings.layout != "chat":
        raise BenchError(
            f"{task.name} has chat messages of its own, so it cannot go with --icl-layout {settings.layout}."
        )
    if chat and settings.system and any(one["role"] in ("system", "developer") for one in chat.opening + chat.closing):
        raise BenchError(f"{task.name} has a system message of its own, so it cannot go with --icl-system.")
    system = paragraphs(settings.system, task.prompt.system)
    prompt = replace(task.prompt, system=system, layout=settings.layout, strategy=spec.entry.strategy)
    return Recipe(spec.model, prompt, Demos(task.demos))


class Judging:
    """The judge's part in a cell: which of its replies are recorded, and which come next."""

    def __init__(self, replies: Callable[[Sequence[Request]], list[Reply | None]]) -> None:
        self._replies = replies
        self.awaited: dict[Trial, Request] = {}  # the request that a trial's answer waits for
        self.given_up: dict[Trial, Reply] = {}  # the last reply, where none of the draws held a score
        self.used_digests: set[str] = set()

    def judgement(self, trial: Trial, first: Request) -> Reply | None:
        """The first recorded reply that holds a score."""
        self.awaited.pop(trial, None)
        for draw in range(DRAWS):
            request = further_draw(first, draw) if draw else first
            (reply,) = self._replies([request])
            if reply is None:
                self.awaited[trial] = request
                return None
            self.used_digests.add(request.digest())
            if judged_value(reply) is not None:
                return reply
            if draw == DRAWS - 1:
                self.given_up[trial] = reply
        return None

    def fault(self, trials: Sequence[Trial]) -> str | None:
        """What to tell the user, if the judge was given up on for some of these trials."""
        if not (failed := [trial for trial in trials if trial in self.given_up]):
            return None
        reply = self.given_up[failed[0]]
        return (
            f"the judge gave no score to {len(failed)} of the answers in {DRAWS} tries each, so they have no outcome. "
            f"For query {failed[0].query} its last reply ended ({reply.finish}) with {reply.text[-120:]!r}. "
            "Change --icl-judge-model, --icl-judge-rubric or --icl-judge-extra (for more tokens), or score these "
            "answers in pytest_icl_grade. The model's replies are kept."
        )
