"""What `icl_bench.tune` and `icl_bench.load` return."""

import html
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from io import StringIO
from pathlib import Path

import pandas as pd

from icl_bench.api import StudyFolder, find_study
from icl_bench.core import BenchError
from icl_bench.prompts import Prompt
from icl_bench.reporting import findings
from icl_bench.reporting.formats import terminal_text
from icl_bench.reporting.pages import SUMMARY_COLUMNS
from icl_bench.reporting.search import decision
from icl_bench.reporting.search.tables import decisions_csv
from icl_bench.store.csv_files import plain_text
from icl_bench.store.outcomes import columns_for, table_of
from icl_bench.store.results import CellInfo
from icl_bench.tasks import DECODER
from icl_bench.tuning.saving import json_lines
from icl_bench.tuning.shipping import ResultNames, Shipped, prompt_to_ship

_KEY = ["model", "dataset", "strategy"]


class Result:
    """The decisions and figures of a recorded study. Printing it gives the decisions in words."""

    def __init__(self, study: StudyFolder, names: ResultNames) -> None:
        self._study, self._names = study, names
        wanted = {result.info.key for result in study.stored(*names)}
        reports = study.current_reports()
        self._searches = [search for search in reports.searches if search.info.key in wanted]
        self._cells = [cell for cells in reports.runs.values() for cell in cells if cell.info.key in wanted]
        self._outdated = [key for key in reports.outdated_searches if key in wanted]
        self._all_searches = [search.info.key for search in reports.searches]
        self._shipped: dict[tuple[str | None, bool], Shipped] = {}

    @property
    def reports(self) -> Path:
        """The folder of the Markdown and CSV reports."""
        return self._study.options.reports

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
        tables = [(cell.info, cell.result.csv()) for cell in self._cells]
        tables += [(one.info, table_of(columns_for(one.info.grading), one.rows)) for one in self._searches]
        return pd.concat([_outcome_frame(*table) for table in tables] or [pd.DataFrame()], ignore_index=True)

    def messages(
        self, question: str | Mapping[str, object] | pd.Series, pick: str | None = None, *, unconfirmed: bool = False
    ) -> Prompt:
        """The recommended prompt for a question, or for a mapping from input columns to their values.

        `pick` asks for "shortest" or "best" instead. One that is not confirmed gives a warning and today's prompt,
        unless `unconfirmed` is set. So does a search that no longer replays, since its task has changed. Under the
        `completion` layout the prompt is one text.
        """
        asked = question if isinstance(question, str) else _as_saved(question)
        if (pick, unconfirmed) not in self._shipped:
            shipped = prompt_to_ship(self._study, self._names, pick, unconfirmed=unconfirmed)
            self._shipped[pick, unconfirmed] = shipped
            if shipped.is_for_lack_of_a_replay or (pick and shipped.prompt.is_todays):
                warnings.warn(shipped.remark, stacklevel=2)
        return self._shipped[pick, unconfirmed].prompt.prompt(asked)

    def __repr__(self) -> str:
        decisions = (decision.decision_text(search, self._flags_for(search.info)) for search in self._searches)
        return "\n\n".join([*decisions, *map(terminal_text, self._remarks())])

    def _repr_html_(self) -> str:
        parts = []
        for search in self._searches:
            headers, rows = decision.table(search)
            parts.append(f"<p><b>{html.escape(f'{search.info.dataset}: {decision.headline(search)}')}</b></p>")
            parts += [pd.DataFrame(rows, columns=headers).to_html(index=False)] if rows else []
            parts.append(_html_list(decision.sentences(search)))
        parts += [_html_list(self._remarks())] if self._cells or self._outdated else []
        # Without these classes, a notebook would read the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _remarks(self) -> Iterator[str]:
        yield from map(decision.on_outdated, self._outdated)
        yield from (f"{', '.join(cell.info.key)}: {findings.on_advice(cell)}" for cell in self._cells)

    def _flags_for(self, info: CellInfo) -> list[str]:
        """What `icl-bench prompt` needs, in the working folder, to find this search."""
        root, rivals = self._study.options.root, [key for key in self._all_searches if key.dataset == info.dataset]
        flags = [] if find_study(Path.cwd()) == root else ["--study", str(root)]
        if any(key.run != info.key.run for key in rivals):
            flags += ["--model", info.key.run]
        if any(key.strategy != info.strategy for key in rivals):
            flags += ["--strategy", info.strategy]
        return flags


def _as_saved(row: Mapping[str, object] | pd.Series) -> Mapping[str, object]:
    """The row's values as they would be read from a DataFrame that was given to `tune`."""
    if not isinstance(row, Mapping | pd.Series):
        raise BenchError(f"A question is a text, or a mapping from input columns to their values, not {row!r:.60}.")
    cells: Mapping[str, object] = DECODER.decode(json_lines(pd.DataFrame([dict(row)], dtype=object)))
    return cells


def _frame(table: str, text_columns: list[str]) -> pd.DataFrame:
    """Text stays text, even if it reads like a number or like "NA"."""
    return pd.read_csv(StringIO(table), converters=dict.fromkeys(text_columns, plain_text))


def _outcome_frame(info: CellInfo, table: str) -> pd.DataFrame:
    frame = _frame(table, ["query", "demos", "answer"])
    if "score" not in frame:
        frame["score"] = (frame["outcome"] == "right").astype(float)
    return frame.assign(**dict(zip(_KEY, info.key, strict=True)))[[*_KEY, *frame.columns]]


def _html_list(sentences: Iterator[str]) -> str:
    return f"<ul>{''.join(f'<li>{html.escape(sentence)}</li>' for sentence in sentences)}</ul>"
