"""Pictures of Theorem 1."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hubknn.bound import format_bound
from hubknn.study.figures import COLOURS, GREY, LINES

_ROLES: dict[str, dict[str, Any]] = {
    "reference": {"marker": "o", "color": COLOURS[0]},
    "trial, correct": {"marker": "o", "facecolors": "none", "edgecolors": GREY},
    "trial, error": {"marker": "X", "color": COLOURS[1]},
}


def plot_roles(ax: Axes, rows: pd.DataFrame) -> Axes:
    """Draw a training set as a grid of marks, one for each row's `role`."""
    width = int(np.ceil(2 * np.sqrt(len(rows))))
    for role, style in _ROLES.items():
        down, across = np.divmod(np.flatnonzero(rows["role"] == role), width)
        ax.scatter(
            across, -down, s=9000 / max(len(rows), 100), label=f"{role}: {len(down)}", **style
        )
    ax.margins(0.04, 0.2)
    ax.set_axis_off()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=1)
    return ax


def plot_tail_inversion(
    ax: Axes, tail: pd.DataFrame, crossings: dict[str, tuple[float, float]]
) -> Axes:
    """Draw `log10_tail` against `true_error`, with a labelled line to each point of `crossings`."""
    ax.plot(tail["true_error"], tail["log10_tail"], color="black", label="binomial tail")
    floor = 1.25 * min(-2, *(level for _, level in crossings.values()))
    for index, (label, (bound, level)) in enumerate(crossings.items()):
        corner = [0, bound, bound], [level, level, floor]
        text = f"{label}: {format_bound(bound)}"
        ax.plot(*corner, LINES[index + 1], marker="o", markevery=[1], label=text)
    ax.set(xlim=(0, 1), ylim=(floor, -0.04 * floor), xlabel="supposed true error $p$")
    ax.set_ylabel("chance of so few errors")
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.locator_params(axis="y", integer=True)
    ax.yaxis.set_major_formatter("$10^{{{x:.0f}}}$")
    ax.legend(loc="upper right")
    return ax


def plot_bound_curves(ax: Axes, curves: pd.DataFrame) -> Axes:
    """Draw `bound` against `n_reference` for each `error_rate`, on the axes of Fig. 3."""
    for index, (rate, curve) in enumerate(curves.groupby("error_rate")):
        line = LINES[index % len(LINES)] + ("o" if len(curve) < 30 else "")
        ax.plot(curve["n_reference"], curve["bound"], line, label=f"{rate:g}")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlim=(0, curves["n_reference"].max() + 1), ylim=(0, 1.02))
    ax.set(xlabel="number of references $|R|$", ylabel="bound on the true error")
    ax.grid()
    ax.legend(title="error rate on $T \\setminus R$", loc="lower right")
    return ax
