"""Say whether hubknn wins, ties or loses on the data sets at hand.

The unit here is one split into training and test rows. An interval covers the luck of the split,
but not the luck of which rows or data sets were collected. `comparison` tests across data sets.
"""

import textwrap

import numpy as np
import pandas as pd
from scipy import stats

from hubknn.study.comparison import ALPHA, DECIMALS, per_set

OUTCOMES = ("wins", "ties", "loses")


def gains_by_set(results: pd.DataFrame, rival: str, ours: str = "hubknn") -> pd.DataFrame:
    """Return, for each data set, our accuracy minus the rival's on the same splits.

    The columns are the `mean`, the ends `low` and `high` of its 95% t interval, and the `outcome`,
    which is "ties" if that interval includes zero.
    """
    gains = _paired(results, rival, ours)
    return _judged(gains["mean"], gains["sem"], gains["count"] - 1)


def overall_gain(results: pd.DataFrame, rival: str, ours: str = "hubknn") -> pd.Series:
    """Return the same for the mean over the data sets, with Welch's degrees of freedom."""
    gains = _paired(results, rival, ours)
    variances = (gains["sem"] / len(gains)) ** 2
    total = variances.sum(skipna=False)
    freedom = total**2 / (variances**2 / (gains["count"] - 1)).sum() if total else 1
    return _judged(pd.Series([gains["mean"].mean()]), np.sqrt(total), freedom).iloc[0]


def in_words(name: str, results: pd.DataFrame, test: pd.Series, rival: str = "full") -> str:
    """Describe one suite against a rival. `test` is their row of `comparison.compare`."""
    gains, overall = gains_by_set(results, rival), overall_gain(results, rival)
    wins, ties, losses = (np.sum(gains.outcome == outcome) for outcome in OUTCOMES)
    worst, kept = gains["mean"].idxmin(), per_set(results, "kept")["hubknn"].mean()
    mean, low, high = (f"{100 * overall[column]:+.1f}" for column in ("mean", "low", "high"))
    if test.verdict != "undecided":
        beyond = f"expects it to be {test.verdict} on other data of this kind"
    elif 2.0 ** (1 - len(gains)) >= ALPHA:
        beyond = f"cannot reach a verdict with only {len(gains)} sets"
    else:
        beyond = "cannot tell whether it is better or worse on other data of this kind"
    sentences = (
        f"{name}: selection {overall.outcome}. With {kept:.0%} of the rows, it changes the "
        f"accuracy by {mean} points (95% interval: {low} to {high}). Set by set, it wins on "
        f"{wins}, ties on {ties} and loses on {losses}. Its worst result is "
        f"{100 * gains['mean'][worst]:+.1f} points, on {worst}. The test across sets {beyond} "
        f"(corrected p = {test.p_holm:.2g})."
    )
    return textwrap.fill(sentences, 88)


def _paired(results: pd.DataFrame, rival: str, ours: str) -> pd.DataFrame:
    splits = results.pivot_table("accuracy", ["dataset", "repeat", "fold"], "method", sort=False)
    gains = (splits[ours] - splits[rival]).round(DECIMALS)
    return gains.groupby("dataset", sort=False).agg(["mean", "sem", "count"])


def _judged(mean: pd.Series, error: pd.Series | float, freedom: pd.Series | float) -> pd.DataFrame:
    half = stats.t.isf(ALPHA / 2, freedom) * error
    table = pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half}).round(DECIMALS)
    return table.assign(
        outcome=np.select([table.low > 0, table.high < 0], ["wins", "loses"], "ties")
    )
