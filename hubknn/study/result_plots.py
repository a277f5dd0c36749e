"""Pictures of the experiments: methods compared, and certificates against real errors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hubknn.study.comparison import mean_interval
from hubknn.study.figures import COLOURS, GREY, LINES, series_style
from hubknn.study.verdicts import OUTCOMES


def plot_accuracy_against_size(ax: Axes, summary: pd.DataFrame) -> Axes:
    """Mark each row's `accuracy` against its share `kept`.

    Recorded results are hollow, and hubknn with other settings is half filled.
    """
    for index, (name, row) in enumerate(summary.iterrows()):
        fill = "none" if "recorded" in str(name) else "full"
        style = {**series_style(index), "fillstyle": fill, "markersize": 12 if index == 0 else 8}
        if index and str(name).startswith("hubknn"):
            style |= series_style(0) | {"fillstyle": "left", "markersize": 10}
        ax.plot(row["kept"], row["accuracy"], linestyle="none", label=name, **style)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=0.8)
    return _size_axes(ax)


def plot_compression_curve(ax: Axes, curve: pd.DataFrame, levels: pd.Series) -> Axes:
    """Join the rows' `kept` and `accuracy`, named by their index, among other methods' `levels`."""
    ax.plot(curve["kept"], curve["accuracy"], label="hubknn, by compression", **series_style(0))
    for name, row in curve.iterrows():
        place = row["kept"], row["accuracy"]
        tag = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.annotate(str(name), place, (5, -14), textcoords="offset points", bbox=tag)
    for index, (name, level) in enumerate(levels.items(), start=1):
        ax.axhline(level, color=COLOURS[index], linestyle=LINES[index % len(LINES)], label=name)
    ax.margins(0.12)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return _size_axes(ax)


def plot_ranks(ax: Axes, ranks: pd.Series, title: str) -> Axes:
    """Draw mean ranks as bars, the best on top, with hubknn's in colour."""
    ranks = ranks.sort_values(kind="stable")
    colours = [COLOURS[0] if name == "hubknn" else "#BBBBBB" for name in ranks.index]
    ax.bar_label(ax.barh(ranks.index, ranks, color=colours), fmt="%.1f", padding=2)
    ax.invert_yaxis()
    ax.set(title=title, xlabel="mean rank (1 is best)", xlim=(0, len(ranks) + 1.5))
    return ax


def plot_differences(ax: Axes, paired: pd.DataFrame, label: str, gap: str = "") -> Axes:
    """Draw each column's differences and their mean with its interval, or `gap` if it is empty."""
    rows, means = np.arange(paired.shape[1]), mean_interval(paired)
    ax.axvline(0, color="black", linewidth=0.8)
    dots = paired.to_numpy().ravel(), np.tile(rows, len(paired)) + 0.22
    ax.plot(*dots, ".", color=GREY, alpha=0.6, label="one data set")
    errors = means["high"] - means["mean"]
    ax.errorbar(means["mean"], rows, xerr=errors, fmt="o", label="mean, 95% interval")
    for row in rows[means["mean"].isna()]:
        across = ax.get_yaxis_transform()
        ax.text(0.5, row, gap, transform=across, ha="center", color=GREY, backgroundcolor="white")
    ax.set_yticks(rows, paired.columns)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.set(xlabel=label, ylim=(len(rows) - 0.4, -0.5))
    return ax


def plot_race(left: Axes, right: Axes, curves: pd.DataFrame) -> None:
    """Draw the `uniform` and `guided` fitness by step, and their difference with its interval."""
    curves = curves.iloc[1:]  # a logarithmic axis has no step 0
    left.plot(curves["uniform"], "--", color=GREY, label="uniform mutation")
    left.plot(curves["guided"], label="guided mutation", color=COLOURS[0])
    right.axhline(0, color="black", linewidth=0.8)
    right.plot(curves["mean"], label="mean")
    right.fill_between(curves.index, curves["low"], curves["high"], alpha=0.2, label="95% interval")
    for ax, label in ((left, "mean fitness (lower is better)"), (right, "guided minus uniform")):
        ax.set(xscale="log", xlabel="step", ylabel=label)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.legend()


def plot_gains(ax: Axes, gains: pd.DataFrame, title: str) -> Axes:
    """Draw the rows of `verdicts.gains_by_set` in points of accuracy, the best on top."""
    gains = gains.sort_values("mean", ascending=False, kind="stable")
    ax.axvline(0, color="black", linewidth=0.8)
    styles = series_style(0), {"color": GREY, "marker": "s"}, series_style(1) | {"marker": "v"}
    for outcome, style in zip(OUTCOMES, styles, strict=True):
        rows = np.flatnonzero(gains.outcome == outcome)
        low, mean, high = (100 * gains[column].iloc[rows] for column in ("low", "mean", "high"))
        ax.hlines(rows, low, high, color=style["color"])
        ax.plot(mean, rows, linestyle="none", label=f"selection {outcome}", **style)
    ax.set_yticks(range(len(gains)), gains.index)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.set(title=title, ylim=(len(gains) - 0.5, -0.5))
    ax.grid(axis="x")
    return ax


