"""Fits beside those of version 0.1, which git takes from the history of this clone."""

import io
import pickle
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.clock import Row, against
from benchmarks.inputs import Part, fashion, folds, overlapping, ring
from hubknn.shipped import ROOT
from hubknn.study.datasets import GENE_SUITE, SMALL_SUITE, load

RELEASE = "a6b1b31"
TIME_FITS = """
import pickle, sys, time
from hubknn import HubKNNClassifier

parts, parameters, repeats = pickle.load(sys.stdin.buffer)
model, times = HubKNNClassifier(random_state=0, **parameters), []
model.fit(parts[0][0][:7000], parts[0][1][:7000])  # loads the kernels
for _ in range(repeats):
    start = time.perf_counter()
    for part in parts:
        model.fit(*part)
    times.append(time.perf_counter() - start)
print(min(times))
"""


def cases() -> Iterator[tuple[str, list[Part], float, int]]:
    """Yield a name, the training sets, a number for `compression`, and the runs to time."""
    small = [train for name in SMALL_SUITE for train, _ in folds(name)]
    yield "small suite", small, 0.33, 3
    yield "50 rows", [(X[:: len(y) // 50], y[:: len(y) // 50]) for X, y in small[5:]], 0.33, 3
    yield "gene sets", [load(name) for name in GENE_SUITE], 0.33, 3
    yield "ring", [ring(5900)], 0.17, 2
    yield "letter", [folds("letter")[0][0]], 0.12, 2
    yield "100,000 rows", [overlapping(100_000)[0]], 0.06, 1
    X, y = fashion()[0]
    for n, compression, repeats in ((1000, 0.33, 3), (5000, 0.18, 2), (20_000, 0.11, 1)):
        yield f"{n:,} images", [(X[:n], y[:n])], compression, repeats


def time_fits(root: Path | str, *job: Any) -> float:
    """Time the package that is in this folder."""
    command = [sys.executable, "-c", TIME_FITS]
    return float(subprocess.check_output(command, input=pickle.dumps(job), cwd=root))


def beside_release() -> Iterator[Row]:
    """Each case with a number for `compression`, and with the defaults."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "hubknn"], cwd=ROOT)
    with TemporaryDirectory() as old, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(old, filter="data")
        for name, parts, number, repeats in cases():
            for compression in (number, "auto"):
                job = parts, {"compression": compression, "n_jobs": -1}, repeats
                row = {"work": f"{name}, {compression}", "seconds": time_fits(ROOT, *job)}
                yield against(row, time_fits(old, *job), "version 0.1")
