"""The wheel holds all that a study folder needs."""

import subprocess
import sys
import zipfile

from tests.simulated.models import following, mixed, write_planted_task
from tests.simulated.study import PROJECT


def test_a_study_runs_from_the_wheel_alone(study, serve, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path / "dist"]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    site = tmp_path / "site"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--target",
        site,
        wheel,
    ]
    subprocess.run(install, check=True, capture_output=True)
    study.env["PYTHONPATH"] = str(site)  # ahead of the checkout
    study.finish(study.start(site / "bin/icl-bench", "init", "new"), ok=True)
    study.folder /= "new"
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write(f"import icl_bench\nassert icl_bench.__file__.startswith({str(site)!r})\n")

    command = study.record_command(serve(following(mixed)), *write_planted_task(study.folder, 4, 2))
    study.finish(study.start(*command), ok=True)

    assert {"all_demos", "one_expected", "random_k"} <= {row["metric"] for row in study.rows("summary.csv")}
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if not name.startswith("icl_bench")]
