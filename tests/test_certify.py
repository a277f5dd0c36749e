"""The hold-out certificate: its inputs, its arithmetic, and its coverage by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import binom
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from hubknn import HubKNNClassifier, binomial_tail_inverse, certify
from hubknn._engine.repeats import first_occurrences, withhold_with_copies

X, y = load_wine(return_X_y=True)
TREE = DecisionTreeClassifier(random_state=0)


class Memory(ClassifierMixin, BaseEstimator):
    """Recalls the label of a first feature that it has seen, and otherwise says 0."""

    def fit(self, X, y):
        self.labels_ = dict(zip(X[:, 0], y, strict=True))
        return self

    def predict(self, X):
        return np.array([self.labels_.get(x, 0) for x in X[:, 0]])


def test_the_bound_inverts_the_tail_of_the_errors_on_rows_that_the_model_never_saw():
    found = certify(GaussianNB(), X, y, delta=0.01, random_state=0)
    train, test = found.train_indices, found.test_indices
    assert sorted([*train, *test]) == list(range(178)) and found.n_trials == len(test) == 45
    np.testing.assert_array_equal(found.model.theta_, GaussianNB().fit(X[train], y[train]).theta_)
    assert found.n_errors == np.sum(found.model.predict(X[test]) != y[test])
    assert binom.cdf(found.n_errors, 45, found.bound) == pytest.approx(0.01)


def test_the_estimator_given_stays_unfitted():
    assert certify(TREE, X, y).model is not TREE and not hasattr(TREE, "tree_")


def test_the_split_follows_the_seed_and_ignores_the_labels():
    first, again, other = (
        certify(TREE, X, labels, test_size=30, random_state=seed).test_indices.tolist()
        for labels, seed in [(y, 0), (np.arange(178) % 2, 0), (y, 1)]
    )
    assert first == again != other and len(first) == 30


def test_it_prints_one_sentence_rounded_to_the_safe_side():
    found = certify(Memory(), np.arange(100)[:, None], np.zeros(100, int), delta=1e-7)
    assert found.bound == pytest.approx(0.47519, abs=1e-5)
    assert str(found) == (
        "With 99.99999% confidence, this model's error on new rows from the same source is at "
        "most 47.6% (it got 0 of 25 held-out rows wrong)."
    )


def test_a_frame_with_text_gaps_and_an_index_of_its_own():
    frame = pd.DataFrame({"size": X[:, 12], "hue": np.where(X[:, 6] > 1.4, "red", "pale")})
    frame.iloc[::17] = None
    frame.index = frame.index[::-1]
    labels = pd.Series(np.array(["a", "b", "c"])[y], frame.index, dtype="category")
    columns = make_column_transformer((SimpleImputer(), ["size"]), (OneHotEncoder(), ["hue"]))
    found = certify(make_pipeline(columns, TREE), frame, labels, random_state=0)
    assert found.bound < 0.4 and found.model.score(frame, labels) > 0.8


@pytest.mark.parametrize(
    ("reader", "rows"),
    [
        (CountVectorizer(), [f"wine{label} bottle{i}" for i, label in enumerate(y)]),
        (DictVectorizer(), [{"wine": str(label), "bottle": i % 170} for i, label in enumerate(y)]),
    ],
)
def test_lists_of_texts_and_of_records(reader, rows):
    assert certify(make_pipeline(reader, TREE), rows, list(y), random_state=0).bound < 0.15


@pytest.mark.parametrize("form", [sparse.coo_matrix, sparse.csc_array, pd.DataFrame, list])
def test_every_form_of_the_same_rows_gets_the_same_certificate(form):
    rows = np.r_[0:178, 0:60]
    expected = certify(TREE, X[rows], y[rows], random_state=0)
    found = certify(TREE, form(X[rows]), y[rows, None], random_state=0)
    assert str(found) == str(expected)
    np.testing.assert_array_equal(found.train_indices, expected.train_indices)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize(
    "wrap", [lambda model: model, make_pipeline, lambda model: GridSearchCV(model, {})]
)
def test_precomputed_distances_give_what_the_features_give(wrap, form):
    expected = certify(KNeighborsClassifier(), X, y, random_state=0)
    model = wrap(KNeighborsClassifier(metric="precomputed"))
    assert str(certify(model, form(cdist(X, X)), y, random_state=0)) == str(expected)


def test_hubknn_is_certified_after_a_scaler_and_on_distances():
    model, scaled = HubKNNClassifier(random_state=0), StandardScaler().fit_transform(X)
    assert certify(make_pipeline(StandardScaler(), model), X, y, random_state=0).bound < 0.3
    model.set_params(metric="precomputed")
    assert certify(model, cdist(scaled, scaled), y, random_state=0).bound < 0.3


def test_features_selected_from_noise_earn_no_certificate():
    rng = np.random.default_rng(0)
    pipeline = make_pipeline(SelectKBest(k=10), GaussianNB())
    found = certify(pipeline, rng.random((100, 5000)), rng.integers(2, size=100), random_state=0)
    assert found.bound > 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": LinearRegression()}, "needs a classifier"),
        ({"estimator": GaussianNB}, "instance"),
        ({"estimator": KNeighborsClassifier(metric="precomputed")}, "square matrix"),
        ({"delta": 0}, "delta must be"),
        ({"delta": "0.05"}, "delta must be"),
        ({"delta": np.nan}, "delta must be"),
        ({"test_size": 1.0}, "test_size"),
        ({"test_size": 0}, "test_size"),
        ({"test_size": 178}, "test_size"),
        ({"test_size": "a quarter"}, "test_size"),
        ({"X": None}, "X must hold"),
        ({"X": X[:0], "y": y[:0]}, "at least 2 rows, got 0"),
        ({"X": X[:, :0]}, "0 feature"),
        ({"y": y[1:]}, "inconsistent numbers"),
        ({"y": None}, "y must hold one value"),
        ({"y": np.c_[y, y]}, "y must hold one value"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": ["a", "b", None, *"a" * 175]}, "y has no value in row 2"),
        ({"groups": [1, 2]}, "inconsistent numbers"),
        ({"groups": "patient"}, "groups must hold one value"),
        ({"groups": ["a", np.nan] * 89}, "groups has no value in row 1"),
        ({"groups": np.zeros(178)}, "at least 2 groups, got 1"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        certify(**{"estimator": TREE, "X": X, "y": y} | change)


def test_whole_groups_are_held_out_and_each_is_one_trial():
    groups = np.array([f"patient {i % 40}" for i in range(178)])
    found = certify(TREE, X, y, groups=groups, random_state=0)
    trained, tested = set(groups[found.train_indices]), set(groups[found.test_indices])
    assert (len(trained), len(tested), found.n_trials) == (30, 10, 10) and not trained & tested
    assert len(found.train_indices) == np.isin(groups, list(trained)).sum()
    assert found.bound == binomial_tail_inverse(10, found.n_errors, 0.05)
    assert "a random row of a new group" in str(found)


def test_equal_names_are_one_group_whatever_their_type():
    groups = pd.Series([1, 1.0, np.int64(1), "a", np.str_("a"), 2, 2, 3] * 5, dtype=object)
    assert certify(TREE, X[:40], y[:40], groups=groups, test_size=0.5).n_trials == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("splitter", [GroupKFold(3), KFold(3)])
@pytest.mark.parametrize("wrap", [lambda search: search, make_pipeline])
def test_groups_reach_a_search_that_needs_them_and_no_other(wrap, splitter):
    search = wrap(GridSearchCV(TREE, {"max_depth": [1, 3]}, cv=splitter))
    found = certify(search, X, y, groups=np.arange(178) % 80, random_state=0)
    assert found.model.score(X, y) > 0.8


# Each world returns rows, labels, groups, and the true error of a fitted `Memory` as a function.
def fresh_rows(rng):
    return rng.random((200, 1)), rng.random(200) < 0.3, None, lambda model: 0.3


def five_copies(rng):
    X, y, _, truth = fresh_rows(rng)
    return X.repeat(5, axis=0), y.repeat(5), None, truth


def oversampled_class(rng):
    X, y, _, truth = fresh_rows(rng)
    return X.repeat(1 + 3 * y, axis=0), y.repeat(1 + 3 * y), None, truth


def discrete_source(rng, chances, flips):
    cells = rng.choice(len(chances), 400, p=chances)

    def truth(model):
        ones = model.predict(np.arange(len(chances))[:, None])
        return chances @ np.where(ones, 1 - flips, flips)

    return cells[:, None], rng.random(400) < flips[cells], None, truth


def many_categories(rng):
    return discrete_source(rng, np.full(400, 1 / 400), np.full(400, 0.2))


def few_categories(rng):
    return discrete_source(rng, np.full(8, 1 / 8), np.linspace(0.1, 0.9, 8))


def one_heavy_category(rng):
    return discrete_source(rng, np.r_[0.5, np.full(5000, 1e-4)], np.r_[0.5, np.zeros(5000)])


def large_easy_groups(rng):
    hard = rng.random(120) < 0.3
    groups = np.arange(120).repeat(np.where(hard, 2, 20))
    return groups[:, None], hard[groups], groups, lambda model: 0.3


def groups_that_start_easy(rng):
    groups = np.arange(120).repeat(4)
    return rng.random((480, 1)), np.arange(480) % 4 > 1, groups, lambda model: 0.5


@pytest.mark.parametrize(
    "world",
    [
        fresh_rows,
        five_copies,
        oversampled_class,
        many_categories,
        few_categories,
        one_heavy_category,
        large_easy_groups,
        groups_that_start_easy,
    ],
)
def test_the_bound_fails_no_more_often_than_delta_and_is_not_idle(world):
    slack, delta, draws = [], 0.2, 150
    for seed in range(draws):
        X, y, groups, truth = world(np.random.default_rng(seed))
        found = certify(Memory(), X, y, delta=delta, groups=groups, random_state=seed)
        slack.append(found.bound - truth(found.model))
    assert np.sum(np.array(slack) < 0) <= binom.ppf(0.99, draws, delta)
    assert np.median(slack) < 0.12 or world is few_categories  # two trials say little


@pytest.mark.parametrize("share", [0.1, 0.25, 0.5, 0.7])
def test_a_row_is_withheld_equally_often_however_many_copies_it_has(share):
    copies = np.tile([1, 2, 3, 8], 10_000)
    first, rng = first_occurrences(np.arange(40_000).repeat(copies)), np.random.RandomState(0)
    unseen = withhold_with_copies(first, np.flatnonzero(rng.random(len(first)) > share), rng)
    rates = unseen[np.unique(first)].reshape(-1, 4).mean(axis=0)
    np.testing.assert_allclose(rates, min(share, 0.5), atol=0.015)


def test_groups_settle_that_repeats_are_draws():
    rows, labels = np.arange(400)[:, None] % 4, np.arange(400) % 2
    doubtful = certify(TREE, rows, labels, random_state=0)
    settled = certify(TREE, rows, labels, groups=range(400), random_state=0)
    assert doubtful.bound > 0.5 and "pass groups" in str(doubtful)
    assert (settled.n_errors, settled.n_trials, settled.unit) == (0, 100, "rows")


@pytest.mark.parametrize("seed", range(8))
def test_two_distinct_rows_leave_nothing_to_test_but_still_give_a_model(seed):
    rows = np.arange(100)[:, None] % 2
    found = certify(TREE, rows, rows.ravel(), random_state=seed)
    assert found.bound == 1 and found.model.predict([[0], [1]]).tolist() == [0, 1]


def test_copies_in_a_categorical_table_earn_no_certificate():
    bounds = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = np.arange(100).repeat(rng.integers(1, 10, 100))
        cells, coins = rng.integers(16, size=(100, 1)), rng.integers(2, size=100)
        bounds.append(certify(TREE, cells[rows], coins[rows], random_state=seed).bound)
    assert np.sum(np.array(bounds) < 0.5) <= binom.ppf(0.99, 40, 0.05)


@pytest.mark.parametrize(
    "rows",
    [
        np.array([[0.0, np.nan], [1, 2], [-0.0, np.nan], [2, 1]]),
        np.asfortranarray([[0, 1], [1, 0], [0, 1], [1, 1]], dtype=bool),
        np.array([0, 1, 0, 2]).repeat(4).reshape(4, 2, 2),
        pd.DataFrame({"a": ["x", "x", "x", None], "b": pd.array([None, 1, None, 1])}),
        ["to be", "or not", "to be", "to be "],
        [["to", "be"], ["or"], ["to", "be"], []],
        sparse.csr_array(([1.0, 1, 0, 1, 2], [0, 1, 1, 0, 0], [0, 1, 2, 4, 5])),
    ],
)
def test_repeats_are_found_in_every_form_of_rows(rows):
    assert first_occurrences(rows).tolist() == [0, 1, 0, 3]
    assert first_occurrences(rows, list("aaba")).tolist() == [0, 1, 2, 3]


def test_repeats_are_found_across_batches():
    rows = np.random.default_rng(0).random((3, 2**19 + 1))[[0, 1, 2, 1]]
    assert first_occurrences(rows).tolist() == [0, 1, 2, 1]