def plot_evidence(ax: Axes, evidence: pd.DataFrame, tolerance: float) -> Axes:
    """Draw a model's `evidence_`, and shade the accuracies that are within the tolerance."""
    full = evidence["full_accuracy"].iloc[0]
    ax.axhline(full, color="black", linewidth=0.8, label="k-NN on all rows")
    ax.axhspan(full - tolerance, full, color=GREY, alpha=0.25, lw=0, label="within the tolerance")
    label = "hubknn, ± the standard error of the difference"
    ax.errorbar("size", "accuracy", "standard_error", data=evidence, label=label, **series_style(0))
    ax.set(xlabel="references", ylabel="cross-validated accuracy")
    ax.legend(loc="lower right")
    return ax


def plot_sweep(ax: Axes, accuracy: pd.DataFrame, label: str) -> Axes:
    """Draw one line of accuracies for each column, against the values in the index."""
    steps = np.arange(len(accuracy))
    for index, (name, line) in enumerate(accuracy.items()):
        ax.plot(steps, line, LINES[index % len(LINES)], label=name, **series_style(index))
    ax.set_xticks(steps, [f"{value:g}" for value in accuracy.index])
    ax.set(xlabel=label, ylabel="mean test accuracy")
    ax.grid(axis="y")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=0.8)
    return ax


def plot_sweep_gains(ax: Axes, tests: pd.DataFrame, label: str) -> Axes:
    """Draw hubknn's gain over each other method, with intervals, in the styles of `plot_sweep`."""
    ax.axhline(0, color="black", linewidth=0.8)
    rivals = tests.groupby("method", sort=False)
    for index, (name, rows) in enumerate(rivals, start=1):
        steps = np.arange(len(rows)) + 0.14 * (index - (len(rivals) + 1) / 2)
        errors = rows["high"] - rows["mean"]
        style = {**series_style(index), "linestyle": "none", "label": f"over {name}"}
        ax.errorbar(steps, rows["mean"], errors, **style)
    values = tests.index.unique(0)
    ax.set_xticks(range(len(values)), [f"{value:g}" for value in values])
    ax.set(xlabel=label, ylabel="hubknn's gain, with 95% interval")
    ax.grid(axis="y")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=0.8)
    return ax


def plot_coverage(ax: Axes, true_error: pd.Series, bound: pd.Series, title: str) -> Axes:
    """Draw each bound against the true error. Those under the diagonal have failed."""
    failed = bound < true_error
    for index, (name, rows) in enumerate({"holds": ~failed, "fails": failed}.items()):
        style = {**series_style(index), "label": f"{name}: {rows.sum()}"}
        ax.scatter(true_error[rows], bound[rows], s=12, alpha=0.7, linewidths=0, **style)
    centre = true_error.mean()
    ax.axline((centre, centre), slope=1, color="black", linewidth=0.8, label="bound = true error")
    ax.set(title=title, xlabel="true error", ylabel="bound")
    ax.legend(markerscale=1.6)
    return ax


def plot_named_points(ax: Axes, x: pd.Series, y: pd.Series) -> Axes:
    """Give each entry of the index a marker of its own, and a legend entry beside the figure."""
    marks = [
        ax.scatter(x[name], y[name], zorder=3, s=55, **series_style(index))
        for index, name in enumerate(x.index)
    ]
    ax.figure.legend(marks, x.index, loc="outside right center")
    return ax


def plot_slack(ax: Axes, table: pd.DataFrame) -> Axes:
    """Draw, for each data set and both kinds of bound, a line from the test error to the bound."""
    rows = np.arange(len(table))
    for index, (prefix, name) in enumerate({"": "Theorem 1", "holdout_": "hold-out"}.items()):
        error, bound = table[f"{prefix}test_error"], table[f"{prefix}bound"]
        height, style = rows + 0.36 * index - 0.18, series_style(index)
        ax.hlines(height, error, bound, color=style["color"], linewidth=1)
        ax.scatter(error, height, facecolor="white", zorder=3, label=f"{name}: test error", **style)
        ax.scatter(bound, height, label=f"{name}: bound", **style)
    ax.set_yticks(rows, table.index)
    ax.set(xlabel="error", xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
    ax.grid(axis="x")
    ax.figure.legend(loc="outside upper center", ncols=2)
    return ax


def plot_claims(ax: Axes, claims: pd.DataFrame, truth: float) -> Axes:
    """Draw each column's claimed bounds as a row of dots, against the true error."""
    for index, (_, values) in enumerate(claims.items()):
        spread = index + np.linspace(-0.25, 0.25, len(values))
        ax.scatter(values, spread, s=18, **series_style(index))
    ax.axvline(truth, color="black", linewidth=0.8, label="true error")
    ax.set_yticks(range(claims.shape[1]), claims.columns)
    ax.set(xlabel="value of error_bound_", xlim=(0, 1), ylim=(claims.shape[1] - 0.5, -0.5))
    ax.legend(loc="lower left")
    return ax


def _size_axes(ax: Axes) -> Axes:
    ax.set(xscale="log", xlabel="share of the training rows kept", ylabel="mean test accuracy")
    limits = ax.get_xlim()
    ax.set_xticks([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1])
    ax.set_xlim(limits)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.minorticks_off()
    ax.grid()
    return ax
