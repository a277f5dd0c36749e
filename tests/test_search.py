"""What the search finds, on whole problems and in tiles."""

from itertools import combinations, islice

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from hubknn import HubKNNClassifier
from hubknn._engine import stages, tiles
from hubknn._engine.training import UNIT_WEIGHT
from hubknn.fitness import FULL_LOSS
from tests.tasks import (
    blobs,
    by_class,
    checkerboard,
    plain_error,
    plain_fitness,
    plain_loss,
    problem_of,
    training_set,
)


def test_the_search_finds_the_optimum_of_all_subsets_nine_times_in_ten():
    hits = 0
    for seed in range(20):
        X, y = by_class(*blobs(10, seed, classes=2, spread=2))
        problem = problem_of(X, y, compression=0.33)
        model = HubKNNClassifier(compression=0.33, random_state=seed).fit(X, y)
        found = model.history_[-1]["fitness"]
        assert found == pytest.approx(plain_fitness(problem, model.sample_indices_))
        subsets = (rows for size in range(2, 11) for rows in combinations(range(10), size))
        best = min(plain_fitness(problem, rows) for rows in subsets if rows[0] < 5 <= rows[-1])
        hits += found <= best + 1e-12
    assert hits >= 18


def test_history_never_worsens_and_ends_with_the_references():
    model = HubKNNClassifier(compression=0.33, n_generations=6, random_state=0)
    model.fit(*blobs(300, 0, 8, 6, 2))
    fitness = [step["fitness"] for step in model.history_]
    assert [step["generation"] for step in model.history_] == list(range(7))
    assert fitness == sorted(fitness, reverse=True)
    assert model.history_[-1]["subset"].tolist() == sorted(model.sample_indices_)
    assert len(model.influence_) == model.history_[-1]["size"]


@pytest.mark.parametrize("k", [1, 3])
def test_children_improved_in_threads_give_the_same_rows(k):
    X, y = blobs(1000, 0, 8, 6, 2)
    one, two = (HubKNNClassifier(k, n_jobs=jobs, random_state=0).fit(X, y) for jobs in (1, 2))
    assert one.sample_indices_.tolist() == two.sample_indices_.tolist()


def test_more_compression_keeps_fewer_rows():
    X, y = blobs(400, classes=6)
    models = [HubKNNClassifier(compression=c, random_state=0) for c in (0.01, 0.1, 2)]
    sizes = [len(model.fit(X, y).sample_indices_) for model in models]
    assert sizes[0] > sizes[1] > sizes[2] >= 6


@pytest.mark.parametrize("k", [1, 3, 5])
def test_a_separate_class_of_5_rows_among_2000_is_recognised(k):
    X, y = blobs(1995, classes=2)
    rare = np.random.default_rng(1).normal(12, 0.3, size=(25, 2))
    model = HubKNNClassifier(k, random_state=0).fit(np.vstack([X, rare[:5]]), [*y, *[2] * 5])
    assert (model.predict(rare[5:]) == 2).all()


def test_class_weights_move_the_border():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.arange(600) < 60
    X[y] += 1.2
    plain, balanced, given = (
        HubKNNClassifier(class_weight=weights, random_state=0).fit(X, y).predict(X[y]).mean()
        for weights in (None, "balanced", {True: 9, False: 1})
    )
    assert min(balanced, given) > plain + 0.15


@pytest.fixture
def small_tiles(monkeypatch):
    """Make 3,000 rows a large training set, with stages and several tiles."""
    monkeypatch.setattr(stages, "WHOLE_ROWS", 400)
    monkeypatch.setattr("hubknn._engine.training.FEW_ROWS", 400)
    for name, value in {"UNCUT_ROWS": 500, "TILE_ROWS": 800, "TILE_REFERENCES": 4}.items():
        monkeypatch.setattr(tiles, name, value)


@pytest.mark.parametrize("k", [1, 3])
def test_tiles_are_as_accurate_as_all_rows_with_any_number_of_workers(small_tiles, k):
    (X, y), test = checkerboard(3000, 0), checkerboard(3000, 1)
    one, two = (HubKNNClassifier(k, n_jobs=jobs, random_state=0).fit(X, y) for jobs in (1, 2))
    assert one.sample_indices_.tolist() == two.sample_indices_.tolist()
    assert len(one.sample_indices_) < 100 * k
    assert one.score(*test) > KNeighborsClassifier(k).fit(X, y).score(*test) - 0.02


