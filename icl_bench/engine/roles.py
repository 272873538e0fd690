"""Which rows are today's demos, the pool and the queries."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from icl_bench.core import Answers, BenchError, Drawn, Prompt, Row, Task, content_id, stable_hash
from icl_bench.tasks import DATASETS
from icl_bench.tasks.datasets import demo_id
from icl_bench.tasks.own.cells import labels_of, listed
from icl_bench.tasks.own.description import listed_labels, scorer_advice
from icl_bench.tasks.own.files import MAX_DEMOS, MAX_ROWS, MIN_DEMOS, TaskFiles
from icl_bench.tasks.own.records import Record, distinct
from icl_bench.tasks.own.table import too_many_rows

if TYPE_CHECKING:
    from icl_bench.tasks.own.assembly import OwnTask


@dataclass(frozen=True)
class Split:
    """How a job shares out a user's rows."""

    most_demos: int  # that are drawn, unless the user sets their number
    share: float  # the part of the queries that may be drawn as demos
    fewest_demos: int  # that the user may give
    has_pool: bool  # whether there are a pool and unlabelled rows at all
    # If not, drawn demos are asked like any row, and a prompt file that has no demos is given none.
    sets_aside: bool = True


STUDY_SPLIT = Split(most_demos=8, share=1 / 2, fewest_demos=2, has_pool=False)  # also where no job is named


@dataclass
class TaskSource:
    """A task that is loaded once, and no sooner than it is needed."""

    name: str
    files: TaskFiles | None = None
    seed: int = 0
    download: bool = False
    scorer: str | None = None  # in place of a built-in task's own
    split: Split = STUDY_SPLIT
    drawn: Drawn = Drawn()  # what an earlier recording drew

    @cached_property
    def task(self) -> Task:
        task = self._own_task(self.files) if self.files else DATASETS[self.name].load(self.name, download=self.download)
        answers = replace(task.answers, scorer=self.scorer or task.answers.scorer)
        return replace(task, prompt=replace(task.prompt, answers=answers))

    @property
    def request(self) -> Mapping[str, Any]:
        """What the user's files say of the request. No built-in task is loaded for it."""
        return self.task.prompt.request if self.files else {}

    @property
    def demo_count(self) -> int:
        return len(self.task.demos) if self.files else DATASETS[self.name].demo_count

    @property
    def strategies(self) -> tuple[str, ...]:
        return self.task.strategies if self.files else DATASETS[self.name].strategies

    def _own_task(self, files: TaskFiles) -> Task:
        if not self.split.has_pool and (files.pool or files.unlabelled):
            task = self._own_task(replace(files, pool=None, unlabelled=None))
            return replace(task, notes=(*task.notes, "Only the search reads --icl-pool and --icl-unlabelled."))
        task = _Draw(_read(files), files, self.split, self.seed, self.drawn).task()
        if files.other_prompts and not self.split.has_pool:
            return replace(task, notes=(*task.notes, "Only the search reads further prompt files."))
        return replace(task, wordings=_other_wordings(files, task))


def _read(files: TaskFiles) -> "OwnTask":
    from icl_bench.tasks.own.assembly import load_own_task

    return load_own_task(files)


def _other_wordings(files: TaskFiles, task: Task) -> dict[str, tuple[Prompt, tuple[Row, ...]]]:
    """Each has the demos of its own file, or else those that were given apart from today's."""
    wordings = {}
    for path, name in zip(files.other_prompts, prompt_names(files)[1:], strict=True):
        own = _read(replace(files, prompt=path, pool=None, unlabelled=None))
        if own.prompt.inputs != task.prompt.inputs:
            ours, theirs = (listed([f"{{{name}}}" for name in one.inputs]) for one in (task.prompt, own.prompt))
            raise BenchError(
                f"{path} has the placeholders {theirs}, and {files.prompt} has {ours}. Give both the same."
            )
        demos = _as_demos(demo for demo in own.demos if demo.turns)
        wordings[name] = replace(own.prompt, answers=task.answers), demos
    return wordings


def prompt_names(files: TaskFiles) -> list[str]:
    paths = [files.prompt, *files.other_prompts] if files.prompt else []
    is_unique = len({path.name for path in paths}) == len(paths)
    return [path.name if is_unique else f"{path.name} ({number})" for number, path in enumerate(paths, 1)]


