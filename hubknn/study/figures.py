"""The one figure style, and saving a figure together with the numbers it shows."""

import base64
import html
import os
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from hubknn.study.output import SLIDES_VARIABLE, made_by, output_dir

# Okabe and Ito's colour-blind-safe palette, with a wine and an indigo from Paul Tol's.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#000000", "#882255", "#999933", "#332288"),
)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*", "<", ">")
LINES = ("-", "--", "-.", ":")
GREY = "#767676"

SCREEN_DPI = 100
FILE_DPI = 150

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": plt.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.dpi": SCREEN_DPI,
    "figure.figsize": (6.0, 3.8),
    "font.size": 10,
    "grid.color": "#E6E6E6",
    "axes.axisbelow": True,
    "image.cmap": "cividis",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "hubknn",
}
SLIDES_STYLE: dict[Any, Any] = {"font.size": 14, "legend.fontsize": 12, "lines.linewidth": 2.4}


def series_style(index: int) -> dict[str, Any]:
    """Return the colour and marker of the class or method numbered `index`."""
    laps, position = divmod(index, len(COLOURS))
    return {"color": COLOURS[position], "marker": MARKERS[(position + laps) % len(MARKERS)]}


class Figures:
    """The figures of one notebook. Creating it switches matplotlib to the project's style.

    With `slides=True`, or under `hubknn run --slides`, the type is larger and each figure is
    also written as SVG.
    """

    def __init__(self, notebook: str, *, slides: bool = False) -> None:
        self.notebook = notebook
        self.slides = slides or os.environ.get(SLIDES_VARIABLE) == "1"
        plt.style.use(["default", STYLE, SLIDES_STYLE if self.slides else {}])

    def save(self, figure: Figure, name: str, data: pd.DataFrame, *, alt: str = "") -> None:
        """Write `name` as PNG, PDF and a CSV of `data` without its index, and show the figure.

        `alt` describes the picture to a reader who cannot see it. The same figure always gives
        the same bytes. The pictures name the notebook and the CSV in their metadata.
        """
        png = self._write(figure, name, data)
        shown = {"image/png": _encoded(png), "text/plain": f"<Figure {name}>"}
        options = {"width": round(figure.get_figwidth() * SCREEN_DPI), "alt": alt}
        display(shown, metadata={"image/png": options}, raw=True)

    def save_animation(
        self,
        frames: Iterable[Figure],
        name: str,
        data: pd.DataFrame,
        *,
        alt: str = "",
        seconds: float = 0.7,
    ) -> None:
        """Write and show `name` as a GIF, and write its last frame and `data` as `save` does.

        The frames must be equally large. Each is shown for `seconds`, and the last for longer.
        """
        pictures = []
        for figure in frames:
            figure.savefig(png := BytesIO(), format="png", dpi=SCREEN_DPI)
            plt.close(figure)
            pictures.append(Image.open(png).convert("RGB"))
        gif = self._write(figure, name, data).with_suffix(".gif")
        durations = [1000 * seconds] * (len(pictures) - 1) + [4000 * seconds]
        options: dict[str, Any] = {"duration": durations, "loop": 0, "comment": self._origin(name)}
        pictures[0].save(gif, save_all=True, append_images=pictures[1:], **options)
        # Unlike a GIF output, an <img> is shown by every viewer of notebooks.
        tag = f'<img alt="{html.escape(alt)}" src="data:image/gif;base64,{_encoded(gif)}">'
        display({"text/html": tag, "text/plain": f"<Figure {name}>"}, raw=True)

    def _write(self, figure: Figure, name: str, data: pd.DataFrame) -> Path:
        stem, origin = output_dir() / name, self._origin(name)
        data.to_csv(f"{stem}.csv", index=False, float_format="%.10g", lineterminator="\n")
        metadata = {
            "png": {"Source": origin, "Software": None},
            "pdf": {"Subject": origin, "Creator": None, "Producer": None, "CreationDate": None},
        }
        if self.slides:
            _break_long_labels(figure)
            metadata["svg"] = {"Source": origin, "Creator": None, "Date": None}
        for kind, fields in metadata.items():
            figure.savefig(f"{stem}.{kind}", dpi=FILE_DPI, metadata=fields)
            figure.set_layout_engine("none")  # the other formats keep the layout of the first
        plt.close(figure)
        return Path(f"{stem}.png")

    def _origin(self, name: str) -> str:
        return f"{made_by(self.notebook)}; data in {name}.csv"


def _break_long_labels(figure: Figure) -> None:
    """Put a label or title on two lines if larger type has made it longer than its axes."""
    figure.draw_without_rendering()
    for ax in figure.axes:
        for label, side in ((ax.title, 0), (ax.xaxis.label, 0), (ax.yaxis.label, 1)):
            text = label.get_text()
            if "\n" in text or label.get_window_extent().size[side] <= ax.bbox.size[side]:
                continue
            gaps = [i for i, c in enumerate(text) if c == " " and text.count("$", 0, i) % 2 == 0]
            if gaps:  # those outside formulas
                gap = min(gaps, key=lambda i: abs(2 * i - len(text)))
                label.set_text(f"{text[:gap]}\n{text[gap + 1 :]}")


def _encoded(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()
