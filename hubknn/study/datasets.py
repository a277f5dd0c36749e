"""The data of an experiment, and the sets that ship with the package (see ``data/README.md``)."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import _safe_indexing

from hubknn.shipped import DATA

#: The sets of fewer than 2,500 rows, from the smallest up.
SMALL_SUITE = (
    "golub", "iris", "wine", "sonar", "glass", "haberman", "ecoli",
    "ionosphere", "wdbc", "vehicle", "yeast", "digits", "segment",
)  # fmt: skip
MEDIUM_SUITE = ("spambase", "satimage", "letter")
#: Microarray studies of 31 to 217 samples each, named after their first authors.
GENE_SUITE = (
    "alon", "borovecki", "chowdary", "christensen", "gordon", "gravier", "khan", "nakayama",
    "pomeroy", "shipp", "singh", "sorlie", "su", "subramanian", "west",
)  # fmt: skip

Split = tuple[np.ndarray, np.ndarray]  # the positions of the training rows and of the test rows


class Dataset(NamedTuple):
    """Rows and labels, with the way in which an experiment prepares and splits them."""

    name: str
    X: Any
    y: np.ndarray
    #: A transformer that is fitted on each training part, or None to leave the features alone.
    preprocessing: BaseEstimator | None = MinMaxScaler()
    #: Splits to use in place of the experiment's folds and repeats.
    splits: Sequence[Split] | None = None

    def prepare(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        """Return the features of both parts, after preprocessing that saw only the first."""
        parts = [_safe_indexing(self.X, rows) for rows in (train, test)]
        if self.preprocessing is not None:
            fitted = clone(self.preprocessing).fit(parts[0])
            parts = [fitted.transform(part) for part in parts]
        return [part.toarray() if issparse(part) else np.asarray(part) for part in parts]


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Read a shipped data set, unscaled and in file order.

    Parameters
    ----------
    name : str
        A member of `SMALL_SUITE`, `MEDIUM_SUITE` or `GENE_SUITE`.

    Returns
    -------
    X : ndarray of float, shape (n_samples, n_features)
    y : ndarray of int or str, shape (n_samples,)
    """
    known = SMALL_SUITE + MEDIUM_SUITE + GENE_SUITE
    if name not in known:
        raise ValueError(f"Unknown data set {name!r}; choose from {', '.join(sorted(known))}.")
    table = pd.read_csv(DATA / f"{name}.csv.gz")
    y = np.array(table.pop("label").tolist())
    return np.array(table, dtype=np.float64, order="C"), y


def split_folds(y: np.ndarray, folds: int, repeat: int) -> list[Split]:
    """Return the training and test rows of each fold."""
    with warnings.catch_warnings():
        # ecoli has classes of two rows, which simply miss some test folds.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(folds, shuffle=True, random_state=repeat).split(y, y))
