"""One model on one dataset under one strategy: trials in, outcomes out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from statistics import fmean
from typing import TYPE_CHECKING, Any

from icl_bench.core import BenchError, Demos, Outcome, Prompt, Recipe, Reply, Request, Role, Row, Score, Trial
from icl_bench.engine.judging import Judging
from icl_bench.engine.requests import Requests, paragraphs
from icl_bench.engine.spec import CellSpec
from icl_bench.grading.grader import GradeHook, Grader
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.responses import REFUSED, is_blank
from icl_bench.store.results import CellInfo, prompt_digests, task_digest
from icl_bench.store.runs import ModelEntry
from icl_bench.tasks.messages import said

if TYPE_CHECKING:
    from icl_bench.llm.interception import Playback

_BATCH = 256  # requests hold whole prompts, so only this many exist at a time
LARGER_CAPS = (4096, 16384)  # for a reply that the default cap has cut off
_SHARE_OF_A_CAP = 0.9  # servers differ a little in what they count
_NO_REPLY, _UNSCORED = Score(0.0, None, "overflow"), Score(0.0, None, "unscored")
_CUT_OFF, _UNREADABLE = Score(0.0, None, "truncated"), Score(0.0, None, "unreadable")
_QUERIES_TO_COMPARE, _LONGEST_FIELD = 20, 80


class Cell:
    def __init__(self, spec: CellSpec, hook: GradeHook | None = None, playback: "Playback | None" = None) -> None:
        self.spec, self.task, self.seed = spec, spec.source.task, spec.run.settings.seed
        self._hook, self._playback = hook, playback
        # A search also asks unlabelled rows, and its replay follows its path past any limit.
        self.queries = {query.id: query for query in self.task.askable}
        self.rows = self.task.rows  # a trial numbers them from 1; a teacher adds some
        self.demos = tuple(range(1, len(self.task.demos) + 1))  # today's
        self.recipes: dict[str, Recipe] = {}  # by variant; today's has the empty name
        self._graders: dict[str, Grader] = {}  # by variant
        self._requests: dict[tuple[str, bool], Requests] = {}  # by variant, and whether it is the retest
        self.grader = self.add_variant("", recipe_under(spec, self.task.prompt, self.task.demos))
        self.judging = Judging(self._reply, is_for_recording=spec.is_for_recording)
        self.answered: dict[str, Request] = {}  # one for each model that has a recorded reply
        self.down: dict[str, str] = {}  # a further model that gives no replies -> why
        self.teaching: set[str] = set()  # the variants in which the teacher is asked
        self._awaited: dict[Trial, Request] = {}  # with more room for the reply
        self._used: dict[str, Role] = {}  # by digest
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

    def grader_of(self, variant: str) -> Grader:
        return self._graders[variant]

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
            prompt=prompt_digests(task.prompt, task.demos),
            fields=_in_short(spec.model.fields) if task.prompt.request else None,
            opening_share=self._opening_share() if spec.model.prices and not spec.entry.search else 0.0,
        )

    def _opening_share(self) -> float:
        bodies = [self.request(Trial(query.id, ())).body for query in self.sampled[:_QUERIES_TO_COMPARE]]
        texts = [body.get("prompt") or " ".join(map(said, body["messages"])) for body in bodies]
        return round(len(commonprefix(texts)) / fmean(map(len, texts)), 4)  # noqa: RUF071 (these are not paths)

    def request(self, trial: Trial) -> Request:
        requests = self._requests[trial.variant, trial.retest]
        request = requests.request(self.queries[trial.query], [self.rows[n - 1] for n in trial.demos], trial.draw)
        return request._replace(role="teacher") if trial.variant in self.teaching else request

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

    def lacking_request(self, trial: Trial) -> Request:
        """What must be recorded next for a trial that has no outcome to get one."""
        if of_judge := self.judging.awaited.get(trial):
            return self.spec.priced(of_judge)
        return self._awaited.get(trial) or self.request(trial)

    def outcomes_so_far(self) -> list[Outcome]:
        return list(self._outcomes.values())

    def reply_to(self, trial: Trial) -> Reply | None:
        """The reply that counts, if one is recorded. It needs no grading, and so no judge."""
        request, has_default_cap = self.request(trial), self.recipes[trial.variant].model.has_default_cap
        reply = self._reply(request)
        while reply and reply.finish == "length" and has_default_cap and (larger := _with_more_room(request)):
            if not (longer := self._reply(request := larger)) or longer.finish == REFUSED:
                break
            reply = longer
        return reply

    def used_digests(self) -> set[str]:
        """The cassette's lines that have been used so far, the judge's among them."""
        return set(self._used)

    def paid_for(self, role: Role) -> list[Reply]:
        """The recorded replies that have been used so far, and those that turned out to be of no use."""
        used = [self.cassette.replies[digest] for digest, its_role in self._used.items() if its_role == role]
        spares = [one for _, one in self.cassette.spares if self._role_of(one.model) == role]
        return [reply for reply in used + spares if reply.finish != REFUSED]

    def _role_of(self, model: str) -> Role:
        spec = self.spec
        if model in ("", spec.model.name, *(one.name for one in spec.entry.models)):
            return "model"
        return "teacher" if spec.entry.teacher and model == spec.entry.teacher.name else "judge"

    def reply_at(self, digest: str, role: Role) -> Reply | None:
        """One that is no trial's."""
        if reply := self.cassette.replies.get(digest):
            self._used[digest] = role
        return reply

    def _replay(self, trials: Sequence[Trial]) -> None:
        if not self.cassette.replies and not self.unanswerable:
            return
        new = (trial for trial in trials if trial not in self._outcomes)
        while batch := list(islice(new, _BATCH)):
            requests = list(map(self.request, batch))
            for trial, request, reply in zip(batch, requests, self._replies(requests), strict=True):
                if reply and not (is_blank(reply) and self._is_unanswerable(request)):
                    self._settle(trial, request, reply)
                elif why := self._is_unanswerable(request):
                    self._outcomes[trial] = Outcome(trial, Reply("", why), _NO_REPLY)

    def _is_unanswerable(self, request: Request) -> str | None:
        if request.role == "model" and request.model in self.down:
            return REFUSED
        return self.unanswerable.get(request.digest()) if self.unanswerable else None

    def _settle(self, trial: Trial, request: Request, reply: Reply) -> None:
        """A reply that is blank, or cut off by a cap that the user did not set, says nothing of the prompt yet."""
        is_asked_again = self.spec.is_for_recording and request.model not in self.down
        while self._lacks_room(trial, request, reply) and (larger := _with_more_room(request)):
            longer = self._reply(larger)
            if is_asked_again and (longer is None or is_blank(longer)):
                self._awaited[trial] = larger
                return
            if longer is None or longer.finish == REFUSED:
                break
            request, reply = larger, longer
        if is_blank(reply) and is_asked_again:
            return
        if self.spec.entry.search and (is_blank(reply) or self._lacks_room(trial, request, reply)):
            self._outcomes[trial] = Outcome(trial, reply, _UNSCORED)
        elif self.spec.entry.search and reply.finish == "content_filter":
            self._outcomes[trial] = Outcome(trial, reply, _NO_REPLY)
        elif reply.finish == REFUSED:
            self._outcomes[trial] = Outcome(trial, reply, _NO_REPLY if self.spec.entry.search else _CUT_OFF)
        else:
            self._score(trial, reply)

    def _lacks_room(self, trial: Trial, request: Request, reply: Reply) -> bool:
        """Whether the default cap ended the reply, and not the server's context, before it had given a short answer."""
        if reply.finish != "length" or not self.recipes[trial.variant].model.has_default_cap:
            return False
        if reply.completion_tokens and reply.completion_tokens < request.token_cap * _SHARE_OF_A_CAP:
            return False
        grader, query = self._graders[trial.variant], self.queries[trial.query]
        return grader.name != "exact" or grader.score(query, reply).answer is None

    def _score(self, trial: Trial, reply: Reply) -> None:
        grader, query, judgement = self._graders[trial.variant], self.queries[trial.query], None
        if request := grader.judge_request(query, reply):
            judgement = self.judging.judgement(trial, request)
            if trial in self.judging.given_up:
                unjudged = _UNSCORED._replace(answer=reply.text.strip()) if self.spec.entry.search else _UNREADABLE
                self._outcomes[trial] = Outcome(trial, reply, unjudged)
            if judgement is None:
                return
        self._outcomes[trial] = Outcome(trial, reply, grader.score(query, reply, judgement))

    def _reply(self, request: Request) -> Reply | None:
        return self._replies([request])[0]

    def _replies(self, requests: Sequence[Request]) -> list[Reply | None]:
        keys = list(map(self.cassette.key, requests))
        recorded = list(map(self.cassette.replies.get, keys))
        for key, request, reply in zip(keys, requests, recorded, strict=True):
            if reply:
                if self._used.get(key) != "model":  # the teacher may have been asked the very same
                    self._used[key] = request.role
                if reply.text:
                    self.answered.setdefault(request.model, request)
        return self._playback.replies(self.cassette, requests) if self._playback else recorded