@dataclass(frozen=True)
class _Draw:
    own: "OwnTask"
    files: TaskFiles
    split: Split
    seed: int
    earlier: Drawn

    def task(self) -> Task:
        own, files = self.own, self.files
        pool, notes = self._pool_apart()
        queries, demos, drawn = own.queries, own.demos, Drawn()
        is_zero_shot = files.prompt and not files.demo_count and not self.split.sets_aside
        asks_demos = not (demos or files.pool or self.split.sets_aside)
        if not demos and not is_zero_shot:
            demos = self._draw_demos(pool or queries)
            pool = _without(pool, demos)
            origin, among = "pool" if files.pool else "queries", " that have a rationale" if demos[0].rationale else ""
            unasked = "" if asks_demos else ", and are not asked"
            notes.append(f"The {len(demos)} demos are drawn from the {origin}{among}{unasked}.")
            drawn = Drawn(_keys(demos))
            if not files.pool and not asks_demos:
                if self.split.has_pool:
                    pool = _remembered(self.earlier.pool, _without(distinct(self._ranked(queries)), demos))
                    drawn = Drawn(drawn.demos, _keys(pool))
                    notes.append(
                        f"Another {len(pool):,} of the queries are drawn as the pool, and are not asked either."
                    )
                taken = {record.id for record in demos + pool}
                queries = [record for record in queries if record.id not in taken]
        queries, left_out = self._queries_apart(queries, [] if asks_demos else demos + pool)
        if left_out:
            what = "demos or in the pool" if drawn.pool else "demos"
            notes.append(f"Queries that are also {what} are left out: {listed(left_out, MAX_DEMOS)}.")
        self._check_demos(demos)

        shown, asked = _as_demos(demos + pool), tuple(record.as_row(record.id) for record in queries)
        task = Task(files.name, own.prompt, asked, shown[: len(demos)], shown[len(demos) :], own.unlabelled, drawn)
        notes = [own.kind_note, *notes, *own.reading_notes, *_notes_on_rows(task, files), *own.closing_notes]
        return replace(task, labelled_since=own.labelled_since, notes=tuple(notes), sources=own.sources)

    def _pool_apart(self) -> tuple[list[Record], list[str]]:
        """Queries are the scarce thing, so a row that is both leaves the pool."""
        pool = self.own.pool
        if not pool:
            return [], []
        if len(pool) > MAX_ROWS:
            raise too_many_rows(self.files.pool)
        asked = {record.identity for record in self.own.queries}
        # In an order of their own, so that the order of the file makes no difference.
        unique = distinct(sorted(pool, key=lambda record: record.id))
        apart = [record for record in unique if record.identity not in asked or _key(record) in self.earlier.demos]
        if not apart:
            raise BenchError(
                f"{self.files.pool}: each of its rows is also a query. Leave --icl-pool out, since the queries serve "
                "as demos too."
            )
        notes = []
        if repeats := len(pool) - len(unique):
            notes.append(f"Pool rows that repeat another's question are left out: {repeats:,} of {len(pool):,}.")
        if overlap := len(unique) - len(apart):
            notes.append(f"Pool rows that are also queries are left out of the pool: {overlap:,} of {len(pool):,}.")
        return _without(apart, self.own.demos), notes

    def _draw_demos(self, records: Sequence[Record]) -> list[Record]:
        files, answers = self.files, self.own.prompt.answers
        ranked = self._ranked(records)
        rows, explained = distinct(ranked), distinct(record for record in ranked if record.rationale)
        kept = _remembered(self.earlier.demos, rows + explained)[: files.demo_count]
        count = files.demo_count or (len(self.earlier.demos) if kept else self._usual_count(len(rows)))
        if files.pool and len(rows) < count:
            raise BenchError(f"{files.pool}: it has {len(rows)} usable row(s), too few for {count} demos. Add rows.")
        if not files.pool and len(rows) <= count:
            raise BenchError(
                f"{files.queries}: no queries are left after {count} demos, as it has {len(rows)} distinct "
                f"question(s). Add rows{', or lower --icl-demo-count' if count > MIN_DEMOS else ''}."
            )
        candidates = explained if len(explained) >= MIN_DEMOS else rows
        if files.demo_count and len(candidates) < count:
            plain = next(record for record in records if not record.rationale)
            raise BenchError(
                f"{plain.where}: the rationale is empty, and only {len(candidates)} of the {count} demos can have one. "
                "Add rationales, lower --icl-demo-count, or ignore them all with --icl-column rationale="
            )
        ordered = kept + _without(candidates, kept)
        if answers.kind in ("label", "yesno"):
            ordered = _classes_in_turn(ordered, answers)
        # Ranked again, so that the prompt's answers do not cycle in a pattern that a model could follow.
        demos = kept + self._ranked(_without(ordered, kept)[: count - len(kept)])
        return demos if all(demo.rationale for demo in demos) else [replace(demo, rationale="") for demo in demos]

    def _usual_count(self, rows: int) -> int:
        spare = rows if self.files.pool else int(rows * self.split.share)
        return max(MIN_DEMOS, min(self.split.most_demos, spare))

    def _ranked(self, records: Iterable[Record]) -> list[Record]:
        return sorted(records, key=lambda record: stable_hash(self.seed, "demo", record.id))

    def _queries_apart(self, records: Sequence[Record], demos: Sequence[Record]) -> tuple[list[Record], list[str]]:
        """The queries to ask, in the order of their ids, and the ids of those that repeat a demo."""
        records = sorted(records, key=lambda record: (len(record.id), record.id))  # 9 before 10
        queries, path = _without(records, demos), self.files.queries
        if not queries:
            raise BenchError(f"{path}: no queries are left, as each is also a demo. Add other questions.")
        if len(queries) > MAX_ROWS:
            raise too_many_rows(path)
        return queries, [record.id for record in _without(records, queries)]

    def _check_demos(self, demos: Sequence[Record]) -> None:
        files = self.files
        found = f"{files.demos or files.prompt}: it has {len(demos)} demo{'' if len(demos) == 1 else 's'}"
        if len(demos) < self.split.fewest_demos:
            raise BenchError(f"{found}, and a study needs at least {self.split.fewest_demos}. Add more.")
        if len(demos) > MAX_DEMOS:
            raise BenchError(
                f"{found}, and the limit is {MAX_DEMOS}. Take its first N with --icl-demo-count N, "
                "or give it to --icl-search as --icl-pool."
            )
        if len(demos) < (files.demo_count or 0):
            raise BenchError(f"{found}, but --icl-demo-count is {files.demo_count}. Lower that, or add rows.")
        plain = [demo for demo in demos if not demo.rationale]
        if 0 < len(plain) < len(demos):
            raise BenchError(
                f"{plain[0].where}: this demo has no rationale, or one that only states the answer, while others "
                "have one. Give one to every demo, or to none."
            )


