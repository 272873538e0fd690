"""What is recorded of the unseen rows: the replies, and the demos that other tools chose for them, as ids."""

from dataclasses import dataclass, replace

import msgspec

from icl_bench.engine.requests import Requests
from icl_bench.llm.cassette import Cassette


@dataclass(frozen=True)
class Rival:
    calls: int  # that it made to choose
    shown: float | None  # the accuracy that it reported
    demos: dict[str, list[str]]  # an unseen row's id -> those of its demos
    replies: dict[str, str]  # a demo's id -> the model's reply, where that is shown in place of the gold

    @property
    def demo_count(self):
        sets = {tuple(own) for own in self.demos.values()}
        return f"{max(map(len, sets))}{' retrieved' if len(sets) > 1 else ''}"

    def requests(self, cell):
        """With today's model and wording."""
        rows = {row.id: replace(row, answer=self.replies.get(row.id, row.answer)) for row in cell.task.rows}
        builder = Requests(cell.recipes[""])
        return [builder.request(row, [rows[demo] for demo in self.demos[row.id]]) for row in cell.task.unseen]


def unseen_folder(spec):
    """Beside the search's cassette, whose bill and pruning it must stay out of."""
    return spec.cassette_path.with_name("unseen")


def unseen_cassette(spec):
    return Cassette(unseen_folder(spec) / "replies.jsonl")


def _path(cell):
    return unseen_folder(cell.spec) / "rivals.json"


def read_rivals(cell):
    return msgspec.json.decode(_path(cell).read_bytes(), type=dict[str, Rival]) if _path(cell).exists() else {}


def write_rivals(cell, rivals):
    _path(cell).parent.mkdir(parents=True, exist_ok=True)
    _path(cell).write_bytes(msgspec.json.encode(rivals) + b"\n")
