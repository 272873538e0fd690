"""Every shipped request, score, figure and decision is as it was released. `shipped.json` holds their digests.

The check of the reports cannot see a change that was committed together with new reports. This can. After a new
recording or a deliberate change of grading, `python -m tests.released.test_shipped` pins them anew.
"""

import csv
import json
import re
from hashlib import sha256
from pathlib import Path

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.search.preparing import stored_path
from icl_bench.store.results import CellKey
from icl_bench.tasks import UnavailableError
from tests.simulated.study import PROJECT

PINS = Path(__file__).with_name("shipped.json")
COLUMNS = {
    "summary.csv": "dataset,strategy,metric,k,value,low,high,n",
    "claims.csv": "dataset,strategy,claim,verdict,estimate,low,high,n",
    "decisions.csv": "dataset,strategy,pick,selector,k,verdict,estimate,low,high,n,accuracy,prompt_tokens,calls",
}


def digest(values):
    return sha256(json.dumps(values).encode()).hexdigest()[:16]


def replayed(kind, run, dataset, strategy):
    """The digests of all that one study or search asks, and of what each reply scores."""
    folder = StudyFolder.open(PROJECT)
    spec = folder.spec_of(CellKey(run, dataset, strategy), search=kind == "searches")
    result = folder.search(spec) if spec.entry.search else folder.study(spec).result(spec.arms)
    cell, outcomes = folder.cell(spec), result.outcomes_of(*spec.arms)
    if spec.entry.search:
        stored_path(cell)  # adds a teacher's rows
    return {
        "requests": digest([(*one.trial[:4], cell.request(one.trial).digest()) for one in outcomes]),
        "scores": digest([one.score for one in outcomes]),
    }


def reported(run):
    """The digests of a run's tables, and of the data in each of its figures."""
    folder, pins = PROJECT / "reports" / run, {}
    for name, columns in COLUMNS.items():
        if (folder / name).is_file():  # a run may have only studies, or only searches
            rows = csv.DictReader((folder / name).read_text().splitlines())
            pins[name] = digest([[row[column] for column in columns.split(",")] for row in rows])
    pins |= {path.name: digest(path.read_text("utf-8")) for path in sorted(folder.glob("unseen/*.csv"))}
    figures = sorted(folder.glob("figures/*.svg"))
    return pins | {path.name: re.findall(r"<!-- data (\w+) -->", path.read_text("utf-8"))[0] for path in figures}


def shipped_cells():
    return sorted("/".join(path.with_suffix("").parts[-4:]) for path in PROJECT.glob("reports/*/*/*/*.csv"))


def shipped_runs():
    return sorted(path.parent.name for path in PROJECT.glob("reports/*/recommendation.md"))


def pins_of(name):
    if "/" not in name:
        return reported(name)
    run, kind, dataset, strategy = name.split("/")
    return replayed(kind, run, dataset, strategy)


def test_nothing_that_was_pinned_is_gone():
    assert list(json.loads(PINS.read_text())) == [*shipped_runs(), *shipped_cells()]


@pytest.mark.parametrize("name", [*shipped_runs(), *shipped_cells()])
def test_it_is_as_it_was_pinned(name):
    try:
        assert pins_of(name) == json.loads(PINS.read_text())[name]
    except UnavailableError as error:
        pytest.skip(str(error))


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(pins_of(name))}" for name in (*shipped_runs(), *shipped_cells()))
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
