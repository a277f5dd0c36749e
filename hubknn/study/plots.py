"""Pictures of 2-D problems, and of what the search keeps.

They draw tables of rows, with the columns `x1`, `x2` and `label` (a class number), so that the
table saved beside a figure is the one that was drawn.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike, NDArray

from hubknn.neighbours import nearest, vote
from hubknn.study.figures import COLOURS, GREY, series_style

GRID = 280  # decision regions are drawn from GRID × GRID predictions


def as_table(X: NDArray[Any], y: ArrayLike, references: Any = (), **columns: Any) -> pd.DataFrame:
    """Return the table of rows, with `reference` true at the given positions."""
    reference = np.isin(np.arange(len(X)), references)
    return pd.DataFrame(
        {"x1": X[:, 0], "x2": X[:, 1], "label": y, "reference": reference, **columns}
    )


def plot_selection(ax: Axes, rows: pd.DataFrame, k: int = 1, size: Any = 45) -> Axes:
    """Draw the references, with areas `size`, over the other rows and the regions of their k-NN."""
    left, right, bottom, top = _frame(ax, rows)
    references = rows[rows["reference"]]
    points, labels = references[["x1", "x2"]].to_numpy(float), references["label"].to_numpy()
    grid = np.meshgrid(np.linspace(left, right, GRID), np.linspace(bottom, top, GRID))
    _, voters = nearest(np.dstack(grid).reshape(-1, 2), points, min(k, len(points)))
    regions = vote(labels[voters]).reshape(GRID, GRID)
    tints = 1 - 0.17 * (1 - to_rgba_array(COLOURS)[:, :3])
    ax.imshow(tints[regions], extent=(left, right, bottom, top), origin="lower")
    _scatter(ax, rows[~rows["reference"]], 9, alpha=0.55, linewidths=0)
    _scatter(ax, references, size, edgecolors="black", linewidths=0.9 if np.max(size) > 20 else 0.3)
    return ax


def plot_step(ax: Axes, rows: pd.DataFrame) -> Axes:
    """Draw a selection, and mark the rows that are `wrong`, just `added` and just `dropped`."""
    plot_selection(ax, rows, size=60)
    hollow = {"marker": "o", "facecolors": "none", "edgecolors": "black", "s": 260}
    marks: dict[str, dict[str, Any]] = {
        "added": {**hollow, "linewidths": 1.8},
        "dropped": {**hollow, "marker": "s", "s": 130, "linewidths": 1.2, "linestyles": ":"},
        "wrong": {"marker": "x", "color": "black", "s": 16, "linewidths": 0.7, "zorder": 0.5},
    }
    for column, style in marks.items():
        ax.scatter("x1", "x2", data=rows[rows[column]], label=column, **style)
    ax.scatter([], [], 60, "white", edgecolors="black", linewidths=0.9, label="reference")
    return ax


def plot_progress(ax: Axes, fitness: ArrayLike, step: int) -> Axes:
    """Draw the fitness after each step up to `step`, on axes that have room for all steps."""
    fitness = np.asarray(fitness)
    ax.plot(fitness[: step + 1], "o-", drawstyle="steps-post", markevery=[step], clip_on=False)
    ax.set_xscale("symlog", linthresh=10)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlim=(0, len(fitness)), ylim=(0, 1.05 * fitness.max()))
    ax.set(xlabel="step", ylabel="fitness (lower is better)")
    return ax


def plot_scores(ax: Axes, rows: pd.DataFrame, column: str, **colouring: Any) -> Axes:
    """Colour the rows by `column`, with a colour bar; the marker gives the class."""
    _frame(ax, rows)
    for index, (_, members) in enumerate(rows.groupby("label")):
        style: dict[str, Any] = {"marker": series_style(index)["marker"], "s": 28, **colouring}
        marks = ax.scatter("x1", "x2", c=column, data=members, edgecolors=GREY, lw=0.4, **style)
    ax.figure.colorbar(marks, ax=ax, label=column, shrink=0.8)
    return ax


def plot_neighbour_arrows(ax: Axes, rows: pd.DataFrame, neighbours: NDArray[Any]) -> Axes:
    """Draw named rows, with an arrow from each to its neighbours: dashed to another class."""
    _frame(ax, rows, margin=0.1)
    _scatter(ax, rows, 560, zorder=3)
    points, labels = rows[["x1", "x2"]].to_numpy(), rows["label"].to_numpy()
    arrow = {"arrowstyle": "-|>", "shrinkA": 14, "shrinkB": 14, "connectionstyle": "arc3,rad=0.12"}
    for row, name in enumerate(rows["name"]):
        ax.annotate(name, points[row], (0, -6), textcoords="offset points", color="w", ha="center")
        for other in neighbours[row]:
            line = {"color": GREY} if labels[other] == labels[row] else {"color": "k", "ls": "--"}
            ax.annotate("", points[other], points[row], arrowprops=arrow | line)
    return ax


def plot_history(ax: Axes, history: pd.DataFrame, column: str) -> Axes:
    """Draw `column` against `generation`, one line for each `problem`."""
    for index, (problem, run) in enumerate(history.groupby("problem", sort=False)):
        style = {**series_style(index), "markevery": max(1, len(run) // 10)}
        ax.plot(run["generation"], run[column], drawstyle="steps-post", label=problem, **style)
    ax.set_xlabel("generation")
    ax.locator_params(integer=True, nbins=6)
    return ax


def plot_images(ax: Axes, images: NDArray[Any], places: pd.DataFrame) -> Axes:
    """Draw each image in the row of its `label` and the column of its `rank`, counted from 1."""
    _, height, width = images.shape
    sheet = np.zeros((places["label"].max() + 1, height + 2, places["rank"].max(), width + 2))
    sheet[places["label"], 1:-1, places["rank"] - 1, 1:-1] = images
    n_rows, _, n_columns, _ = sheet.shape
    extent = (0.5, n_columns + 0.5, n_rows - 0.5, -0.5)
    flat = sheet.reshape(n_rows * (height + 2), -1)
    ax.imshow(flat, cmap="gray_r", extent=extent, interpolation="nearest")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="rank by influence within the class", ylabel="class", yticks=range(n_rows))
    return ax


def _frame(ax: Axes, rows: pd.DataFrame, margin: float = 0.05) -> tuple[float, float, float, float]:
    points = rows[["x1", "x2"]].to_numpy()
    space = margin * np.ptp(points, axis=0).max()
    (left, bottom), (right, top) = points.min(axis=0) - space, points.max(axis=0) + space
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[])
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
    ax.spines[:].set(visible=True, color=GREY)
    return left, right, bottom, top


def _scatter(ax: Axes, rows: pd.DataFrame, size: Any, **style: Any) -> None:
    for label, members in rows.assign(size=size).groupby("label"):
        ax.scatter("x1", "x2", s="size", data=members, label="", **series_style(label), **style)
