"""The rows that a search may show as demos, and those of them that a query's own test must leave out."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from copy import copy
from functools import cached_property
from itertools import count

from icl_bench.core import Row, Task, content_id, stable_hash
from icl_bench.search.groups import groups_of, repeats_among, text_of
from icl_bench.search.path import Source

OF_A_QUERY = "row:"  # starts the name under which a query is a demo
OF_A_WORDING, OF_THE_TEACHER = "wording:", "teacher:"
FEWEST_GROUPS = 8  # on fewer, a chance says more of the prior than of the rows


def question_key(row: Row) -> str:
    """What rows share if they ask the same question."""
    return " ".join(" ".join([text_of(row), *(row.columns or {}).values()]).casefold().split())


class Pool:
    """Today's demos, the pool file's rows and every labelled row. Other prompt files and a teacher add further ones."""

    def __init__(self, task: Task, seed: int = 0, strategy: str = "standard") -> None:
        self.task, self.seed, self._strategy = task, seed, strategy
        self._given = task.demos + task.pool
        self._everyone = task.rows
        self._written: Mapping[str, Row] = {}  # by the teacher

    def with_written(self, rows: Mapping[str, Row]) -> "Pool":
        """They repeat no other row, but for those that are named after one. Trials number them last."""
        _ = self._members, self.digest  # finding near-copies is slow, so the copy shares them
        taught = copy(self)
        numbers = dict(zip(rows, count(len(self._everyone) + 1)))
        taught.numbers, taught.rows, taught._written = self.numbers | numbers, self.rows | dict(rows), rows
        return taught

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number by which a trial names each row. A repeated id gets a count, as in `7#2`."""
        numbers, seen = {}, Counter[str]()
        for number, row in enumerate(self._given, 1):
            seen[row.id] += 1
            numbers[row.id if seen[row.id] == 1 else f"{row.id}#{seen[row.id]}"] = number
        taken = set(map(question_key, self._given))
        for number, query in enumerate(self.task.queries, len(self._given) + 1):
            if (key := question_key(query)) not in taken and self._can_be_shown(query):
                numbers[OF_A_QUERY + query.id] = number
                taken.add(key)
        others = (name for wording in self.task.wordings for name in self.demos_of(wording))
        return numbers | dict(zip(others, count(len(self._given) + len(self.task.queries) + 1)))

    def demos_of(self, wording: str) -> tuple[str, ...]:
        """Those of a further prompt file."""
        return tuple(f"{OF_A_WORDING}{wording}:{demo.id}" for demo in self.task.wordings[wording][1])

    @cached_property
    def rows(self) -> dict[str, Row]:
        return {name: self._everyone[number - 1] for name, number in self.numbers.items()}

    @cached_property
    def digest(self) -> str:
        """Changes when anything does that a request could show of a row."""
        shown = (
            (name, row.question, row.answer, row.rationale, row.choices, row.columns, row.demo_columns)
            for name, row in self.rows.items()
        )
        return content_id(*map(repr, shown))

    def names(self, *, with_queries: bool = True) -> list[str]:
        """Those that today's prompt may show."""
        own = [name for name in self.rows if not name.startswith((OF_A_WORDING, OF_THE_TEACHER))]
        return own[: None if with_queries else len(self._given)]

    def names_in(self, source: Source) -> list[str]:
        plain = [name for name in self.names() if not (source and self.rows[name].turns)]
        explained = {name: OF_THE_TEACHER + name for name in plain if OF_THE_TEACHER + name in self._written}
        if source == "explained":
            return list(explained.values())
        if source != "taught":
            return plain
        log = [name for name in self._written if name.removeprefix(OF_THE_TEACHER) not in self.numbers]
        return [explained.get(name, name) for name in plain] + log

    def _can_be_shown(self, query: Row) -> bool:
        """A demo may show more than a query has."""
        if not self._given:
            return True
        model = self._given[0]
        shows_rationale = model.rationale and (self._strategy == "cot" or self.task.prompt.chat)
        has_columns = (model.demo_columns or {}).keys() <= (query.demo_columns or {}).keys()
        return has_columns and bool(query.rationale or not shows_rationale)

    @cached_property
    def _groups(self) -> list[int]:
        return groups_of(self._everyone)

    @cached_property
    def group_of(self) -> dict[str, int]:
        """For each labelled query. Near-copies are one group, and so are rows that the user says are."""
        return dict(zip((query.id for query in self.task.queries), self._groups[len(self._given) :], strict=False))

    @cached_property
    def has_a_text_for_each_label(self) -> bool:
        """Then being a near-copy is what the task asks, and a test without them would lack its label altogether."""
        found = {(query.answer, self.group_of[query.id]) for query in self.task.queries}
        is_one_to_one = len(found) == len(dict(found)) == len(set(self.group_of.values()))
        is_all_copies = len(found) < FEWEST_GROUPS and 2 * len(found) < len(self.task.queries)
        return is_one_to_one and is_all_copies and not any(query.group for query in self.task.queries)

    @cached_property
    def _members(self) -> dict[int, set[str]]:
        members = defaultdict(set)
        for name, number in self.numbers.items():
            members[self._groups[number - 1]].add(name)
        return members

    def left_out(self, query: str) -> set[str]:
        """The row itself, its near-copies and its group. An unlabelled row that has any is never asked."""
        members = self._members.get(self.group_of[query], set()) if query in self.group_of else set()
        if members and self.has_a_text_for_each_label:
            members = self._twins[query]
        return members.union(own for name in members if (own := OF_THE_TEACHER + name) in self._written)

    @cached_property
    def _twins(self) -> dict[str, set[str]]:
        """For each query, the rows that ask its very question."""
        by_question = defaultdict(set)
        for name, row in self.rows.items():
            by_question[question_key(row)].add(name)
        return {query.id: by_question[question_key(query)] for query in self.task.queries}

    def spare_for(self, name: str, taken: Container[str], *, same_answer: bool) -> str:
        """Another row to show in its place; empty if there is none."""
        return next(
            (other for other in self._alike[self.rows[name].answer if same_answer else ""] if other not in taken), ""
        )

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        """By answer, and all of them under the empty one."""
        alike = defaultdict(list)
        for name in self.in_seeded_order("spares"):
            alike[self.rows[name].answer].append(name)
            alike[""].append(name)
        return alike

    def in_seeded_order(self, purpose: str) -> list[str]:
        """Adding a row leaves the order of the others as it is."""
        return sorted(self.names(), key=lambda name: stable_hash(self.seed, purpose, name))

    @cached_property
    def fresh_unlabelled(self) -> list[Row]:
        """In a seeded order, without those that repeat a labelled row or each other, which would add no evidence."""
        rows = self.task.shuffled(self.task.unlabelled, self.seed)
        repeats = repeats_among(self._everyone, rows) if rows else []
        return [row for row, is_repeat in zip(rows, repeats, strict=True) if not is_repeat]
