import os
import re
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.api.reports import Reports
from icl_bench.core import Outcome, Reply, Score, Trial
from icl_bench.store.outcomes import Arm, write_rows
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.report.charts import charts_of
from icl_bench.study.result import StudyResult
from tests.simulated.tables import built_in_arms, cell_info

SVG = "{http://www.w3.org/2000/svg}"
FILES = {"accuracy.svg", "positive_counts.svg", "by_count.svg", "curves.svg", "demo_count.svg", "prompt_tokens.svg"}

# Of 4 demos, so 3 queries are hard and 5 easy. Shares, and so the expected values, can be counted by eye.
COUNTS = [0, 0, 1, 2, 2, 3, 3, 4, 4, 4]


def result(counts=COUNTS, demos=4, *, dataset="task", strategy="cot", tokens=True, only=None, all_right=7):
    """A cell whose query q has counts[q] positive demos: its first ones."""
    queries = range(len(counts))
    easy_from, hard_up_to = -(-3 * demos // 4), -(-demos // 8)
    easy, hard = [q for q in queries if counts[q] >= easy_from], [q for q in queries if counts[q] <= hard_up_to]

    def last(number, group, k):
        return [(q, k, place >= len(group) - number) for place, q in enumerate(group)]

    arms = {
        Arm("matrix"): [(q, 1, demo < counts[q]) for q in queries for demo in range(demos)],
        Arm("retest_matrix"): [(q, 1, demo == 0) for q in queries for demo in range(demos)],
        Arm("all_demos"): last(all_right, queries, demos),
        Arm("one_random"): last(5, queries, 1),
    }
    for place, k in enumerate([0, *(2**power for power in range(9) if 2**power < demos), demos]):
        arms[Arm("random_k", k)] = last(4 + place, queries, k)
    for k in range(1, easy_from + 1):
        arms[Arm("add_positive", k)] = last(len(easy) - k + 1, easy, k)
        arms[Arm("retest_add_positive", k)] = last(k, easy, k)
        if k <= demos - hard_up_to:
            arms[Arm("add_negative", k)] = last(k - 1, hard, k)
            arms[Arm("retest_add_negative", k)] = last(1, hard, k)

    def outcome(place, query, k, right):
        reply = Reply("", "stop", 20 + 30 * k, completion_tokens=5) if tokens else Reply("", "stop")
        score = Score(float(right), "1", "right" if right else "wrong")
        return Outcome(Trial(f"q{query}", (place % demos + 1,)), reply, score)

    rows = {
        arm: write_rows(arm, (outcome(place, *trial) for place, trial in enumerate(trials)))
        for arm, trials in arms.items()
        if only is None or arm.experiment in only
    }
    return StudyResult(
        cell_info(len(counts), demos, built_in_arms(BUILT_IN_EXPERIMENTS, demos), dataset, strategy), rows
    )


def figures(*results):
    return charts_of([Summary(one) for one in results])


def texts(node):
    return [text.text for text in node.iter(f"{SVG}text")]


def vertices(path):
    numbers = [float(number) for number in re.findall(r"-?[\d.]+", path.get("d"))]
    return list(zip(numbers[::2], numbers[1::2], strict=True))


class Panel:
    """Reads values off a drawn panel as a person does: by its ticks and their labels."""

    def __init__(self, svg, number=1):
        self.node = ElementTree.fromstring(svg).find(f".//*[@id='panel-{number}']")
        self.texts = texts(self.node)

    def group(self, role):
        return next((node for node in self.node.iter() if node.get("id", "").endswith(f"-{role}")), None)

    def _read(self, axis, pixel):
        ticks = [node for node in self.node.iter() if node.get("id", "").startswith(f"{axis}tick")]
        scale = []
        for tick in (ticks[0], ticks[-1]):
            mark = tick.find(f".//{SVG}use")
            at = (
                float(mark.get(axis)) if mark is not None else vertices(tick.find(f".//{SVG}path"))[0]["xy".index(axis)]
            )
            scale.append((at, float(texts(tick)[0].rstrip("%"))))
        (start, low), (end, high) = scale
        return low + (pixel - start) * (high - low) / (end - start)

    def markers(self, role, axis="y"):
        return [self._read(axis, float(use.get(axis))) for use in self.group(role).iter(f"{SVG}use")]

    def outline(self, role, axis="y"):
        return [self._read(axis, xy["xy".index(axis)]) for xy in vertices(self.group(role).find(f"{SVG}path"))]

    def dots(self, role):
        """The height and the width in pixels of each dot."""
        shapes = [list(zip(*vertices(path), strict=True)) for path in self.group(role).iter(f"{SVG}path")]
        return [(self._read("y", (min(ys) + max(ys)) / 2), max(xs) - min(xs)) for xs, ys in shapes]


def near(*values):
    return pytest.approx(values, abs=0.1)


@pytest.fixture(scope="module")
def drawn():
    return {file: figure.svg() for file, figure in figures(result()).items()}


def test_accuracy_shows_three_shares_with_wilson_intervals(drawn):
    panel = Panel(drawn["accuracy.svg"])
    assert [panel.markers(role, "x")[0] for role in ("all", "random", "positive")] == near(70, 50, 80)
    assert panel.outline("all-interval", "x") == near(39.68, 89.22)


def test_positive_counts_tell_easy_and_hard_apart(drawn):
    panel = Panel(drawn["positive_counts.svg"])
    assert [panel.outline(role)[1::4] for role in ("hard", "between", "easy")] == [near(20, 10), near(20), near(20, 30)]
    # By moments, the beta distribution has a = 23/29 and b = 17/29; these are scipy.stats.betabinom's shares.
    assert panel.markers("luck") == near(17.76, 15.71, 16.34, 19.18, 31.02)


def test_dots_show_accuracy_by_count_and_grow_with_their_share(drawn):
    panel = Panel(drawn["by_count.svg"])
    heights, widths = zip(*panel.dots("all"), strict=True)
    assert heights == near(0, 0, 100, 100, 100)
    assert widths[1] < widths[0] < widths[4]
    assert [height for height, _ in panel.dots("random")] == near(0, 0, 0, 100, 100)


def test_curves_show_luck_the_retest_and_its_baseline(drawn):
    easy = Panel(drawn["curves.svg"])
    assert "cot, 5 easy queries" in easy.texts
    assert easy.markers("curve") == near(100, 80, 60)
    assert easy.markers("retest") == near(20, 40, 60)
    assert easy.outline("baseline") == near(28.33, 28.33)  # one right of 3, 3, 4, 4 and 4 positive demos
    # (k + a) / (4 + a + b) at k = 3 and 4, weighted by the shares above
    assert easy.markers("luck") == near(100, 82.0, 82.0)
    assert "cot, 3 hard queries" in Panel(drawn["curves.svg"], 2).texts


def test_accuracy_is_set_against_demos_and_tokens(drawn):
    by_demos, by_tokens = Panel(drawn["demo_count.svg"]), Panel(drawn["prompt_tokens.svg"])
    assert [by_demos.markers("curve"), by_tokens.markers("curve")] == [near(40, 50, 60, 70)] * 2
    assert by_tokens.markers("curve", "x") == near(20, 50, 80, 140)
    assert {"0", "1", "2", "4"} <= set(by_demos.texts) & set(by_tokens.texts)


def test_an_empty_group_is_said_and_never_drawn_as_zero():
    some = figures(result([4, 4, 3, 2]))
    svg = some["curves.svg"].svg()
    assert "no such queries" not in Panel(svg, 1).texts
    assert "no such queries" in Panel(svg, 2).texts
    assert Panel(svg, 2).group("curve") is None
    by_count = Panel(some["by_count.svg"].svg())
    assert (len(by_count.dots("all")), by_count.texts.count("no queries")) == (3, 2)


def test_a_cell_with_neither_easy_nor_hard_queries_says_so_twice():
    assert figures(result([2, 2]))["curves.svg"].svg().count("no such queries") == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, FILES),
        ({"tokens": False}, FILES - {"prompt_tokens.svg"}),
        ({"only": ["all_demos"]}, {"accuracy.svg"}),
        ({"only": ["matrix"]}, {"accuracy.svg", "positive_counts.svg"}),
        ({"only": ["random_k"]}, {"demo_count.svg", "prompt_tokens.svg"}),
        ({"only": ["add_negative"]}, {"curves.svg"}),
        ({"only": []}, set()),
    ],
)
def test_there_is_no_figure_without_data(options, expected):
    assert set(figures(result(**options))) == expected


