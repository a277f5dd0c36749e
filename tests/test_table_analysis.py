"""The analysis of a user's table: its choices, its scores, and what its certificate covers."""

from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from hubknn import HubKNNClassifier, binomial_tail_inverse
from hubknn.shipped import DATA, NOTEBOOKS
from hubknn.study.output import FOLDER_VARIABLE
from hubknn.tables.analysis import Analysis
from hubknn.tables.choice import best_of
from hubknn.tables.errors import TableError
from hubknn.tables.plots import plot_view, view
from hubknn.tables.report import summary, verdict
from hubknn.tables.table import read_table

TABLES = Path(__file__).parent / "tables"


@pytest.fixture
def analyse(tmp_path):
    def save_and_analyse(X, labels, ks=(1,), names="abcd", settings=None, **parameters):
        frame = pd.DataFrame(X).rename(columns=dict(enumerate(names)))
        frame.assign(species=labels).to_csv(tmp_path / "t.csv", index=False)
        model = HubKNNClassifier(scale=True, random_state=0, **settings or {})
        return Analysis(read_table(tmp_path / "t.csv", "species"), model, ks, **parameters)

    return save_and_analyse


def blobs(sizes, gap, n_features=3):
    """Return classes in the order of a sorted file."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(y), n_features)) + gap * y[:, None], y


@pytest.mark.parametrize(
    ("path", "label", "target"),
    [
        (TABLES / "titanic.csv.gz", "survived", 0.77),
        (TABLES / "crx.csv.gz", "approved", 0.82),
        (DATA / "khan.csv.gz", "label", 0.90),
    ],
    ids=["titanic", "crx", "khan"],
)
def test_everyday_tables_do_well_with_the_defaults(path, label, target):
    table = read_table(path, label)
    analysis = Analysis(table, HubKNNClassifier(random_state=0), [1, 3, 5], scale="auto")
    assert analysis.comparison()["accuracy"]["hubknn"] >= target


def test_scores_match_scikit_learn_on_the_same_folds(analyse):
    X, y = blobs([70, 30], gap=1)
    X[:, 0] *= 1000
    scores = analyse(X, y, ks=3).comparison()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    models = {
        "hubknn": HubKNNClassifier(3, random_state=0),
        "full k-NN": KNeighborsClassifier(3),
        "nearest centroid": NearestCentroid(),
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    }
    for method, model in models.items():
        for name in ("accuracy", "balanced_accuracy"):
            pipeline = make_pipeline(MinMaxScaler(), model)
            expected = cross_val_score(pipeline, X, y, cv=folds, scoring=name).mean()
            assert scores[name][method] == pytest.approx(expected)


@pytest.mark.parametrize(("noise", "scaled"), [(1000, "yes"), (0.001, "no")])
def test_scaling_is_chosen_by_cross_validation(analyse, noise, scaled):
    X, y = blobs([30, 30], gap=0, n_features=60)
    X *= noise
    X[:, :2] = np.column_stack([y, y]) + blobs([60], 0, 2)[0] / 4
    X = X[:, :4] if scaled == "yes" else X
    assert analyse(X, y, names=(), scale="auto").comparison()["scaled"]["hubknn"] == scaled


def test_a_tie_within_noise_goes_to_the_smallest_model():
    scores = {"accuracy": [0.9, 0.89, 0.8], "accuracy_se": 0.02, "kept": [0.3, 0.1, 0.01]}
    assert best_of(pd.DataFrame(scores), "accuracy").name == 1


def test_held_out_rows_have_no_say_in_the_model(analyse):
    X, y = blobs([40, 40], gap=1)
    X[::7, 1] = np.nan
    options = {"ks": [1, 3], "scale": "auto", "n_features": 2}
    first = analyse(X, y, **options)
    held_out = first.certified.test_indices
    X[held_out], y[held_out] = 50 * X[held_out] + 9, 1 - y[held_out]
    second = analyse(X, y, **options)
    assert first.model.saved_.columns == second.model.saved_.columns
    assert first.references.tolist() == second.references.tolist()
    pd.testing.assert_frame_equal(first.choices(), second.choices())
    assert first.certified.bound != second.certified.bound


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "correlation"])
@pytest.mark.parametrize("n_features", [0, 3])
def test_the_saved_model_is_the_pipeline_and_is_the_one_certified(analyse, metric, n_features):
    X, y = blobs([40, 40], gap=1)
    X[::7, 1] = np.nan
    frame = pd.DataFrame(X).assign(soil=np.array(["dry", "wet", ""])[y + (X[:, 0] > 0)])
    analysis = analyse(frame, y, ks=3, settings={"metric": metric}, n_features=n_features)
    table, certified = analysis.table, analysis.certified
    train, test = certified.train_indices, certified.test_indices
    pipeline = clone(analysis.model.pipeline_).fit(table.X.iloc[train], y[train])
    saved = analysis.model.saved_
    np.testing.assert_array_equal(saved.encode(table.X), pipeline[:-1].transform(table.X))
    np.testing.assert_array_equal(analysis.model.predict(table.X), pipeline.predict(table.X))
    assert saved.names == [str(position + 2) for position in analysis.references]
    errors = np.sum(pipeline.predict(table.X.iloc[test]) != y[test])
    assert saved.certificate["bound"] == binomial_tail_inverse(len(test), errors, 0.05)


def test_a_table_of_few_distinct_rows_keeps_its_categories_and_claims_no_bound(analyse):
    frame = pd.read_csv(TABLES / "titanic.csv.gz")[::5]
    analysis = analyse(frame[["pclass", "sex"]], frame["survived"])
    assert analysis.model.saved_.columns[0].categories == ["1st", "2nd", "3rd"]
    assert analysis.model.saved_.certificate["bound"] == 1
    assert "set group_column" in " ".join(analysis.certificate().split())


def test_patients_with_many_visits_get_no_false_certificate(analyse):
    rng, patient = np.random.default_rng(0), np.arange(30).repeat(20)
    X = rng.normal(size=(30, 4))[patient] + rng.normal(scale=0.05, size=(600, 4))
    y = rng.integers(2, size=30)[patient]  # coin flips, so the true error is one half
    analysis = analyse(pd.DataFrame(X).assign(patient_id=patient), y)
    assert analysis.certified.bound >= 0.5
    assert analysis.comparison()["accuracy"].max() < 0.75
    assert "a new 'patient_id'" in analysis.certificate()
    for train, test in analysis.folds.splits(analysis.certified.train_indices):
        assert not set(patient[train]) & set(patient[test])


@pytest.mark.parametrize(
    ("bound", "guess", "word"),
    [(0.46, 0.453, "too loose"), (0.45, 0.453, "weak"), (0.6, 0.9, "weak"), (0.2, 0.453, "inform")],
)
def test_only_a_bound_well_below_guessing_is_informative(bound, guess, word):
    assert verdict(bound, guess).startswith(f"The bound is {word}")


def test_rows_go_by_their_identifier_and_count_the_folds_that_chose_them(analyse):
    X, y = blobs([30, 30], gap=9)
    y[4] = 1
    frame = pd.DataFrame(X).assign(sample_id=[f"S{i}" for i in range(60)])
    analysis = analyse(frame, np.array(["NA", "007"])[y], repeats=2)
    assert analysis.doubtful().reset_index().values.tolist() == [["S4", "007", "0 of 10", "NA"]]
    top = analysis.references[analysis.influence.argmax()]
    pipeline, table, chosen = analysis.model.pipeline_, analysis.table, 0
    for train, _ in analysis.folds.splits(np.arange(60)):
        chosen += (
            top in train[pipeline.fit(table.X.iloc[train], table.y[train])[-1].sample_indices_]
        )
    assert analysis.influential()["folds that chose it"][f"S{top}"] == f"{chosen} of 8"


def test_a_long_table_is_sampled_for_scores_but_condensed_whole(analyse):
    analysis = analyse(*blobs([190, 10], gap=9), max_cv_rows=40)
    assert len(analysis.sample) == 40
    assert len(analysis.certified.train_indices) == 150
    assert analysis.comparison()["accuracy on held-out rows"].tolist() == [1] * 4


def test_max_references_rules_out_the_ks_that_need_more(analyse):
    analysis = analyse(*blobs([20, 20], gap=1), ks=[1, 5], settings={"max_references": 3})
    assert analysis.choices().index.tolist() == [("yes", 1)]
    assert len(analysis.references) <= 3
    with pytest.raises(TableError, match="max_references is 3"):
        analyse(*blobs([20, 20], gap=1), ks=[5], settings={"max_references": 3})


def test_the_smallest_table_with_a_class_of_one_runs(analyse):
    analysis = analyse(*blobs([2, 1, 7], gap=3), ks=[1, 3, 5], scale="auto")
    assert "too loose" in summary(analysis, Path("t_model.json"))


def test_curve_has_each_compression_once_and_full_knn(analyse):
    curve = analyse(*blobs([30, 30], gap=1)).size_curve([2.0, 0.01, 2.0])
    assert curve["compression"].tolist() == ["0.01", "2.0", "auto", ""]
    assert curve["kept"][1] < curve["kept"][0] < curve["kept"][3] == 1


@pytest.mark.parametrize(
    "wrong",
    [
        *({"ks": ks} for ks in ([], [0], [11], 1.5)),
        *({"folds": 1}, {"max_cv_rows": 5}, {"repeats": 0}, {"n_features": -1}, {"scale": "z"}),
    ],
)
def test_impossible_settings_are_named(analyse, wrong):
    with pytest.raises(TableError, match=f"^{next(iter(wrong))} must"):
        analyse(*blobs([10, 10], gap=3), **wrong)


@pytest.mark.parametrize("n_features", [1, 2, 3])
def test_view_draws_labels_as_text(analyse, n_features):
    labels = np.array(["$\\oops$", "=1+1", "_x", "猫"])
    X, y = blobs([6] * 4, gap=9, n_features=n_features)
    frame = pd.DataFrame(X).assign(id=[f"$\\oops{i}$" for i in range(24)])
    analysis = analyse(frame, labels[y], names=["$\\a$", "$\\b$", "c"])
    points = view(analysis)
    ax = plot_view(Figure().subplots(), points, analysis.table)
    ax.figure.draw_without_rendering()  # mathtext would fail on the unknown commands
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == [*labels[:3], "class 4", "reference"]
    assert "'=1+1" in set(points["label"])
    assert points["row"][points["influence_rank"] > 0].tolist() == list(analysis.references + 2)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """The names of a notebook whose parameters cell has been edited, as in JupyterLab."""
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pd.option_context("display.float_format", None), rc_context():
        yield {}


def test_no_cell_shows_an_earlier_file_after_a_failed_read(kernel, tmp_path, capsys):
    cells = nbformat.read(NOTEBOOKS / "08_your_data.ipynb", 4).cells
    parameters, imports, *steps = [cell.source for cell in cells if cell.cell_type == "code"]
    edits = f"data_path = {str(DATA / 'iris.csv.gz')!r}; ks = 3; curve_compressions = 0.1"
    for cell in (parameters, edits, imports, *steps):
        exec(cell, kernel)
    assert "iris_model.json new.csv" in capsys.readouterr().out
    kernel["data_path"] = tmp_path / "absent.csv"
    for cell in steps:
        with pytest.raises(TableError, match="no file|earlier cell failed"):
            exec(cell, kernel)
    assert capsys.readouterr().out == ""


def test_a_copy_of_the_released_notebook_still_runs(kernel, tmp_path, capsys):
    code = (TABLES / "released-notebook.txt").read_text("utf-8")
    exec(code.replace("wdbc", "iris").replace("[0.03, 0.1, 0.3, 1.0]", "[0.1]"), kernel)
    assert "informative" in capsys.readouterr().out
    assert (tmp_path / "iris_condensed.xlsx").exists()
    answer = kernel["analysis"].model.predict(np.array([[5.0, 3.4, 1.5, 0.2]]))
    assert kernel["table"].classes[answer] == kernel["table"].classes[kernel["table"].y[0]]
