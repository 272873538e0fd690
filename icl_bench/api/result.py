"""`icl_bench.load`, and the result that it and `icl_bench.tune` return."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from icl_bench.api.folder import StudyFolder, find_study
from icl_bench.api.making import json_lines
from icl_bench.api.reports import Reports
from icl_bench.api.shipping import Shipped, Wish, prompt_to_ship, searches_named
from icl_bench.api.stored import Names, stored_results
from icl_bench.core import BenchError
from icl_bench.engine.requests import Messages
from icl_bench.reporting.formats import terminal_text
from icl_bench.search.report import words
from icl_bench.search.report.pages import decisions_csv
from icl_bench.search.report.remarks import sentences
from icl_bench.search.report.table import decision_table
from icl_bench.store.outcomes import plain_text
from icl_bench.store.results import CellKey, CellResult
from icl_bench.study.report import findings
from icl_bench.study.report.pages import SUMMARY_COLUMNS
from icl_bench.tasks import DECODER

_KEY = ["model", "dataset", "strategy"]


class Result:
    """The decisions and figures of a recorded study. Printing it gives the decisions in words."""

    def __init__(
        self, folder: StudyFolder, names: Names, reports: Reports | None = None, on_picks: Sequence[str] = ()
    ) -> None:
        self._folder, self._names = folder, names
        searched = {CellKey(run.settings.name, *entry.key) for run, entry in searches_named(folder, names)}
        try:
            wanted = searched | {result.info.key for result in stored_results(folder.options.reports, names)}
        except BenchError:  # a changed task takes a search out of the reports, but its picks stay
            if not (wanted := searched):
                raise
        reports = reports or Reports(folder)
        self._searches = [search for search in reports.searches if search.info.key in wanted]
        self._cells = [cell for cell in reports.studies if cell.info.key in wanted]
        self._outdated = [key for key in reports.outdated_searches if key in wanted]
        self._flags_for, self._lines_on_writing = reports.flags_for, [*on_picks, *reports.lines_on_writing()]
        self._shipped: dict[Wish, Shipped] = {}

    @property
    def reports(self) -> Path:
        """The folder of the Markdown and CSV reports."""
        return self._folder.options.reports

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """decisions.csv: one row for each pick of each search."""
        return _frame(decisions_csv(self._searches), _KEY)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """summary.csv: the study's figures. It has no rows where only a search is recorded."""
        rows = [
            (*cell.info.key, metric, k, *estimate)
            for cell in self._cells
            for (metric, k), estimate in cell.metrics.items()
        ]
        return pd.DataFrame(rows, columns=SUMMARY_COLUMNS.split(",")).astype({"k": "Int64"})

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """One row for each scored reply, with its `score` from 0 to 1."""
        results = [*(cell.result for cell in self._cells), *self._searches]
        return pd.concat(list(map(_outcome_frame, results)) or [pd.DataFrame()], ignore_index=True)

    def request(
        self,
        question: str | Mapping[str, object] | pd.Series,
        pick: str | None = None,
        *,
        confirmed: bool = False,
        unconfirmed: bool = False,
    ) -> dict[str, Any]:
        """The whole body of the recommended request for a question, or for a mapping from input columns to values.

        `confirmed` holds it to picks that the data prove. `pick` asks for "shortest" or "best" instead. One that is
        neither confirmed nor recommended is an error, unless `unconfirmed` is set.
        """
        asked, wish = question if isinstance(question, str) else _as_saved(question), Wish(pick, unconfirmed, confirmed)
        if wish not in self._shipped:
            self._shipped[wish] = prompt_to_ship(self._folder, self._names, wish)
        return self._shipped[wish].served.request(asked)

    def messages(
        self,
        question: str | Mapping[str, object] | pd.Series,
        pick: str | None = None,
        *,
        confirmed: bool = False,
        unconfirmed: bool = False,
    ) -> Messages | str:
        """The messages of `request`. Under the `completion` layout the prompt is one text."""
        body = self.request(question, pick, confirmed=confirmed, unconfirmed=unconfirmed)
        prompt: Messages | str = body.get("messages") or body["prompt"]
        return prompt

    def __repr__(self) -> str:
        root = self._folder.options.root
        where = [] if find_study(Path.cwd()) == root else ["--study", str(root)]
        decisions = (words.decision_text(search, where + self._flags_for(search)) for search in self._searches)
        return "\n\n".join([*decisions, *map(terminal_text, self._remarks())])

    def _repr_html_(self) -> str:
        parts = []
        for search in self._searches:
            headers, rows = decision_table(search)
            parts.append(f"<p><b>{html.escape(f'{search.info.dataset}: {words.headline(search)}')}</b></p>")
            parts += [pd.DataFrame(rows, columns=list(headers)).to_html(index=False)] if rows else []
            parts.append(_html_list(sentences(search)))
        parts += [_html_list(remarks)] if (remarks := list(self._remarks())) else []
        # Without these classes, a notebook would read the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _remarks(self) -> Iterator[str]:
        yield from map(words.on_outdated, self._outdated)
        yield from self._lines_on_writing
        yield from (f"{', '.join(cell.info.key)}: {findings.on_advice(cell)}" for cell in self._cells)


def load(
    study: str | PathLike[str] = ".",
    dataset: str | None = None,
    model: str | None = None,
    strategy: str | None = None,
    *,
    embedding_url: str | None = None,
) -> Result:
    """The results of a recorded study, or those with the given names. Nothing is sent or written.

    Only a request of a pick that retrieves by embedding calls an endpoint: `embedding_url`, or else the model's.
    """
    flags = {"embedding_url": embedding_url} if embedding_url else {}
    return Result(StudyFolder.open(Path(study).expanduser().resolve(), **flags), Names(model, dataset, strategy))


def _as_saved(row: Mapping[str, object] | pd.Series) -> Mapping[str, object]:
    """The row's values as they would be read from a DataFrame that was given to `tune`."""
    if not isinstance(row, Mapping | pd.Series):
        raise BenchError(f"A question is a text, or a mapping from input columns to their values, not {row!r:.60}.")
    cells: Mapping[str, object] = DECODER.decode(json_lines(pd.DataFrame([dict(row)], dtype=object)))
    return cells


def _frame(table: str, text_columns: list[str]) -> pd.DataFrame:
    """Text stays text, even if it reads like a number or like "NA"."""
    converters = dict.fromkeys(text_columns, plain_text)
    return pd.read_csv(StringIO(table), converters=converters, keep_default_na=False, na_values=[""])


def _outcome_frame(result: CellResult) -> pd.DataFrame:
    frame = _frame(result.csv(), ["query", "demos", "answer", "variant"])
    return frame.assign(**dict(zip(_KEY, result.info.key, strict=True)))[[*_KEY, *frame.columns]]


def _html_list(sentences: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{html.escape(sentence)}</li>' for sentence in sentences)}</ul>"
