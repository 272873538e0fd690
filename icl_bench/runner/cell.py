"""One model on one dataset under one strategy: trials in, outcomes out."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from icl_bench.core import Outcome, Reply, Request, Trial
from icl_bench.experiments.sample import Sample
from icl_bench.grading.grader import GradeHook, Grader
from icl_bench.llm.cassette import Cassette
from icl_bench.prompts import Prompter
from icl_bench.runner.judging import Judging
from icl_bench.runner.selection import CellSpec
from icl_bench.store.results import CellInfo, task_digest

if TYPE_CHECKING:
    from icl_bench.llm.playback import Playback

_BATCH = 256  # requests hold whole prompts, so only this many exist at a time


class Cell:
    def __init__(self, spec: CellSpec, hook: GradeHook | None = None, playback: "Playback | None" = None) -> None:
        self.spec, self._playback = spec, playback
        task, settings, strategy = spec.source.task, spec.run.settings, spec.entry.strategy
        self.sample = Sample(task, settings.seed, spec.entry.limit)
        # A search also asks unlabelled rows, and its replay follows its path past any limit.
        self.queries = {query.id: query for query in (*task.queries, *task.unlabelled)}
        worded = replace(task, prompt=replace(task.prompt, strategy=strategy))
        self.grader = Grader(worded, hook, pass_score=spec.pass_score, judge=spec.judge)
        self.judging = Judging(self._replies)
        self._prompters = {
            retest: Prompter(task, strategy, settings.layout, settings.system, retest=retest)
            for retest in (False, True)
        }
        self._outcomes: dict[Trial, Outcome] = {}

    @cached_property
    def cassette(self) -> Cassette:
        return Cassette(self.spec.run.cassette_path(*self.spec.entry.key))

    @cached_property
    def info(self) -> CellInfo:
        spec, task = self.spec, self.sample.task
        return CellInfo(
            settings=spec.run.settings,
            dataset=task.name,
            strategy=spec.entry.strategy,
            kind=task.answers.kind,
            demos=len(task.demos),
            queries=len(self.sample.queries),
            all_queries=len(task.queries),
            task_digest=task_digest(task),
            groups=spec.groups,
            arms=tuple(spec.arms),
            notes=task.notes,
            margin=spec.margin,
            prices=spec.prices,
            grading=self.grader.name,
            pass_score=spec.pass_score,
        )

    def first(self, queries: int) -> "Cell":
        """A view of the first queries, for experiments to play on. It shares the replies and the outcomes."""
        view = copy(self)
        view.sample, view.cassette = Sample(self.sample.task, self.sample.seed, queries), self.cassette
        return view

    def request(self, trial: Trial) -> Request:
        prompt = self._prompters[trial.retest].prompt(self.queries[trial.query], trial.demos)
        return self.spec.run.settings.request(prompt, trial.draw)

    def outcomes(self, trials: Sequence[Trial]) -> list[Outcome]:
        """The outcomes of those trials that have a reply, in their order."""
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
            if trial not in self.judging.given_up:
                yield self.judging.awaited.get(trial) or self.request(trial)

    def outcomes_so_far(self) -> list[Outcome]:
        return list(self._outcomes.values())

    def used_digests(self) -> set[str]:
        """The cassette's lines that have been used so far, the judge's among them."""
        answered = (*self._outcomes, *self.judging.awaited, *self.judging.given_up)
        return {self.request(trial).digest() for trial in answered} | self.judging.used_digests

    def _replay(self, trials: Sequence[Trial]) -> None:
        if not self.cassette.replies:
            return
        new = (trial for trial in trials if trial not in self._outcomes)
        while batch := list(islice(new, _BATCH)):
            for trial, reply in zip(batch, self._replies(list(map(self.request, batch))), strict=True):
                if reply is not None:
                    self._score(trial, reply)

    def _score(self, trial: Trial, reply: Reply) -> None:
        query, judgement = self.queries[trial.query], None
        if request := self.grader.judge_request(query, reply):
            judgement = self.judging.judgement(trial, request)
            if judgement is None:
                return
        self._outcomes[trial] = Outcome(trial, reply, self.grader.score(query, reply, judgement))

    def _replies(self, requests: Sequence[Request]) -> list[Reply | None]:
        if self._playback:
            return self._playback.replies(self.cassette, requests)
        return [self.cassette.replies.get(request.digest()) for request in requests]
