"""Experiments that put both certificates to the test: Theorem 1 and `certify`.

Each takes a `HubKNNClassifier` to copy, and passes further keywords on to `fan_out`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from hubknn import HubKNNClassifier, binomial_tail_inverse, certify
from hubknn.study.datasets import load
from hubknn.study.fanout import fan_out
from hubknn.study.output import require

RADIUS = 0.4
MOST_VISITS = 10


def noisy_disc(n: int, noise: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw uniform points of the unit square: class 1 in a disc, flipped with chance `noise`."""
    require(0 <= noise <= 1, f"noise must be a chance from 0 to 1, got {noise}.")
    X = rng.random((n, 2))
    return X, _in_disc(X) ^ (rng.random(n) < noise)


def visits_of_patients(
    n_patients: int, noise: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw patients from `noisy_disc`, and return the rows, labels and patients of their visits.

    A patient comes 1 to `MOST_VISITS` times, and is measured almost alike each time: so nearly
    that `true_error` is also the error on a new patient, but never exactly.
    """
    X, y = noisy_disc(n_patients, noise, rng)
    patients = np.arange(n_patients).repeat(rng.integers(MOST_VISITS, size=n_patients) + 1)
    return rng.normal(X[patients], 1e-4), y[patients], patients


def true_error(model: Any, noise: float, resolution: int = 200) -> float:
    """Integrate a classifier's error on `noisy_disc`, over `resolution` squared grid cells."""
    centres = (np.indices((resolution, resolution)).reshape(2, -1).T + 0.5) / resolution
    wrong_area = np.mean(model.predict(centres) != _in_disc(centres))
    return float(noise + (1 - 2 * noise) * wrong_area)


def on_known_distribution(
    model: HubKNNClassifier,
    *,
    n_train: int,
    noise: float,
    holdout: float = 0.25,
    draws: int,
    seed: int,
    **options: Any,
) -> pd.DataFrame:
    """Fit on many independent draws of `noisy_disc`, with one row of results for each.

    Beside `bound` and `true_error` stands `naive`: the hold-out formula applied to the same errors,
    as though the references had been chosen without looking at them. `holdout_bound` and
    `holdout_true_error` belong to the model that `certify` fits on a part of the same rows.
    """
    tasks = [({"draw": i}, (model, n_train, noise, holdout, [seed, i])) for i in range(draws)]
    return fan_out(_disc_trial, tasks, **options)


def on_patients(
    model: HubKNNClassifier,
    *,
    n_patients: int,
    noise: float,
    holdout: float = 0.25,
    draws: int,
    seed: int,
    **options: Any,
) -> pd.DataFrame:
    """Certify on many draws of `visits_of_patients`, with the patients as `groups` and without."""
    tasks = [
        ({"draw": i, "groups": grouped}, (model, n_patients, noise, holdout, grouped, [seed, i]))
        for i in range(draws)
        for grouped in (False, True)
    ]
    return fan_out(_patient_trial, tasks, **options)


def on_real_sets(
    model: HubKNNClassifier,
    datasets: Iterable[str],
    *,
    train_size: float,
    holdout: float = 0.25,
    draws: int,
    seed: int,
    **options: Any,
) -> pd.DataFrame:
    """Certify on `train_size` random rows, a count or a share, in two ways; test on the others.

    `bound` and `test_error` belong to a fit on all those rows. `holdout_bound` and
    `holdout_test_error` belong to `certify`, which leaves a share `holdout` of them aside. Both
    fit their own scaling. The rows are not stratified, which would make them dependent.
    """
    scaled, tasks = clone(model).set_params(scale=True), []
    for name in datasets:
        X, y = load(name)
        n = round(train_size * len(y)) if train_size < 1 else int(train_size)
        if not 0 < (n_aside := round(holdout * n)) < n < len(y):
            raise ValueError(
                f"The {len(y)} rows of {name} cannot give {n} training rows, {n_aside} of them "
                "held out, and rows to test on."
            )
        for i in range(draws):
            tasks.append(({"dataset": name, "draw": i}, (scaled, X, y, n, n_aside, [seed, i])))
    return fan_out(_real_trial, tasks, **options)


def after_feature_selection(
    model: HubKNNClassifier,
    *,
    n_train: int,
    n_features: int,
    n_selected: int,
    holdout: float = 0.25,
    draws: int,
    seed: int,
    **options: Any,
) -> pd.DataFrame:
    """Fit on coin-flip labels, where every classifier's true error is one half.

    Two columns hold the `error_bound_` after features were selected by hand: on the `same_rows`,
    where it is no certificate, or on `other_rows`, where it is. The column `certify` holds the
    bound of a pipeline that contains the selection.
    """
    require(1 <= n_selected <= n_features, f"n_selected must be from 1 to {n_features}.")
    shape = (n_train, n_features)
    tasks = [({"draw": i}, (model, shape, n_selected, holdout, [seed, i])) for i in range(draws)]
    return fan_out(_selection_trial, tasks, **options)


def _in_disc(X: np.ndarray) -> np.ndarray:
    x, y = X.T - 0.5
    return (x * x + y * y < RADIUS * RADIUS).astype(int)


def _seeded(model: Any, rng: np.random.Generator) -> Any:
    return clone(model).set_params(random_state=int(rng.integers(2**31)))


def _split_options(model: Any, holdout: float, rng: np.random.Generator) -> dict[str, Any]:
    return {"delta": model.delta, "test_size": holdout, "random_state": int(rng.integers(2**31))}


def _disc_trial(
    model: Any, n: int, noise: float, holdout: float, seed: list[int]
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    X, y = noisy_disc(n, noise, rng)
    model = _seeded(model, rng).fit(X, y)
    certificate = certify(model, X, y, **_split_options(model, holdout, rng))
    return {
        "n_reference": len(model.sample_indices_),
        "counted_error": model.n_errors_ / max(model.n_trials_, 1),
        "true_error": true_error(model, noise),
        "naive": binomial_tail_inverse(model.n_trials_, model.n_errors_, model.delta),
        "bound": model.error_bound_,
        "holdout_true_error": true_error(certificate.model, noise),
        "holdout_bound": certificate.bound,
    }


def _patient_trial(
    model: Any, n_patients: int, noise: float, holdout: float, grouped: bool, seed: list[int]
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    X, y, patients = visits_of_patients(n_patients, noise, rng)
    options = _split_options(model, holdout, rng)
    certificate = certify(
        _seeded(model, rng), X, y, groups=patients if grouped else None, **options
    )
    return {
        "n_trials": certificate.n_trials,
        "true_error": true_error(certificate.model, noise),
        "bound": certificate.bound,
    }


def _real_trial(
    model: Any, X: np.ndarray, y: np.ndarray, n: int, n_aside: int, seed: list[int]
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    train, test = np.split(rng.permutation(len(y)), [n])
    model = _seeded(model, rng).fit(X[train], y[train])
    certificate = certify(model, X[train], y[train], **_split_options(model, n_aside, rng))
    return {
        "n_train": n,
        "n_reference": len(model.sample_indices_),
        "n_errors": model.n_errors_,
        "n_trials": model.n_trials_,
        "bound": model.error_bound_,
        "test_error": np.mean(model.predict(X[test]) != y[test]),
        "holdout_bound": certificate.bound,
        "holdout_test_error": np.mean(certificate.model.predict(X[test]) != y[test]),
    }


def _selection_trial(
    model: Any, shape: tuple[int, int], n_selected: int, holdout: float, seed: list[int]
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    ours, other = ((rng.random(shape), rng.integers(2, size=shape[0])) for _ in range(2))
    X, y = ours
    model, selector = _seeded(model, rng), SelectKBest(k=n_selected)
    bounds = {
        name: model.fit(selector.fit(*rows).transform(X), y).error_bound_
        for name, rows in {"same_rows": ours, "other_rows": other}.items()
    }
    options = _split_options(model, holdout, rng)
    return bounds | {"certify": certify(make_pipeline(selector, model), X, y, **options).bound}
