"""The data that the benchmarks run on."""

import gzip
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.preprocessing import MinMaxScaler

from hubknn.study.datasets import load
from hubknn.study.experiments import split_folds

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's package dataset-fashion-mnist

Part = tuple[np.ndarray, np.ndarray]


def folds(name: str) -> list[tuple[Part, Part]]:
    """Return the scaled training and test part of each fold of a shipped set."""
    X, y = load(name)
    parts = []
    for train, test in split_folds(y, 5, 0):
        scaled = MinMaxScaler().fit(X[train]).transform(X)
        parts.append(((scaled[train], y[train]), (scaled[test], y[test])))
    return parts


def fashion() -> tuple[Part, Part]:
    """Return the training and test images of Fashion-MNIST, as float32 from 0 to 1."""

    def read(name: str, header: int) -> np.ndarray:
        packed = (FASHION / f"{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    def part(name: str) -> Part:
        pixels = read(f"{name}-images-idx3", 16).reshape(-1, 784)
        return pixels / np.float32(255), read(f"{name}-labels-idx1", 8)

    return part("train"), part("t10k")


def overlapping(n: int) -> tuple[Part, Part]:
    """Return n of a million rows in 4 overlapping classes and 16 features, and 50,000 to test."""
    X, y = make_classification(
        1_050_000, 16, n_informative=10, n_redundant=2, n_classes=4, flip_y=0.05, random_state=0
    )
    return (X[:n].copy(), y[:n]), (X[-50_000:].copy(), y[-50_000:])


def ring(n: int) -> Part:
    """Return Breiman's ringnorm in 20 features: a narrow Gaussian class inside a wide one."""
    y = np.arange(n) % 2
    X = np.random.default_rng(0).normal(size=(n, 20))
    return np.where(y[:, None] == 0, 2 * X, X + 1 / np.sqrt(20)), y
