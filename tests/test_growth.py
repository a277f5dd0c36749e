"""What `compression="auto"` adds to the evolution: jittered copies, and growth by evidence."""

from unittest import mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from hubknn import HubKNNClassifier, growth, selection
from hubknn._engine.levels import LEVELS_PER_OCTAVE, levels_of
from hubknn._engine.stages import local_search
from hubknn.copies import count_copies, jitter, polish
from hubknn.study.datasets import load
from tests.tasks import blobs, by_class, training_set

LETTERS, LABELS = load("letter")
TRAIN, TEST = (LETTERS[:1000], LABELS[:1000]), (LETTERS[-3000:], LABELS[-3000:])


def fitted(**parameters):
    return HubKNNClassifier(random_state=0, **parameters).fit(*TRAIN)


def test_distances_to_copies_are_those_to_the_points_that_they_stand_for():
    X, y = by_class(*blobs(60, features=5))
    rows, settings = training_set(X, y)
    part = rows.take(np.arange(0, 60, 2))
    copies = jitter(part, 1000, np.random.default_rng(0))
    points = np.einsum("ct,ctf->cf", copies.factors, X[::2][copies.rows])
    problem = part.whole_problem(settings, copies)
    exact = cdist(X[::2], points)
    off = problem.levels[:, 30:] - levels_of(exact, rows.space.unit).astype(int)
    assert np.abs(off[exact > 0.05]).max() < LEVELS_PER_OCTAVE / 100
    assert np.ptp(np.bincount(copies.rows[:, 0])) <= 1
    assert problem.labels[30:].tolist() == y[::2][copies.rows[:, 0]].tolist()


def test_copies_move_only_in_directions_in_which_classmates_differ():
    y = np.repeat([0, 1], 30)
    X = np.column_stack([np.random.default_rng(0).normal(size=60), 0.01 * y])
    copies = jitter(training_set(X, y)[0], 1000, np.random.default_rng(0))
    moves = np.einsum("ct,ctf->cf", copies.factors, X[copies.rows]) - X[copies.rows[:, 0]]
    assert np.abs(moves[:, 1]).max() < 1e-12 and moves[:, 0].std() > 0.05


def test_copies_help_on_few_rows_where_a_low_price_does_not():
    X, y = by_class(LETTERS[:250], LABELS[:250])
    evolved, cheap = (
        HubKNNClassifier(compression=price, random_state=0).fit(X, y) for price in (0.33, 0.04)
    )
    rows, settings = training_set(X, y)
    kept = polish(rows, evolved.sample_indices_, settings, np.random.default_rng(0))
    assert KNeighborsClassifier(1).fit(X[kept], y[kept]).score(*TEST) > cheap.score(*TEST) + 0.02


@pytest.mark.parametrize("k", [1, 3])
def test_by_default_many_classes_of_few_rows_lose_little_accuracy(k):
    model, full = fitted(n_neighbors=k), KNeighborsClassifier(k).fit(*TRAIN).score(*TEST)
    assert model.score(*TEST) > full - 0.03 and len(model.sample_indices_) < 900


def test_a_large_training_set_grows_on_the_evidence_of_one_fold():
    X, y = LETTERS[:13_000], LABELS[:13_000]
    model = HubKNNClassifier(n_generations=1, random_state=0).fit(X, y)
    assert len(model.evidence_["size"]) > 1 and len(model.sample_indices_) < len(y) / 2
    assert model.score(*TEST) > KNeighborsClassifier(1).fit(X, y).score(*TEST) - 0.03


@pytest.mark.parametrize(
    ("tolerance", "gaps", "share_of_last_step"),
    [
        (0.02, [0.024], 0),  # within half a standard error of the tolerance
        (0.02, [0.026, 0.014], 1 / 2),
        (0.02, [0.06, 0.024, 0.008], 1 / 4),  # once growth has begun, doubt is no excuse
        (0.02, [0.06, 0.02], 1),
        (0, [0.004, -0.004], 1 / 2),
    ],
)
def test_growth_ends_where_the_estimates_meet_the_tolerance(tolerance, gaps, share_of_last_step):
    remaining = iter(gaps)

    def compare(size, _):
        return growth.Estimate(size, 0.9 - next(remaining), 0.9, standard_error=0.01)

    with (
        mock.patch.object(growth, "comparison", return_value=compare),
        mock.patch.object(growth, "grow", wraps=growth.grow) as grow,
    ):
        model = HubKNNClassifier(tolerance=tolerance, random_state=0).fit(*blobs(300, spread=3))
    sizes = model.evidence_["size"]
    assert len(sizes) == len(gaps)
    assert (
        abs(grow.call_args.args[2] - np.interp(share_of_last_step, [0, 1], sizes[-2:][[0, -1]]))
        < 1.01
    )


def test_a_trial_keeps_no_more_references_than_the_model_that_it_vouches_for():
    rows, settings = training_set(*TRAIN)
    free, held = (
        selection.trial(rows, size, settings, np.random.default_rng(0)) for size in (1000, 100)
    )
    assert len(held) <= 100 < len(free)


def test_growth_on_copies_is_more_accurate_than_on_the_rows_alone():
    X, y = by_class(LETTERS[:400], LABELS[:400])
    rows, settings = training_set(X, y)
    start = HubKNNClassifier(compression=0.33, random_state=0).fit(X, y).sample_indices_

    def accuracy():
        kept = growth.grow(rows, start, 240, settings, np.random.default_rng(0))
        return KNeighborsClassifier(1).fit(X[kept], y[kept]).score(*TEST)

    with mock.patch.object(growth, "search_on_copies", local_search):
        without = accuracy()
    assert accuracy() > without + 0.005


