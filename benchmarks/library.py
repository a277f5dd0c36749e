"""What a call into the package costs, once its kernels are compiled."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from benchmarks.clock import Row, Work, Yardsticks, against, race
from benchmarks.inputs import Part, fashion, folds, overlapping, ring
from hubknn import HubKNNClassifier, compression_bound, label_uncertainty, predictive_hubness
from hubknn.study.datasets import MEDIUM_SUITE, SMALL_SUITE

VARIANTS: dict[str, dict[str, Any]] = {
    "k = 3": {"n_neighbors": 3},
    "manhattan": {"metric": "manhattan"},
    "cosine": {"metric": "cosine"},
}


def ours(**parameters: Any) -> HubKNNClassifier:
    return HubKNNClassifier(random_state=0, **parameters)


def warm_up() -> None:
    """Load every kernel, those for large training sets included."""
    ours().fit(*overlapping(7000)[0])


def when_warm(group: Callable[[], Iterator[Row]]) -> list[Row]:
    warm_up()
    return list(group())


def one_pass(X: np.ndarray) -> Work:
    """Return the work of looking at every pair of rows once."""
    return lambda: NearestNeighbors(n_neighbors=1, algorithm="brute").fit(X).kneighbors()


def fit(
    name: str,
    model: HubKNNClassifier,
    train: Part,
    test: Part,
    repeats: int,
    yardsticks: Yardsticks = None,
) -> Row:
    """Time a fit, and note what it reaches."""
    row = race(name, partial(model.fit, *train), repeats, yardsticks)
    kept = len(model.sample_indices_) / len(train[1])
    return row | {"rows": len(train[1]), "kept": kept, "accuracy": model.score(*test)}


def small_suite() -> Iterator[Row]:
    """All 65 folds, beside imbalanced-learn's condenser and with other settings."""
    parts = [train for name in SMALL_SUITE for train, _ in folds(name)]

    def on_all(model: Any) -> Work:
        return lambda: [clone(model).fit_resample(*train) for train in parts]

    condenser = CondensedNearestNeighbour(sampling_strategy="all", random_state=0)
    yardstick: Yardsticks = {"imbalanced-learn's CNN": on_all(condenser)}
    default = race("all folds", on_all(ours()), 3, yardstick)
    yield default
    yield race("compression=0.33", on_all(ours(compression=0.33)), 3, yardstick)
    for name, settings in VARIANTS.items():
        yield against(race(name, on_all(ours(**settings)), 1), default["seconds"], "the defaults")
    yield against(race("n_jobs=2", on_all(ours(n_jobs=2)), 2), default["seconds"], "one worker")


def medium_suite() -> Iterator[Row]:
    """Fold 0 of each set, and the slowest kind of set that is searched whole, beside one pass."""
    for name in MEDIUM_SUITE:
        train, test = folds(name)[0]
        yield fit(name, ours(n_jobs=-1), train, test, 3, {"one pass": one_pass(train[0])})
    X, y = ring(11_800)
    train, test = (X[:5900], y[:5900]), (X[5900:], y[5900:])
    for name, compression in {"ring": "auto", "ring, compression=0.17": 0.17}.items():
        model = ours(compression=compression, n_jobs=-1)
        yield fit(name, model, train, test, 5, {"one pass": one_pass(train[0])})


def letter() -> Iterator[Row]:
    """Other settings and the hubness functions, on 16,000 rows."""
    train, test = folds("letter")[0]
    default = partial(ours(n_jobs=-1).fit, *train)
    for name, settings in VARIANTS.items():
        yield fit(name, ours(n_jobs=-1, **settings), train, test, 1, {"the defaults": default})
    yield fit(
        "n_jobs=2", ours(n_jobs=2), train, test, 2, {"one worker": partial(ours().fit, *train)}
    )
    for function in (label_uncertainty, predictive_hubness):
        yield race(
            function.__name__, partial(function, *train), 3, {"one pass": one_pass(train[0])}
        )


def images() -> Iterator[Row]:
    """Fashion-MNIST: the fit, and what it saves afterwards."""
    train, test = fashion()
    model, full = ours(n_jobs=-1), KNeighborsClassifier(1).fit(*train)
    yield fit("fit", model, train, test, 1, {"one pass": one_pass(train[0])})
    on_all_rows: Yardsticks = {"1-NN on all rows": partial(full.predict, test[0])}
    yield race("predict", partial(model.predict, test[0]), 3, on_all_rows) | {
        "rows": len(test[1]),
        "pickle_mb": len(pickle.dumps(model)) / 1e6,
        "yardstick_pickle_mb": len(pickle.dumps(full)) / 1e6,
        "accuracy": model.score(*test),
        "yardstick_accuracy": full.score(*test),
    }


def growth() -> Iterator[Row]:
    """Overlapping classes in 16 features, ten times larger at each step."""
    before = None
    for n, repeats in ((1000, 5), (10_000, 3), (100_000, 2), (1_000_000, 1)):
        row = fit(f"{n:,} rows", ours(n_jobs=-1), *overlapping(n), repeats)
        yield against(row, before["seconds"], "a tenth of the rows") if before else row
        before = row


def prediction() -> Iterator[Row]:
    """`predict` beside the best of scikit-learn's three algorithms on the same references."""
    sets = {name: folds(name)[0][0] for name in ("iris", "digits", "letter")}
    sets["overlapping"] = X, y = overlapping(100_000)[0]
    sets["plane"] = X[:, :2].copy(), (np.sin(5 * X[:, 0]) > np.sin(5 * X[:, 1]))
    for name, (X, y) in sets.items():
        rng = np.random.default_rng(0)
        queries = rng.choice(X, 100_000) + rng.normal(0, 0.1, (100_000, X.shape[1])) * X.std(axis=0)
        for k in (1, 5):
            model = ours(n_neighbors=k, n_jobs=-1)
            references = model.fit_resample(X, y)
            rivals = {
                algorithm: KNeighborsClassifier(k, algorithm=algorithm).fit(*references)
                for algorithm in ("brute", "kd_tree", "ball_tree")
            }
            for rows, repeats in ((1, 100), (100_000, 2)):
                part = queries[:rows]
                theirs: Yardsticks = {
                    label: partial(rival.predict, part) for label, rival in rivals.items()
                }
                work = f"{name}, k = {k}, {rows:,} row{'s' * (rows > 1)}"
                row = race(work, partial(model.predict, part), repeats, theirs)
                yield row | {"rows": rows, "kept": len(references[1]) / len(y)}


def bound() -> Iterator[Row]:
    """What a slider has to wait for."""
    sizes = np.arange(1, 100)
    errors = np.outer([0.01, 0.05, 0.1], 100 - sizes)
    yield race("Fig. 3's 297 bounds", partial(compression_bound, 100, sizes, errors))
    yield race("one at n = 10,000,000", partial(compression_bound, 10**7, 10**5, 10**6))
