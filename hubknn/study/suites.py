"""Data sets with few rows for their difficulty, each with its own splits, to pass to `run`."""

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import StratifiedShuffleSplit

from hubknn.study.datasets import GENE_SUITE, SMALL_SUITE, Dataset, Split, load, split_folds
from hubknn.study.output import require

MAX_TEST_ROWS = 2000
FIFTY = (*(name for name in SMALL_SUITE if name not in ("golub", "digits")), "spambase", "satimage")
#: The name of the set, the training rows, and the draws.
MANY = (
    ("letter", 250, 5),
    ("letter", 1000, 3),
    ("digits", 100, 10),
    ("digits", 300, 5),
    ("segment", 140, 10),
)


def fifty(max_draws: int = 20) -> list[Dataset]:
    """Return 13 sets, each with draws of 50 training rows."""
    return [_drawn(name, *load(name), 50, max_draws) for name in FIFTY]


def many(max_draws: int = 10) -> list[Dataset]:
    """Return five settings with 7 to 26 classes, and 10 to 38 training rows a class."""
    return [
        _drawn(f"{name} at {rows:,}", *load(name), rows, min(draws, max_draws))
        for name, rows, draws in MANY
    ]


def genes(repeats: int = 5) -> list[Dataset]:
    """Return the 15 gene sets, unscaled, each with the folds of several cross-validations."""
    require(repeats >= 1, f"repeats must be at least 1, got {repeats}.")
    suite = []
    for name in GENE_SUITE:
        X, y = load(name)
        splits = [split for repeat in range(repeats) for split in split_folds(y, 5, repeat)]
        suite.append(Dataset(name, X, y, None, splits))
    return suite


def text(max_draws: int = 3) -> list[Dataset]:
    """Return synthetic documents in 5 classes, with draws of 1,000 to train on as TF-IDF rows.

    Each holds 10 words from its class's own 100, and 50 from the 2,500 that all classes share.
    """
    rng, n = np.random.default_rng(0), 1000 + MAX_TEST_ROWS

    def words(count: int, vocabulary: int, decay: float) -> np.ndarray:
        frequency = np.arange(1, vocabulary + 1) ** -decay
        return rng.choice(vocabulary, (n, count), p=frequency / frequency.sum())

    y = np.arange(n) % 5
    documents = np.hstack([100 * y[:, None] + words(10, 100, 0.6), 500 + words(50, 2500, 1.0)])
    counts = np.array([np.bincount(document, minlength=3000) for document in documents], np.uint8)
    return [Dataset("text", counts, y, TfidfTransformer(), draw_splits(y, 1000, max_draws))]


def draw_splits(y: np.ndarray, rows: int, draws: int) -> list[Split]:
    """Draw stratified training sets of so many rows, each with up to 2,000 others to test on."""
    require(draws >= 1, f"max_draws must be at least 1, got {draws}.")
    splits = StratifiedShuffleSplit(draws, train_size=rows, random_state=0).split(y, y)
    return [(train, test[:MAX_TEST_ROWS]) for train, test in splits]


def _drawn(name: str, X: np.ndarray, y: np.ndarray, rows: int, draws: int) -> Dataset:
    return Dataset(name, X, y, splits=draw_splits(y, rows, draws))
