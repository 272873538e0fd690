"""Chart -> a small SVG file that is the same on every run."""

import re
import warnings
from io import StringIO
from typing import Any

import matplotlib

from icl_bench.reporting.figures import DIGEST_MARK, Chart
from icl_bench.reporting.figures.drawing import draw
from icl_bench.reporting.figures.marks import FAINT_INK, INK

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#8c959f",
    "axes.labelsize": 11,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 12,
    "axes.titleweight": "bold",
    "axes.xmargin": 0.07,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 12,
    "grid.color": "#dde1e6",
    "legend.borderpad": 0,
    "legend.frameon": False,
    "lines.markersize": 5.5,
    "lines.solid_capstyle": "butt",
    "svg.fonttype": "none",
    "svg.hashsalt": "icl-bench",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": FAINT_INK,
    "xtick.labelsize": 11,
    "ytick.color": FAINT_INK,
    "ytick.labelsize": 11,
    "ytick.left": False,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def svg_of(chart: Chart, *, narrow: bool = False) -> str:
    with matplotlib.rc_context(), warnings.catch_warnings(), StringIO() as file:
        # The reader's browser finds the fonts, so a glyph that matplotlib lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        draw(chart, narrow=narrow).savefig(file, format="svg", metadata=_NO_METADATA)
        svg = file.getvalue()
    opening, rest = svg[svg.index("<svg") :].split(">", 1)
    opening = opening.replace('pt"', '"')  # drawn at one point to the pixel
    return f"{opening}>\n{DIGEST_MARK}{chart.digest()} -->{_compact(rest)}"


def _compact(svg: str) -> str:
    """Without line breaks and needless decimals. Only tags change, so names stay as they are."""

    def shorten(tag: re.Match[str]) -> str:
        return re.sub(r"(?<=\.\d\d)\d+", "", " ".join(tag[0].split()))

    return re.sub(r"<[^>]*>", shorten, re.sub(r"\n *<", "<", svg))