def _in_short(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Tools and schemas are too long for a report."""
    shown = {name: value for name, value in fields.items() if name not in ("model", "messages")}
    return {name: "..." if len(str(value)) > _LONGEST_FIELD else value for name, value in shown.items()}


def _with_more_room(request: Request) -> Request | None:
    field = "max_tokens" if "max_tokens" in request.body else "max_completion_tokens"
    cap = next((cap for cap in LARGER_CAPS if cap > request.token_cap), None)
    return request._replace(body=request.body | {field: cap}) if cap else None


def recipe_under(
    spec: CellSpec, prompt: Prompt, demos: tuple[Row, ...] = (), model: ModelEntry | None = None
) -> Recipe:
    """A wording under the run's settings, by default with today's model."""
    task, settings, chat = spec.source.task, spec.run.settings, prompt.chat
    if chat and settings.layout != "chat":
        raise BenchError(
            f"{task.name} has chat messages of its own, so it cannot go with --icl-layout {settings.layout}."
        )
    if chat and settings.system and any(one["role"] in ("system", "developer") for one in chat.opening + chat.closing):
        raise BenchError(f"{task.name} has a system message of its own, so it cannot go with --icl-system.")
    system = paragraphs(settings.system, prompt.system)
    prompt = replace(prompt, system=system, layout=settings.layout, strategy=spec.entry.strategy)
    return Recipe(spec.model_under(prompt.request, model), prompt, Demos(demos))
