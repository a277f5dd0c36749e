"""Run many trials through joblib, with a progress bar and an optional cache to resume from."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from joblib.parallel import get_active_backend

from hubknn.study.output import progress, require

PACKAGE = Path(__file__).resolve().parents[1]
LIBRARIES = ("joblib", "llvmlite", "numba", "numpy", "pandas", "scikit-learn", "scipy")


def fingerprint(package: Path) -> str:
    """Hash all that a result depends on besides its arguments: source and library versions."""
    sources = [path.read_bytes() for path in sorted(package.rglob("*.py"))]
    return joblib.hash((sources, [version(library) for library in LIBRARIES], sys.version))


# Taken on import, so that it describes the code this process runs even if the files change later.
FINGERPRINT = fingerprint(PACKAGE)


def fan_out(
    trial: Callable[..., dict[str, Any]],
    tasks: Sequence[tuple[dict[str, Any], tuple]],
    *,
    n_jobs: int | None = None,
    cache: str | os.PathLike | None = None,
) -> pd.DataFrame:
    """Tabulate `trial(*arguments)` for each `(labels, arguments)` in `tasks`, in their order.

    Parameters
    ----------
    trial : callable
        A function of this package whose result, a dict of columns, depends on its arguments alone.
    tasks : sequence of (dict, tuple)
        The leading columns of a row, and the arguments that compute the rest.
    n_jobs : int, optional
        As in joblib, whose active backend is used.
    cache : path, optional
        A folder that keeps each finished trial, under a hash of its arguments, the package's
        source and the library versions. Without one, everything is computed.
    """
    require(len(tasks) > 0, "Nothing to run: ask for at least one method, data set and repetition.")
    folder = Path(cache).expanduser().resolve() if cache else None
    if folder:
        _require_own_code(argument for _, arguments in tasks for argument in arguments)
    # The multiprocessing backend hands over its results only at the end.
    streams = get_active_backend()[0].supports_return_generator
    results = joblib.Parallel(n_jobs, return_as="generator" if streams else "list")(
        joblib.delayed(_recall)(folder, trial, arguments) for _, arguments in tasks
    )
    finished = progress(results, total=len(tasks), desc="Fits")
    return pd.DataFrame(labels | row for row, (labels, _) in zip(finished, tasks, strict=True))


def _recall(folder: Path | None, trial: Callable[..., Any], arguments: tuple) -> Any:
    """Run in the worker, so that a result is filed under the code that computed it."""
    if folder is None:
        return trial(*arguments)
    return joblib.Memory(folder / FINGERPRINT, verbose=0).cache(trial)(*arguments)


def _require_own_code(arguments: Iterable[Any]) -> None:
    """Refuse estimators and functions, nested ones too, whose source the fingerprint misses."""
    for argument in arguments:
        is_estimator = hasattr(argument, "get_params")
        if is_estimator and type(argument).__module__.startswith("hubknn."):
            _require_own_code(argument.get_params(deep=False).values())
        elif is_estimator or callable(argument):
            raise ValueError(
                f"A cache would not notice changes to {type(argument).__name__}, which is not "
                "part of hubknn. Run it without a cache."
            )
