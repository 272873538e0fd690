"""Which column plays which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase

from icl_bench.core import BenchError, unknown_name
from icl_bench.tasks.own.table import Table, header_key, names_of

# Spelled as `header_key` leaves them.
ALIASES = {
    "question": "questions input inputs prompt text query q problem sentence",
    "answer": "answers target label output a gold expected expectedoutput expectedanswer correctanswer "
    "answerkey groundtruth completion response class category",
    "id": "uid qid idx queryid questionid",
    "rationale": "reasoning explanation solution cot chainofthought",
    "choices": "options answerchoices",
}
_NAMEABLE = (*ALIASES, "group", "ignore")  # the last two have no header of their own
ROLE_PLACEHOLDERS = ("question", "choices", "answer", "rationale")
_LAST_RESORTS = {"question": "instruction", "answer": "ideal labels"}  # taken only where no alias is
_MAY_BE_SEVERAL = ("question", "choices")
_OPTION_HEADERS = [
    [f"{prefix}{mark}" for mark in marks]
    for prefix in ("", "option", "choice", "answer")
    for marks in (ascii_lowercase, range(26), range(1, 27))
    if prefix or marks == ascii_lowercase
]

# A part of a role is one column. It has several candidates where the file is ambiguous.
Parts = list[list[int]]


@dataclass(frozen=True)
class Columns:
    """Finds each role's columns: by what the user named, else by the role's name or an alias."""

    named: Mapping[str, str]
    placeholders: Sequence[str] = ("question",)  # the names in braces in the wording of a query
    answered: bool = True  # False for a file of unlabelled inputs
    joins_instruction: bool = True  # reads Alpaca's instruction and input as one question

    def __post_init__(self) -> None:
        for role in self.named:
            if role not in _NAMEABLE:
                raise unknown_name("--icl-column role", role, _NAMEABLE)

    @property
    def _required(self) -> list[str]:
        needs = {"question": "question" in self.placeholders, "answer": self.answered}
        return [role for role, needed in needs.items() if needed]

    @property
    def mentioned(self) -> list[str]:
        """Every name that may be that of a column."""
        return [name.strip() for header in self.named.values() for name in header.split(",")] + [*self.placeholders]

    @property
    def ignored(self) -> set[str]:
        names = self.named.get("ignore", "")
        return {header_key(name) for name in (names, *names.split(","))}

    @property
    def by_position(self) -> bool:
        names = [name for role in self._required or ["answer"] for name in self.named.get(role, "").split(",")]
        return all(name.strip().partition(".")[0].isdecimal() for name in names)

    def is_header(self, headers: Sequence[str]) -> bool:
        keys = _keys(headers)
        if self.by_position:
            numbered = all(header_key(self.named.get(role, "")) in keys for role in self._required or ["answer"])
            return numbered or Columns({}, self.placeholders, self.answered).is_header(headers)
        # A dotted path is not yet a column, but the one that it starts at is.
        keys += [header_key(name) for name in self.mentioned if header_key(name.partition(".")[0]) in keys]
        candidates = self._candidates(keys)
        has_input = "question" in self._required or any(header_key(name) in keys for name in self.placeholders)
        return has_input and all(candidates[role] for role in self._required)

    def check_named(self, tables: Sequence[Table]) -> None:
        """One file is enough for a named header: queries need no rationale, and demos no id."""
        for role, header in self.named.items():
            if header and role != "ignore" and not any(self._named(role, table.keys) for table in tables):
                raise BenchError(
                    f"{tables[0].where}: --icl-column {role}={header} names no column. "
                    f"The columns are: {names_of(tables[0].headers)}."
                )

    def locate(self, table: Table) -> dict[str, list[int]]:
        """The columns of each role: several for a joined question, and for choices that have a column each."""
        located = {}
        for role, parts in self._candidates(table.keys).items():
            if not parts and role in self._required:
                raise BenchError(
                    f"{table.where}: there is no {role} column among {names_of(table.headers)}. Add a header "
                    f"{role!r}, or name the column with --icl-column {role}=HEADER. In a file with no header, give "
                    f"its position, as in {role}={1 if role == 'question' else 2}; for a nested field, HEADER.FIELD."
                )
            for rivals in parts:
                if len(rivals) > 1 and role != "ignore":
                    raise BenchError(
                        f"{table.where}: the columns {names_of(table.headers[column] for column in rivals)} could "
                        f"each be the {role}. Rename one, or choose with --icl-column {role}=HEADER."
                    )
            located[role] = [column for rivals in parts for column in rivals]
        return located

    def _candidates(self, keys: Sequence[str]) -> dict[str, Parts]:
        found = {role: self._named(role, keys) for role in ALIASES}
        for role in {"question", "answer"}.difference(self._required):
            found[role] = []
        found["ignore"] = [[column] for column, key in enumerate(keys) if key and key in self.ignored]
        taken = {column for parts in found.values() for rivals in parts for column in rivals}
        free = {key for column, key in enumerate(keys) if column not in taken}
        options = _option_keys(free)
        free -= set(options)  # beside a column B, column A is an option and not the answer
        for role in (*self._required, "id", "rationale", "choices"):
            if not found[role] and self.named.get(role) != "":
                parts = self._by_alias(role, free) or ([[key] for key in options] if role == "choices" else [])
                found[role] = [[column for column, key in enumerate(keys) if key in part] for part in parts]
        # Last, so that it takes no column away from another role: the id or an input may be the group too.
        return found | {"group": self._named("group", keys)}

    def _by_alias(self, role: str, free: set[str]) -> list[list[str]]:
        aliases = [role] if role in free else [key for key in ALIASES[role].split() if key in free]
        if role == "question" and aliases == ["input"] and "instruction" in free and self.joins_instruction:
            return [["instruction"], ["input"]]
        # A column that the prompt shows is the gold only if nothing else can be.
        shown = _keys(self.placeholders)
        aliases = [key for key in aliases if key not in shown] or aliases
        aliases = aliases or [key for key in free if key in _LAST_RESORTS.get(role, "").split()]
        return [aliases] if aliases else []

    def _named(self, role: str, keys: Sequence[str]) -> Parts:
        header = self.named.get(role, "")
        several = role in _MAY_BE_SEVERAL and header_key(header) not in keys
        parts = [_columns_called(name, keys) for name in (header.split(",") if several else [header])]
        return parts if all(parts) else []


def _columns_called(name: str, keys: Sequence[str]) -> list[int]:
    wanted = header_key(name)
    by_name = [column for column, key in enumerate(keys) if key and key == wanted]
    if not by_name and wanted.isdecimal() and 1 <= int(wanted) <= len(keys):
        return [int(wanted) - 1]
    return by_name


def _keys(headers: Sequence[str]) -> list[str]:
    return [header_key(header) for header in headers]


def _option_keys(keys: set[str]) -> list[str]:
    series = next((series for series in _OPTION_HEADERS if set(series[:2]) <= keys), [])
    return list(takewhile(keys.__contains__, series))
