import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from hubknn import HubKNNClassifier, compression_bound
from hubknn.shipped import DATA
from hubknn.study import baselines, experiments, fanout
from hubknn.study.comparison import summary
from hubknn.study.datasets import SMALL_SUITE, Dataset, load
from hubknn.study.experiments import ALTERNATIVES, flip_labels, make_methods, recorded, run

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.fixture
def fits(monkeypatch):
    """The labels of every fit of a rival in this process."""
    seen, fit = [], baselines.Full.fit
    monkeypatch.setattr(baselines.Full, "fit", lambda self, X, y: seen.append(y) or fit(self, X, y))
    return seen


def test_protocol_is_scikit_learns_scaled_cross_validation():
    pipeline = make_pipeline(MinMaxScaler(), KNeighborsClassifier(3))
    measures = ["accuracy", "balanced_accuracy"]
    expected = cross_validate(pipeline, *load("sonar"), cv=FOLDS, scoring=measures)
    table = run(make_methods(["full"], k=3), ["sonar"])
    for measure in measures:
        np.testing.assert_allclose(table[measure], expected[f"test_{measure}"])


def test_row_for_hubknn_is_that_of_a_fit_by_hand():
    X, y = load("glass")
    train, test = list(FOLDS.split(X, y))[2]
    X = MinMaxScaler().fit(X[train]).transform(X)
    model = HubKNNClassifier(compression=1, random_state=7).fit(X[train], y[train])
    table = run(make_methods(["hubknn", "random"], compression=1), ["glass"], only_fold=2, seed=7)
    ours, size = table.iloc[0], len(model.sample_indices_)
    assert table.n_reference.tolist() == [size, size]
    assert ours.balanced_accuracy == pytest.approx(
        balanced_accuracy_score(y[test], model.predict(X[test]))
    )
    assert ours.bound_score == compression_bound(len(train), size, model.n_errors_)
    assert ours.fitness == model.history_[-1]["fitness"]


def test_own_data_gets_its_preprocessing_fitted_on_each_training_part():
    X, y = load("wdbc")
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    mine = Dataset("mine", pd.DataFrame(X, index=range(len(y), 0, -1)), y, StandardScaler())
    table = run(make_methods(["full"]), [mine])
    np.testing.assert_allclose(
        table.accuracy, cross_validate(pipeline, X, y, cv=FOLDS)["test_score"]
    )
    train, test = mine.prepare(np.arange(50), np.arange(50, 99))
    np.testing.assert_allclose(test, (X[50:99] - X[:50].mean(axis=0)) / X[:50].std(axis=0))


def test_rivals_of_hubknns_size_do_not_fit_it_again(monkeypatch):
    calls, fit = [], HubKNNClassifier.fit
    monkeypatch.setattr(HubKNNClassifier, "fit", lambda *given: calls.append(1) or fit(*given))
    names = ["random", "hubknn", "k-means"]
    table = run(make_methods(names, compression=0.1), ["glass"], folds=2)
    assert len(calls) == 2 and table.method.tolist() == 2 * names
    assert table.groupby("fold").n_reference.nunique().tolist() == [1, 1]
    alone = run(make_methods(["random", "k-means"], compression=0.1), ["glass"], folds=2)
    pd.testing.assert_frame_equal(alone, table.query("method != 'hubknn'").reset_index(drop=True))


def test_sizes_cap_each_fold_at_what_another_method_kept_there():
    ssma = recorded(["glass"]).query("method == 'SSMA (recorded)'")
    methods = {
        "ours": HubKNNClassifier(compression=0.01),
        "random": baselines.RandomSubset(size=99),
    }
    ours, random = run(methods, ["glass"], sizes=ssma).n_reference.to_numpy().reshape(5, 2).T
    assert random.tolist() == ssma.n_reference.tolist() and (ours <= random).all()
    assert run(methods, ["glass"], only_fold=2).n_reference[0] > random[2]


