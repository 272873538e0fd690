"""Which column plays which role."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from string import ascii_lowercase

from icl_bench.core.errors import BenchError, unknown_name
from icl_bench.tasks.own.table import Table, header_key, names_of

# Spelled as `header_key` leaves them.
_ALIASES = {
    "question": "questions input inputs prompt text query q problem sentence",
    "answer": "answers target label output a gold expected expectedoutput expectedanswer correctanswer "
    "answerkey groundtruth completion response class category",
    "id": "uid qid idx queryid questionid",
    "rationale": "reasoning explanation solution cot chainofthought",
    "choices": "options answerchoices",
}
_REQUIRED = ("question", "answer")
_OPTION_HEADERS = [
    [f"{prefix}{mark}" for mark in marks]
    for prefix in ("", "option", "choice", "answer")
    for marks in (ascii_lowercase, range(26), range(1, 27))
    if prefix or marks == ascii_lowercase
]


class Columns:
    """Finds each role's columns: by the header that the user named, else by the role's name or an alias."""

    def __init__(self, named: Mapping[str, str]) -> None:
        for role in named:
            if role not in _ALIASES:
                raise unknown_name("--icl-column role", role, _ALIASES)
        self._named = named

    def is_header(self, headers: Sequence[str]) -> bool:
        candidates = self._candidates(headers)
        return all(candidates[role] for role in _REQUIRED)

    def check_named(self, tables: Sequence[Table]) -> None:
        """One file is enough for a named header: queries need no rationale, and demos no id."""
        for role, header in self._named.items():
            if header and not any(self._named_keys(role, _keys(table.headers)) for table in tables):
                raise BenchError(
                    f"{tables[0].where}: --icl-column {role}={header} names no column. "
                    f"The columns are: {names_of(tables[0].headers)}."
                )

    def locate(self, table: Table) -> dict[str, list[int]]:
        """At most one column for each role, but for choices that have a column each."""
        keys = _keys(table.headers)
        located = {}
        for role, candidates in self._candidates(table.headers).items():
            columns = [column for candidate in candidates for column, key in enumerate(keys) if key == candidate]
            if not columns and role in _REQUIRED:
                raise BenchError(
                    f"{table.where}: there is no {role} column among {names_of(table.headers)}. "
                    f"Add a header {role!r}, or name the column with --icl-column {role}=HEADER."
                )
            one_per_option = role == "choices" and not set(candidates) <= set(_ALIASES[role].split())
            if len(columns) > (len(candidates) if one_per_option else 1):
                rivals = names_of(table.headers[column] for column in columns)
                raise BenchError(
                    f"{table.where}: the columns {rivals} could each be the {role}. "
                    f"Rename one, or choose with --icl-column {role}=HEADER."
                )
            located[role] = columns
        return located

    def _candidates(self, headers: Sequence[str]) -> dict[str, list[str]]:
        keys = set(_keys(headers))
        found = {role: self._named_keys(role, list(keys)) for role in _ALIASES}
        free = keys.difference(*found.values())
        options = _option_keys(free)
        free -= set(options)  # beside a column B, column A is an option and not the answer
        for role, aliases in _ALIASES.items():
            if not found[role] and self._named.get(role) != "":
                found[role] = [role] if role in free else [key for key in aliases.split() if key in free]
                if role == "choices":
                    found[role] = found[role] or options
        return found

    def _named_keys(self, role: str, keys: Sequence[str]) -> list[str]:
        header = self._named.get(role, "")
        wanted = _keys([header])
        if role == "choices" and wanted[0] not in keys:
            wanted = _keys(header.split(","))
        return wanted if all(key and key in keys for key in wanted) else []


def _keys(headers: Sequence[str]) -> list[str]:
    return [header_key(header) for header in headers]


def _option_keys(keys: set[str]) -> list[str]:
    series = next((series for series in _OPTION_HEADERS if set(series[:2]) <= keys), [])
    return list(takewhile(keys.__contains__, series))
