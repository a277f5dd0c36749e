from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest

from hubknn import HubKNNClassifier, binomial_tail_inverse, compression_bound
from hubknn.study.certificates import (
    RADIUS,
    after_feature_selection,
    noisy_disc,
    on_known_distribution,
    on_patients,
    on_real_sets,
    true_error,
    visits_of_patients,
)
from hubknn.study.datasets import load

MODEL = HubKNNClassifier(compression=1)


def test_true_error_of_a_constant_rule_follows_from_the_area_of_the_disc():
    outside = SimpleNamespace(predict=lambda X: np.zeros(len(X)))
    area = np.pi * RADIUS**2
    assert true_error(outside, 0.1) == pytest.approx(0.9 * area + 0.1 * (1 - area), abs=5e-4)


def test_true_error_is_the_error_on_fresh_draws():
    rng = np.random.default_rng(0)
    model = HubKNNClassifier(random_state=0).fit(*noisy_disc(100, 0.2, rng))
    X, y = noisy_disc(400_000, 0.2, rng)
    assert true_error(model, 0.2) == pytest.approx(1 - model.score(X, y), abs=0.003)


def test_bound_holds_on_the_known_distribution():
    table = on_known_distribution(MODEL, n_train=80, noise=0.1, draws=10, seed=0)
    assert table.true_error.nunique() > 5
    assert (table.true_error <= table.bound).all() and (table.naive < table.bound).all()
    assert (table.holdout_true_error <= table.holdout_bound).sum() >= 8


def test_true_error_is_also_the_error_on_new_patients():
    rng = np.random.default_rng(0)
    model = HubKNNClassifier(random_state=0).fit(*visits_of_patients(40, 0.2, rng)[:2])
    X, y, _ = visits_of_patients(100_000, 0.2, rng)
    assert true_error(model, 0.2) == pytest.approx(1 - model.score(X, y), abs=0.005)


def test_visits_are_certified_only_with_their_patients_as_groups():
    table = on_patients(HubKNNClassifier(), n_patients=40, noise=0.2, draws=10, seed=0)
    failures = (table.bound < table.true_error).groupby(table.groups).sum()
    assert failures[True] <= 2 and failures[False] >= 8
    assert (table.n_trials[table.groups] == 10).all()


def test_real_sets_pay_for_scaling():
    table = on_real_sets(MODEL, ["wine", "wdbc"], train_size=100, draws=2, seed=0)
    assert (table.n_trials <= 80).all()
    expected = compression_bound(100, table.n_reference, table.n_errors, n_trials=table.n_trials)
    np.testing.assert_allclose(table.bound, expected)


def test_hold_out_bound_counts_errors_on_rows_that_its_fit_never_saw(monkeypatch):
    fits, fit = [], HubKNNClassifier.fit

    def watched(self, X, y):
        fits.append((self, {tuple(row) for row in X}))
        return fit(self, X, y)

    monkeypatch.setattr(HubKNNClassifier, "fit", watched)
    row = on_real_sets(MODEL, ["sonar"], train_size=0.5, draws=1, seed=0).iloc[0]
    (whole, train), (part, rest) = fits
    X, y = load("sonar")
    aside = np.array([tuple(x) in train - rest for x in X])
    test = np.array([tuple(x) not in train for x in X])
    assert (len(train), aside.sum()) == (104, 26)
    errors = np.sum(part.predict(X[aside]) != y[aside])
    assert row.holdout_bound == binomial_tail_inverse(26, errors, 0.05)
    assert row.test_error == pytest.approx(1 - whole.score(X[test], y[test]))


def test_a_set_that_leaves_no_test_rows_is_refused():
    with pytest.raises(ValueError, match="38 rows of golub"):
        on_real_sets(MODEL, ["golub"], train_size=100, draws=1, seed=0)


def test_only_features_selected_on_the_same_rows_break_the_bound():
    table = after_feature_selection(
        MODEL, n_train=100, n_features=3000, n_selected=40, draws=4, seed=0
    )
    assert (table.same_rows < 0.5).all() and (table.other_rows >= 0.5).all()
    assert table.certify.median() > 0.5


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_experiments_give_the_same_table_under_other_backends(backend, tmp_path):
    settings = {"n_train": 40, "noise": 0.1, "draws": 3, "seed": 0}
    expected = on_known_distribution(MODEL, **settings)
    with joblib.parallel_config(backend=backend):
        found = on_known_distribution(MODEL, **settings, n_jobs=2, cache=tmp_path)
    pd.testing.assert_frame_equal(found, expected)