@pytest.mark.parametrize(
    ("n", "n_references", "k", "count"),
    [(20, 5, 1, 2000), (300, 5, 1, 3500), (300, 90, 1, 9000), (300, 150, 5, 5000)]
    + [(2048, 900, 1, 2**14)],
)
def test_more_references_are_judged_on_more_copies_within_limits(n, n_references, k, count):
    rows, settings = training_set(*blobs(n), n_neighbors=k)
    assert count_copies(rows, n_references, settings) == count


def test_the_polish_for_a_vote_starts_from_lone_references_and_their_classmates():
    X, y = by_class(*blobs(200, spread=2))
    rows, settings = training_set(X, y, n_neighbors=5)
    with mock.patch(
        "hubknn.copies.local_search", side_effect=[np.array([0, 100, 199]), None]
    ) as spy:
        polish(rows, np.arange(0, 200, 4), settings, np.random.default_rng(0))
    lone, vote = (call.args for call in spy.call_args_list)
    distances = np.where(y[[0, 100, 199], None] == y, cdist(X[[0, 100, 199]], X), np.inf)
    assert (lone[2].n_neighbors, vote[2].n_neighbors) == (1, 5)
    assert set(vote[1]) == set(distances.argsort()[:, :5].ravel())


def test_the_estimates_are_of_rows_that_the_references_have_not_seen():
    rng = np.random.default_rng(0)
    model = HubKNNClassifier(random_state=0).fit(rng.normal(size=(400, 30)), np.arange(400) % 2)
    assert abs(model.evidence_["accuracy"][0] - 0.5) < 0.08
    assert abs(model.evidence_["full_accuracy"][0] - 0.5) < 0.08


def test_less_tolerance_keeps_more_rows():
    sizes = [len(fitted(tolerance=tolerance).sample_indices_) for tolerance in (1, 0.01, 0)]
    assert sizes[0] < sizes[1] < sizes[2]


def test_no_tolerance_fills_the_cap_and_is_more_accurate_than_the_evolution_alone():
    capped, alone = fitted(tolerance=0, max_references=600), fitted(compression=0.33)
    assert 570 < len(capped.sample_indices_) <= 600
    assert capped.score(*TEST) > alone.score(*TEST) + 0.05


def test_a_number_for_compression_adds_nothing():
    model = fitted(compression=0.33, tolerance=0)
    assert model.evidence_ is None
    assert model.sample_indices_.tolist() == model.history_[-1]["subset"].tolist()


def test_noise_gives_no_reason_to_grow():
    X, y = blobs(600, spread=0.3)
    y[::5] = (y[::5] + 1) % 3
    model = HubKNNClassifier(random_state=0).fit(X, y)
    assert len(model.evidence_["size"]) == 1 and len(model.sample_indices_) < 60


def test_balanced_class_weights_make_the_estimates_balanced_accuracy():
    X, y = np.random.default_rng(0).normal(size=(600, 3)), np.arange(600) < 60
    plain, balanced = (
        HubKNNClassifier(class_weight=weights, random_state=0).fit(X, y).evidence_["full_accuracy"]
        for weights in (None, "balanced")
    )
    assert plain[0] > 0.78 and abs(balanced[0] - 0.5) < 0.06


@pytest.mark.parametrize(("n", "n_folds"), [(2, 2), (100, 5), (2500, 5), (6000, 2), (30_000, 1)])
def test_folds_are_stratified_and_hold_out_about_2500_rows_at_most(n, n_folds):
    rows, _ = training_set(*blobs(n, classes=2), compression=1)
    folds = growth.split(rows, np.random.default_rng(0))
    held_out = np.concatenate([fold.held_out.positions for fold in folds])
    assert len(folds) == n_folds and len(set(held_out)) == len(held_out) >= min(n, 2400)
    for training, test in folds:
        assert sorted([*training.positions, *test.positions]) == list(range(n))
        assert abs(2 * test.labels.sum() - len(test)) <= 2


def test_an_ample_set_tests_its_own_references_and_keeps_every_tiny_class(monkeypatch):
    monkeypatch.setattr(growth, "AMPLE_ROWS", 3100)
    monkeypatch.setattr(growth, "HELD_OUT", 500)
    X, y = LETTERS[:4000], LABELS[:4000].astype(object)
    y[:12] = [f"alone {number}" for number in range(12)]
    with mock.patch.object(selection, "evolve", wraps=selection.evolve) as evolve:
        model = HubKNNClassifier(random_state=0).fit(X, y)
    assert evolve.call_count == 1 and set(range(12)) <= set(model.sample_indices_)
    assert len(model.evidence_["size"]) > 1
    evolved = model.history_[-1]["subset"]
    before = KNeighborsClassifier(1).fit(X[evolved], y[evolved]).score(*TEST)
    assert model.score(*TEST) > before + 0.02


@pytest.mark.parametrize("n", [3001, 6001])
def test_one_seed_gives_one_estimate_where_the_folds_are_in_a_smaller_size_class(n):
    X, y = blobs(n, features=6, spread=2)
    first, second = (HubKNNClassifier(n_generations=0, random_state=0).fit(X, y) for _ in range(2))
    np.testing.assert_equal(first.evidence_, second.evidence_)
    assert first.evidence_["accuracy"][0] > first.evidence_["full_accuracy"][0] - 0.02