def test_what_was_not_run_is_left_out():
    some = figures(result(only=["all_demos"]), result(dataset="other", strategy="standard", only=["add_negative"]))
    assert Panel(some["accuracy.svg"].svg()).group("random") is None
    curve = Panel(some["curves.svg"].svg())
    assert curve.markers("curve") == near(0, 33.33, 66.67)
    assert curve.group("luck") is curve.group("retest") is None


def test_a_dataset_that_lacks_a_strategy_is_marked():
    svg = figures(result(), result(strategy="standard"), result(dataset="other"))["accuracy.svg"].svg()
    assert ["not run" in Panel(svg, number).texts for number in (1, 2)] == [False, True]


def test_two_demos_leave_no_middle_group():
    some = figures(result([0, 1, 2, 2], 2))
    panel = Panel(some["positive_counts.svg"].svg())
    assert (panel.outline("hard")[1::4], panel.outline("easy")[1::4]) == (near(25, 25), near(50))
    assert panel.group("between") is None
    assert "cot, 2 hard queries" in some["curves.svg"].svg()


def test_many_demos_are_pooled_within_easy_and_hard():
    panel = Panel(figures(result([0, 32, 33, 191, 192, 255, 256, 256], 256))["positive_counts.svg"].svg())
    heights = [panel.outline(role)[1::4] for role in ("hard", "between", "easy")]
    assert [sum(group) for group in heights] == near(25, 25, 50)
    assert sum(map(len, heights)) <= 20


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (r"$\frac{1$ 0.12345", r"$\frac{1$ 0.12345"),
        ("<b>&amp;--></svg>", "<b>&amp;--></svg>"),
        ("数据 हिन्दी عربي 🙂", "数据 हिन्दी عربي 🙂"),
        ("bell\x07line\nend", "bell line end"),
        ("a" * 100 + "z" * 100, "a" * 14 + "…" + "z" * 15),
    ],
)
def test_names_stay_text(name, shown, caplog):
    with warnings.catch_warnings(action="error"):
        svg = figures(result(dataset=name))["accuracy.svg"].svg()
    assert shown in Panel(svg).texts
    assert not caplog.records


