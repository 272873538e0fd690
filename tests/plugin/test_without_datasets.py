"""The first command in a fresh checkout: a replay of the shipped recordings, before any dataset is fetched."""

import re
import shutil
from pathlib import Path

import pytest

from tests.simulated.snapshots import assert_is_snapshot
from tests.simulated.study import PROJECT


@pytest.fixture
def study(study, tmp_path):
    for folder in ("cassettes", "reports"):
        shutil.copytree(PROJECT / folder, study.folder / folder, dirs_exist_ok=True)
    (tmp_path / "mirror").mkdir()
    study.env["ICL_BENCH_MIRROR"] = str(tmp_path / "mirror")
    return study


def test_a_plain_replay_skips_nothing_and_ends_in_a_few_lines(study):
    before = study.files()

    output = study.pytest()

    *closing, counts = re.split(r"=+ icl-bench =+\n", output)[1].splitlines()
    assert re.fullmatch(r"\d+ passed(, \d+ warnings?)? in .*", counts)
    assert study.files() == before
    said = "\n".join(closing).replace(str(study.folder / "reports" / "README.md"), "reports/README.md")
    assert_is_snapshot({"terminal": said}, Path(__file__).with_name("without_datasets.txt"))


@pytest.mark.parametrize("flags", [["--icl-dataset", "gsm8k"], ["--icl-check", "-k", "gsm8k"]], ids=["named", "check"])
def test_a_dataset_that_must_run_still_fails(study, flags):
    before = study.files()

    assert "gsm8k is not in the mirror" in study.pytest(*flags, ok=False)
    assert study.files() == before