def _without(records: Iterable[Record], others: Iterable[Record]) -> list[Record]:
    """The records that ask none of the others' questions."""
    taken = {other.identity for other in others}
    return [record for record in records if record.identity not in taken]


def _key(record: Record) -> str:
    """What a recording remembers a row by. Its position, its id and its answer may all change."""
    return content_id(*record.identity)


def _keys(records: Iterable[Record]) -> tuple[str, ...]:
    return tuple(map(_key, records))


def _remembered(keys: Sequence[str], records: Sequence[Record]) -> list[Record]:
    by_key = {_key(record): record for record in records} if keys else {}
    return [by_key[key] for key in keys if key in by_key]


def _classes_of(row: Row, answers: Answers) -> list[str]:
    return labels_of(row.answer) if answers.scorer == "set" else [row.answer]


def _classes_in_turn(records: Sequence[Record], answers: Answers) -> list[Record]:
    seen, turns = Counter[str](), {}
    for record in records:
        labels = _classes_of(record, answers)
        seen.update(labels)
        turns[record.id] = min(seen[label] for label in labels)
    return sorted(records, key=lambda record: turns[record.id])


def _as_demos(records: Iterable[Record]) -> tuple[Row, ...]:
    """A demo goes by its content, whichever file it is from."""
    demos, seen = [], Counter[str]()
    for record in records:
        stem = demo_id(record.question, record.choices, record.answer)
        seen[stem] += 1
        demos.append(record.as_row(stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"))
    return tuple(demos)


def _notes_on_rows(task: Task, files: TaskFiles) -> list[str]:
    answers, golds, notes = task.answers, [query.answer for query in task.queries], []
    if len(golds) > 2 and len(set(golds)) == 1:
        notes.append("Every query has the same answer, so a model that always gives it scores 100%.")
    if any(query.accepted for query in task.queries):
        notes.append(
            "A list in the answer column is read as the accepted answers, of which a reply needs one. If a reply "
            "must give them all, set --icl-scorer set, or json if their order matters."
        )
    if files.scorer is None and (advice := scorer_advice(answers.kind, golds)):
        notes.append(advice)
    if answers.kind in ("label", "yesno") and task.demos:
        shown = {label for demo in task.demos for label in _classes_of(demo, answers)}
        words = dict(zip(("yes", "no"), answers.yes_no, strict=True)) if answers.kind == "yesno" else {}
        if lacking := [words.get(label, label) for label in answers.labels or words if label not in shown]:
            notes.append(f"These labels have no demo: {listed_labels(lacking)}.")
    if "cot" not in task.strategies and not task.prompt.chat:
        cause = "some pool rows have no rationale" if task.demos[0].rationale else "there are no rationales"
        notes.append(f"Only standard runs, as {cause}.")
    return notes
