"""Fits in a process of their own: on an older CPU, and under Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

FITS = """
import hashlib
import numpy as np
from hubknn import HubKNNClassifier

rng = np.random.default_rng(0)
for n, settings in [
    (400, {}),
    (400, {"n_neighbors": 3, "scale": True, "class_weight": "balanced"}),
    (400, {"metric": "manhattan", "compression": 1}),
    (400, {"metric": "cosine"}),
    (400, {"metric": "correlation", "tolerance": 0}),
    (401, {"tolerance": 0}),
    (21_000, {"n_jobs": 2, "n_generations": 1}),
]:
    X = rng.random((n, 7))
    if n == 401:  # many features, whose distances come from a matrix product
        X = np.hstack([X, rng.random((n, 100)) / 5])
    y = (X[:, 0] * 9 + X[:, 1] * X[:, 2] * 4 + rng.random(n)).astype(int) % 4
    model = HubKNNClassifier(random_state=1, **settings).fit(X, y)
    found = model.sample_indices_, model.influence_, model.kneighbors(X[:400])[0]
    print(model.n_errors_, hashlib.sha256(b"".join(a.tobytes() for a in found)).hexdigest())
"""


def test_one_seed_gives_the_same_rows_without_vector_instructions(capsys, tmp_path):
    older = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "NPY_DISABLE_CPU_FEATURES": " ".join(f for f in __cpu_dispatch__ if __cpu_features__[f]),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2",
        "OPENBLAS_CORETYPE": "Nehalem",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-c", FITS]
    there = subprocess.run(command, env=os.environ | older, capture_output=True, text=True)
    assert there.returncode == 0, there.stderr
    exec(FITS)
    assert len(there.stdout.splitlines()) == 7
    assert there.stdout == capsys.readouterr().out


ENDLESS_FIT = """
import signal, sys
from hubknn import HubKNNClassifier
from tests.tasks import blobs

signal.signal(signal.SIGINT, signal.default_int_handler)
model = HubKNNClassifier(n_generations=10**6, n_jobs=2, verbose=True)
try:
    model.fit(*blobs(15_000, classes=20, features=8, spread=2))
except KeyboardInterrupt:
    sys.exit(7)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_fit_and_its_threads():
    command, root = [sys.executable, "-c", ENDLESS_FIT], Path(__file__).parents[1]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=root) as process:
        try:
            next(line for line in process.stderr if "0/1000001" not in line and "/1000001" in line)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 7
        finally:
            process.kill()


CACHED_KERNEL = """
from hubknn.fitness import size_terms
print(size_terms(10, 1.0)[0], sum(size_terms.stats.cache_hits.values()))
"""


def test_compiled_code_is_reused_until_a_kernel_in_any_file_is_edited(tmp_path):
    source, skipped = Path(__file__).parents[1] / "hubknn", shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(source, tmp_path / "hubknn", ignore=skipped)

    def value_and_cache_hits():
        printed = subprocess.check_output([sys.executable, "-c", CACHED_KERNEL], cwd=tmp_path)
        return [float(word) for word in printed.split()]

    value, hits = value_and_cache_hits()
    assert hits == 0 and value_and_cache_hits() == [value, 1]
    called = package / "_engine" / "arithmetic.py"
    formula = "2 * ratio * series + exponent * LN2"
    called.write_text(called.read_text("utf-8").replace(formula, f"2 * ({formula})"), "utf-8")
    assert value_and_cache_hits() == [2 * value, 0]
