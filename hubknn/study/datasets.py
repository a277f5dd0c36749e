"""The benchmark data sets that ship with the package; ``data/README.md`` credits them."""

import numpy as np
import pandas as pd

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