def test_files_are_small_opaque_and_name_no_date_or_software(drawn):
    for svg in drawn.values():
        root = ElementTree.fromstring(svg)
        assert root.get("width") == "850"
        assert root.find(f".//{SVG}path").get("style") == "fill: #ffffff"
        assert len(svg) < 30_000
        assert set(re.findall(r"https?://([^/]+)", svg)) == {"www.w3.org"}
        assert "date" not in svg


def test_the_users_matplotlib_settings_change_nothing_and_are_kept(drawn):
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True, "savefig.transparent": True}):
        assert figures(result())["positive_counts.svg"].svg() == drawn["positive_counts.svg"]
        assert matplotlib.rcParams["lines.linewidth"] == 9


def test_only_figures_whose_data_changed_are_redrawn(tmp_path):
    def redrawn_by(cell):
        Reports.write(StudyFolder.open(tmp_path), [cell])
        fresh = [path for path in tmp_path.glob("reports/simulated/figures/*") if path.stat().st_mtime]
        for path in fresh:
            os.utime(path, (0, 0))
        return {path.name for path in fresh}

    arms = ["matrix", "all_demos", "one_random"]
    assert redrawn_by(result(only=arms)) == {"accuracy.svg", "positive_counts.svg", "by_count.svg"}
    assert redrawn_by(result(only=arms)) == set()
    assert redrawn_by(result(only=arms, all_right=6)) == {"accuracy.svg", "by_count.svg"}


def test_unchanged_figures_never_load_matplotlib(tmp_path):
    Reports.write(StudyFolder.open(tmp_path), [result(only=["matrix"])])
    program = (
        "import sys; from icl_bench.cli import main; "
        "assert not main(['report']); assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
