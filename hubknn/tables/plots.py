"""The figures of a user's table, in which the user's words are only ever text."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, NullFormatter
from sklearn.decomposition import PCA

from hubknn.study.figures import COLOURS, GREY, series_style
from hubknn.tables.analysis import Analysis
from hubknn.tables.table import Table
from hubknn.tables.writing import defuse

MOST_REFERENCES = 300  # more would hide the other rows
NUMBERED = 5


def plot_size_curve(ax: Axes, curve: pd.DataFrame, score: str) -> Axes:
    """Draw a score and its standard error against the share kept, from `Analysis.size_curve`."""
    ours, chosen, full = (curve[curve["method"] == m] for m in ("curve", "hubknn", "full k-NN"))
    ax.plot(ours["kept"], ours[score], color=COLOURS[0], linewidth=1)
    ax.axhline(full[score].item(), color=COLOURS[1], linestyle=":", linewidth=1)
    marks: list[tuple[str, pd.DataFrame, dict[str, Any]]] = [
        (f"compression {value}", rows, series_style(i) | {"color": COLOURS[0], "ms": 6})
        for i, (value, rows) in enumerate(ours.groupby("compression", sort=False))
    ]
    marks.append(("this run", chosen, {"color": "black", "marker": "o", "mfc": "none", "ms": 11}))
    marks.append(("full k-NN", full, {"color": COLOURS[1], "marker": "X", "ms": 8}))
    for name, rows, style in marks:
        x, y, spread = rows["kept"], rows[score], rows[f"{score}_se"]
        ax.vlines(x, y - spread, y + spread, color=style["color"], alpha=0.3)
        ax.plot(x, y, linestyle="none", label=name, **style)
    ax.set(xscale="log", xlabel="share of rows kept", ylabel=score.replace("_", " "))
    ax.margins(x=0.08)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_minor_formatter(NullFormatter())
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return ax


def view(analysis: Analysis) -> pd.DataFrame:
    """Return the cross-validated rows and the most influential references, placed in the plane."""
    table = analysis.table
    ranked = analysis.references[np.argsort(-analysis.influence, kind="stable")][:MOST_REFERENCES]
    shown = np.union1d(analysis.sample, ranked)
    if _is_flat(table):
        plane = np.column_stack([table.X.iloc[shown], table.y[shown] + 1])
    else:
        encoded = analysis.model.saved_.encode(table.X.iloc[shown])
        padded = np.pad(encoded, [(0, 0), (0, 1)])  # in case one feature was selected
        plane = PCA(2, svd_solver="full").fit_transform(padded)
        plane = (plane / (np.abs(plane).max() or 1)).round(4) + 0.0  # hides the CPU's last bits
    return pd.DataFrame(
        {
            "row": table.rows[shown],
            "name": [defuse(str(name)) for name in table.row_names[shown]],
            "class": table.y[shown] + 1,
            "label": [defuse(label) for label in table.classes[table.y[shown]]],
            "x": plane[:, 0],
            "y": plane[:, 1],
            "influence_rank": pd.Index(ranked).get_indexer(shown) + 1,  # 0: not a shown reference
        }
    )


def plot_view(ax: Axes, points: pd.DataFrame, table: Table) -> Axes:
    """Draw the points of `view`. With many classes, the smaller ones share a grey dot."""
    sizes = table.class_sizes()["rows"].sort_values(ascending=False, kind="stable")
    own = sorted(sizes.index[: len(COLOURS)])
    groups = [
        (_legible(table.classes[c - 1], f"class {c}"), [c], series_style(i))
        for i, c in enumerate(own)
    ]
    if rest := sizes.index.difference(own).tolist():
        groups.insert(0, (f"{len(rest)} more classes", rest, {"color": GREY, "marker": "."}))
    for _, classes, style in groups:
        rows = points[points["class"].isin(classes)]
        kept = rows[rows["influence_rank"] > 0]
        ax.scatter(rows["x"], rows["y"], s=16, alpha=0.5, linewidths=0, **style)
        ax.scatter(kept["x"], kept["y"], s=55, edgecolors="black", zorder=3, **style)
    for point in points[points["influence_rank"].between(1, NUMBERED)].itertuples():
        name = _legible(point.name, f"row {point.row}")
        rise = 5 if point.influence_rank % 2 else -11  # so that two neighbours can both be read
        note = ax.annotate(name, (point.x, point.y), (7, rise), textcoords="offset points")
        note.set_parse_math(False)
        note.set(
            fontsize="small", zorder=4, path_effects=[withStroke(linewidth=2, foreground="white")]
        )

    groups.append(("reference", [], {"marker": "o", "mfc": "white", "mec": "black", "ms": 7.5}))
    handles = [Line2D([], [], linestyle="none", **style) for _, _, style in groups]
    words = [name for name, _, _ in groups]
    legend = ax.legend(handles, words, loc="center left", bbox_to_anchor=(1, 0.5))
    for text in legend.get_texts():
        text.set_parse_math(False)
    names = [_legible(name, f"feature {i}") for i, name in enumerate(table.feature_names[:2], 1)]
    if not _is_flat(table):
        names = ["first principal component", "second principal component"]
    elif len(names) == 1:
        names.append("class number")
        ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return ax


def _is_flat(table: Table) -> bool:
    """Tell whether the table's own numbers can be the axes."""
    return table.X.shape[1] == len(table.features.units) <= 2


def _legible(text: str, substitute: str) -> str:
    """Shorten a user's words, or substitute for them if the font would draw empty boxes."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if not all(font.get_char_index(ord(character)) for character in text):
        return substitute
    return text if len(text) <= 30 else f"{text[:16]}…{text[-13:]}"
