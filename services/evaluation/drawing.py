"""How the report's plots look, and how they become part of a page."""

import io
import warnings
from html import escape
from typing import Any

from matplotlib.figure import Figure

ACCENT, MUTED, _INK = "#2457d6", "#bcc4d0", "#2b3340"
COLOURS = (
    *(ACCENT, "#e8890c", "#12a077", "#c9479a", "#4fb3e0", "#566070"),
    *("#b79b00", "#d1402f", "#7a55c7", "#7fb53a", "#8c5a3c", "#f2a0b5"),
)
STYLE: Any = {
    # Words stay text, so the browser's fonts draw any script, and a dollar sign begins no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "nextreel",
    "font.size": 9,
    "text.color": _INK,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.labelcolor": _INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff4",
    "xtick.color": _INK,
    "ytick.color": _INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
}


def label_text(text: str, longest: int) -> str:
    """Users' text, fit for a plot."""
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def svg(figure: Figure, label: str) -> str:
    """Draw the figure and call this within `rc_context(STYLE)`."""
    drawing = io.StringIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of glyphs only the browser has
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    rest = drawing.getvalue().partition("<svg")[2]
    return f'<figure><svg role="img" aria-label="{escape(label)}"{rest}</figure>'
