"""Compare methods across data sets. Folds share rows, so the unit of evidence is the data set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

MEASURES = ("accuracy", "balanced_accuracy", "kept")
LOWER_IS_BETTER = ("kept", "n_reference", "bound_score", "fitness")
ALPHA = 0.05
# Means that are equal but for the order of their sums must count as ties.
DECIMALS = 10


def per_set(results: pd.DataFrame, measure: str = "accuracy") -> pd.DataFrame:
    """Average a measure over folds and repeats: one row per data set, one column per method."""
    table = results.pivot_table(measure, "dataset", "method", sort=False)
    if table.isna().any(axis=None):
        raise ValueError(f"Every method needs a value of {measure} on every data set.")
    return table


def summary(results: pd.DataFrame, measures: Sequence[str] = MEASURES) -> pd.DataFrame:
    """Average over folds and then over data sets: one row per method, one column per measure."""
    table = pd.DataFrame({measure: per_set(results, measure).mean() for measure in measures})
    return table.reindex(pd.Index(results["method"].unique(), name="method")).round(DECIMALS)


def mean_ranks(results: pd.DataFrame, measure: str = "accuracy") -> pd.Series:
    """Rank the methods on each data set, 1 for the best and ties shared, and average the ranks."""
    table = per_set(results, measure).round(DECIMALS)
    return table.rank(axis=1, ascending=measure in LOWER_IS_BETTER).mean()


def mean_interval(table: pd.DataFrame) -> pd.DataFrame:
    """Return each column's `mean` and the ends, `low` and `high`, of its 95% t interval."""
    mean, half = table.mean(), stats.t.isf(ALPHA / 2, table.count() - 1) * table.sem()
    return pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half}).round(DECIMALS)


def differences(
    results: pd.DataFrame, measure: str = "accuracy", ours: str = "hubknn", by: str | None = None
) -> pd.DataFrame:
    """Return ours minus theirs: one row per data set, one column per other method.

    With `by`, the name of a column such as the noise level, there is one for each of its values.
    """
    if by is not None:
        groups = results.groupby(by, sort=False)
        parts = {value: differences(group, measure, ours) for value, group in groups}
        return pd.concat(parts, axis=1, names=[by])
    table = per_set(results, measure)
    if ours not in table or table.shape[1] < 2:
        raise ValueError(f"A comparison needs the {measure} of {ours!r} and of another method.")
    return table.drop(columns=ours).rsub(table[ours], axis=0).round(DECIMALS)


def compare(
    results: pd.DataFrame, measure: str = "accuracy", ours: str = "hubknn", by: str | None = None
) -> pd.DataFrame:
    """Test each column of `differences` against zero.

    Returns
    -------
    DataFrame
        One row per other method. `mean`, `low` and `high` give ours minus theirs, with an
        uncorrected interval; `wins`, `ties` and `losses` count data sets; `p_holm` is the two-sided
        p-value of Wilcoxon's signed-rank test, with Holm's correction for the number of rows; and
        `verdict` says whether ours is "better" or "worse" at the 5% level, or it is "undecided".
    """
    paired = differences(results, measure, ours, by)
    gains = -paired if measure in LOWER_IS_BETTER else paired
    signed_ranks = gains[gains != 0].abs().rank() * np.sign(gains)
    p = holm(np.array([_signed_rank_p(ranks.dropna()) for _, ranks in signed_ranks.items()]))
    direction = np.where(signed_ranks.sum() > 0, "better", "worse")
    return mean_interval(paired).assign(
        wins=(gains > 0).sum(),
        ties=(gains == 0).sum(),
        losses=(gains < 0).sum(),
        p_holm=p,
        verdict=np.where(p < ALPHA, direction, "undecided"),
    )


def rivals_ahead(results: pd.DataFrame, ours: str = "hubknn") -> pd.DataFrame:
    """List the data sets on which another method is more accurate, the widest gap first."""
    accuracy, kept = (per_set(results, m).round(DECIMALS) for m in ("accuracy", "kept"))
    table = pd.DataFrame(
        {
            "most accurate": (best := accuracy.idxmax(axis=1)),
            "its lead": (accuracy.max(axis=1) - accuracy[ours]).round(DECIMALS),
            "it keeps": [kept.loc[dataset, method] for dataset, method in best.items()],
            f"{ours} keeps": kept[ours],
        }
    )
    ahead = accuracy.gt(accuracy[ours], axis=0) & kept.le(kept[ours], axis=0)
    table["ahead and no larger"] = [", ".join(ahead.columns[row]) or "none" for row in ahead.values]
    return table[table["its lead"] > 0].sort_values("its lead", ascending=False, kind="stable")


def holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false finding among them stays at the level."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _signed_rank_p(signed_ranks: pd.Series) -> float:
    """Count the choices of signs with a rank sum as extreme: exact even when ranks are tied."""
    doubled = (2 * signed_ranks.to_numpy()).astype(int)
    chance = np.ones(1)
    for rank in np.abs(doubled):
        chance = (np.pad(chance, (0, rank)) + np.pad(chance, (rank, 0))) / 2
    smaller = min(doubled[doubled > 0].sum(), -doubled[doubled < 0].sum())
    return min(1.0, 2 * chance[: smaller + 1].sum())