def test_tiles_estimate_the_loss_closely_once_they_settle(small_tiles):
    rows, settings = training_set(*checkerboard(2000, 0))
    problem, start = rows.whole_problem(settings), np.arange(0, 2000, 20)
    rng = np.random.default_rng(0)
    tiling = tiles.Tiling(rows.space, rows.problem(settings), rows.guidance, rng, None)
    assert tiling.assign_tiles(start).max() >= 3
    first, *_, last = islice(tiling.run(start), 4)
    assert first.error == plain_error(problem, first.members)
    assert last.error == pytest.approx(plain_error(problem, last.members), rel=0.05)
    assert plain_fitness(problem, last.members) < first.fitness


@pytest.mark.parametrize(("n", "k"), [(300, 1), (1500, 1), (1500, 3)])
def test_influence_is_the_rise_in_loss_without_the_reference(small_tiles, n, k):
    X, y = by_class(*blobs(n, 0, 4, 8, 3))
    model = HubKNNClassifier(k, compression=0.05, random_state=0).fit(X, y)
    kept = model.sample_indices_
    problem = problem_of(X, y, n_neighbors=k, compression=0.05)
    without = [plain_loss(problem, np.delete(kept, i)) for i in range(0, len(kept), 5)]
    rise = (np.array(without) - plain_loss(problem, kept)) / (FULL_LOSS * UNIT_WEIGHT)
    assert model.influence_[::5] == pytest.approx(rise)


@pytest.mark.parametrize("n", [300, 3000])
@pytest.mark.parametrize(("k", "cap"), [(1, 4), (1, 17), (3, 8), (4, 30)])
def test_the_cap_and_the_class_floors_hold(small_tiles, n, k, cap):
    X, y = checkerboard(n, 0)
    y[:2] = 3
    model = HubKNNClassifier(k, compression=0.01, max_references=cap + k // 4, random_state=0)
    kept = model.fit(X, y).sample_indices_
    assert len(kept) <= model.max_references
    assert (np.bincount(y[kept]) >= np.minimum(k // 2 + 1, np.bincount(y))).all()


@pytest.mark.parametrize(("n", "k"), [(300, 1), (300, 3), (2000, 1), (7000, 3), (20_000, 1)])
@pytest.mark.parametrize("compression", ["auto", 0.1])
def test_each_of_a_few_repeated_points_gets_its_majority_label(n, k, compression):
    rng = np.random.default_rng(2)
    points, labels = rng.normal(size=(10, 8)), rng.integers(3, size=10)
    point = rng.integers(10, size=n)
    X, y = points[point], labels[point]
    redrawn = rng.random(n) < 0.1
    y[redrawn] = rng.integers(3, size=redrawn.sum())
    model = HubKNNClassifier(k, compression=compression, random_state=0).fit(X, y)
    assert model.predict(points).tolist() == labels.tolist()


@pytest.mark.parametrize("n", [1000, 3000])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_search_judges_ties_between_distinct_rows_as_predict_does(n, metric):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(n, 5)).astype(float)
    y = (X[:, :3].sum(axis=1) + (rng.random(n) < 0.2)).astype(int) % 2
    rows, settings = training_set(X, y, compression=1, metric=metric, uncertainty_weight=0)
    problem = rows.whole_problem(settings)
    for _ in range(5):
        members = np.append(rng.integers(n // 4, size=3), n - 1 - rng.integers(n // 4, size=3))
        kept = np.sort(rows.positions[members])
        wrong = y[kept[cdist(X, X[kept]).argmin(axis=1)]] != y
        assert plain_error(problem, members) == pytest.approx(wrong.mean(), abs=0.015)


def test_many_features_are_measured_exactly_on_a_grid_unless_it_would_blur_them():
    X, y = blobs(200, features=300)
    grid = training_set(X, y, compression=1)[0].space
    assert grid.form == "grid"
    whole_numbers = grid.points.astype(np.int64)
    assert np.array_equal(grid.points @ grid.points.T, whole_numbers @ whole_numbers.T)
    distances = np.sqrt(grid.tabulated().points) * grid.unit
    np.testing.assert_allclose(distances, cdist(X[grid.rows], X[grid.rows]), rtol=0.005)
    X[0] *= 1000
    assert training_set(X, y, compression=1)[0].space.form == "euclidean"