def test_alternatives_count_their_vectors_and_have_no_bound():
    table = run(make_methods(["hubknn", *ALTERNATIVES]), ["sonar"], only_fold=0)
    ours = table.n_reference[0]
    assert table.n_reference.tolist() == [ours, 2, ours, 1]
    assert table.bound_score.isna().tolist() == [False, True, True, True]


def test_our_fcnn_keeps_as_many_rows_as_keels_on_the_same_folds():
    keel = pd.read_csv(DATA / "selectors.csv").query("method == 'keel_fcnn'")
    ours = run(make_methods(["FCNN"]), ["wine", "sonar", "wdbc", "vehicle"])
    both = ours.merge(keel, on=["dataset", "fold"], suffixes=("", "_keel"))
    assert len(both) == 20
    assert both.n_reference.tolist() == both.n_reference_keel.tolist()
    np.testing.assert_allclose(both.accuracy, both.accuracy_keel, atol=1e-4)


def test_table_is_the_same_for_any_n_jobs_and_any_company():
    settings = {"noise": 0.1, "train_size": 60, "folds": 2, "repeats": 2}
    serial = run(make_methods(), ["iris", "ecoli"], **settings)
    parallel = run(make_methods(), ["iris", "ecoli"], n_jobs=2, **settings)
    pd.testing.assert_frame_equal(parallel, serial, check_exact=True)
    alone = run(make_methods(["CNN"]), ["ecoli"], **settings)
    among = serial.query("method == 'CNN' and dataset == 'ecoli'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, among, check_exact=True)


def test_repeats_change_the_folds_and_the_seed_does_not():
    first, second = (run(make_methods(["full"]), ["sonar"], repeats=2, seed=s) for s in (0, 1))
    pd.testing.assert_frame_equal(first, second)
    assert first.accuracy[:5].tolist() != first.accuracy[5:].tolist()


def test_noise_reaches_training_labels_only_and_all_methods_alike(fits):
    table = run(make_methods(["full", "ENN"]), ["wdbc"], only_fold=0, noise=1.0)
    np.testing.assert_array_equal(*fits)
    clean = run(make_methods(["full", "ENN"]), ["wdbc"], only_fold=0)
    np.testing.assert_allclose(table.accuracy, 1 - clean.accuracy)


def test_flipping_changes_exactly_the_share_asked_for():
    y = np.repeat(["a", "b", "c"], 100)
    flipped = flip_labels(y, 0.2, np.random.default_rng(0))
    assert np.sum(flipped != y) == 60
    assert len(set(zip(y, flipped, strict=True))) == 9


def test_train_size_cuts_only_larger_training_parts(fits):
    table = run(make_methods(["full"]), ["iris", "golub"], only_fold=0, train_size=45)
    assert table.n_train.tolist() == [45, 30]
    assert np.bincount(fits[0]).tolist() == [15, 15, 15]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": 20}, "noise"),
        ({"only_fold": 5}, "only_fold"),
        ({"repeats": 0}, "repetition"),
        ({"folds": 1}, "folds"),
        ({"seed": -1}, "seed"),
        ({"train_size": 2}, "3 to 120 rows"),
        ({"datasets": []}, "data set"),
        ({"datasets": ["iris", "iris"]}, "twice"),
        ({"sizes": recorded(["iris"])}, "one method"),
        ({"sizes": recorded(["wine"]).head()}, "every fold"),
        ({"datasets": ["iris", "irs"]}, "irs"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(settings, message, fits):
    with pytest.raises(ValueError, match=message):
        run(make_methods(["full"]), **{"datasets": ["iris"], **settings})
    assert not fits


def test_rivals_with_a_full_matrix_are_refused_a_large_table_before_any_fit(fits):
    large = Dataset("large", np.zeros((30_000, 1)), np.arange(30_000) % 2)
    with pytest.raises(ValueError, match="24,000 rows are too many for ICF and DROP3;"):
        run(make_methods(["full", "ICF", "DROP3"]), [large])
    assert not fits


def test_unknown_method_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="'drop'.*DROP3"):
        make_methods(["drop"])


def test_recorded_results_are_the_published_means():
    means = summary(recorded(SMALL_SUITE), ["accuracy", "kept"]).round(3)
    assert means.loc["SSMA (recorded)"].tolist() == [0.834, 0.049]
    assert means.loc["CHC (recorded)"].tolist() == [0.821, 0.033]


@pytest.mark.parametrize(
    "other", [{"k": 3}, {"folds": 10}, {"repeats": 2}, {"datasets": ["iris", "letter"]}]
)
def test_recorded_results_are_withheld_on_another_protocol(other):
    assert len(recorded(["iris"])) == 10
    assert recorded(**{"datasets": ["iris"], **other}).empty


def test_recorded_accuracies_are_exact_counts_of_test_rows():
    X, y = load("golub")
    n_test = np.array([len(test) for _, test in FOLDS.split(X, y)])
    table = recorded(["golub"])
    correct = table.accuracy * n_test[table.fold]
    np.testing.assert_allclose(correct, correct.round(), rtol=1e-12)
    assert table.accuracy.min() < 1


def test_default_runs_recompute_and_write_nothing(fits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        run(make_methods(["ENN"]), ["iris"])
    assert len(fits) == 10 and not list(tmp_path.iterdir())


def test_interrupted_run_resumes_where_it_stopped(fits, tmp_path, monkeypatch):
    def stop_at_the_fourth(*arguments):
        if len(fits) == 4:
            raise KeyboardInterrupt
        return compression_bound(*arguments)

    monkeypatch.setattr(experiments, "compression_bound", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        run(make_methods(["CNN"]), ["iris"], cache=tmp_path)
    resumed = run(make_methods(["CNN"]), ["iris"], cache=tmp_path)
    assert len(fits) == 4 + 2
    pd.testing.assert_frame_equal(resumed, run(make_methods(["CNN"]), ["iris"]), check_exact=True)


@pytest.mark.parametrize(
    "change", ["k", "seed", "noise", "train_size", "folds", "data", "fingerprint"]
)
def test_cache_misses_after_a_change(change, fits, tmp_path, monkeypatch):
    def once(k=1, **settings):
        run(make_methods(["CNN"], k), ["iris"], only_fold=0, cache=tmp_path, **settings)
        return len(fits)

    assert (once(), once()) == (1, 1)
    if change == "data":
        X, y = load("iris")
        X[70, 1] += 0.1
        monkeypatch.setattr(experiments, "load", lambda name: (X, y))
    if change == "fingerprint":
        monkeypatch.setattr(fanout, "FINGERPRINT", "another")
    values = {"k": 3, "seed": 1, "noise": 0.1, "train_size": 50, "folds": 4}
    assert once(**{name: value for name, value in values.items() if name == change}) == 2


def test_fingerprint_follows_source_and_library_versions(tmp_path, monkeypatch):
    copy = tmp_path / "hubknn"
    shutil.copytree(fanout.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    original = fanout.fingerprint(copy)
    assert original == fanout.fingerprint(copy)
    with (copy / "fitness.py").open("a") as source:
        source.write("LOSS_FLOOR = 0\n")
    edited = fanout.fingerprint(copy)
    monkeypatch.setattr(fanout, "version", lambda library: "0.0")
    assert len({original, edited, fanout.fingerprint(copy)}) == 3


def test_cache_is_refused_for_code_that_it_cannot_watch(tmp_path):
    class Mine(baselines.ENN):
        pass

    assert len(run({"mine": Mine()}, ["iris"])) == 5
    for model in (Mine(), baselines.RandomSubset(size=Mine())):
        with pytest.raises(ValueError, match="changes to Mine"):
            run({"mine": model}, ["iris"], cache=tmp_path)
