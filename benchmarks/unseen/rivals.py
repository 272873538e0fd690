"""What another tool chose to show for each unseen row. It is stored as ids, so replay needs neither tool nor text."""

from dataclasses import dataclass, replace

import msgspec

from icl_bench.engine.requests import Requests


@dataclass(frozen=True)
class Rival:
    calls: int  # that it made to choose
    shown: float | None  # the accuracy that it reported
    demos: dict[str, list[str]]  # an unseen row's id -> those of its demos
    replies: dict[str, str]  # a demo's id -> the model's reply, where that is shown in place of the gold

    def requests(self, cell):
        """With today's model and wording."""
        rows = {row.id: replace(row, answer=self.replies.get(row.id, row.answer)) for row in cell.task.rows}
        builder = Requests(cell.recipes[""])
        return [builder.request(row, [rows[demo] for demo in self.demos[row.id]]) for row in cell.task.unseen]


def _path(cell):
    return cell.spec.cassette_path.with_name("rivals.json")


def read_rivals(cell):
    return msgspec.json.decode(_path(cell).read_bytes(), type=dict[str, Rival]) if _path(cell).exists() else {}


def write_rivals(cell, rivals):
    _path(cell).parent.mkdir(parents=True, exist_ok=True)
    _path(cell).write_bytes(msgspec.json.encode(rivals) + b"\n")
