"""Each idea of the method, from the parameter that sets it to what it does in the search."""

from unittest import mock

import numpy as np
import pytest

from hubknn import HubKNNClassifier, evolution, label_uncertainty, predictive_hubness
from hubknn._engine.problem import Subset
from hubknn.evolution import Evolution
from tests.tasks import blobs, by_class, problem_of

X, y = by_class(*blobs(600, classes=3, features=4, spread=2))


def local_searches(**parameters):
    """Return where each local search of a fit started, its order of rows, and where it ended."""
    searches, improve = [], evolution.improve

    def recorded(problem, start, order):
        searches.append((start, order, improve(problem, start, order)))
        return searches[-1][2]

    with mock.patch.object(evolution, "improve", recorded):
        HubKNNClassifier(compression=0.1, random_state=0, **parameters).fit(X, y)
    return searches


@pytest.mark.parametrize("weight", [0, 0.5, 4])
def test_uncertain_rows_weigh_more(weight):
    weights = problem_of(X, y, uncertainty_weight=weight).weights
    expected = 1 + weight * label_uncertainty(X, y)
    np.testing.assert_allclose(weights / weights.mean(), expected / expected.mean(), atol=0.002)


@pytest.mark.parametrize(("class_weight", "ratio"), [(None, 2**0.5), ("balanced", 16)])
def test_rows_of_a_rare_class_weigh_more(class_weight, ratio):
    rare = np.arange(170) >= 160
    weights = problem_of(X[:170], rare, uncertainty_weight=0, class_weight=class_weight).weights
    assert weights[-1] / weights[0] == pytest.approx(ratio, rel=0.002)


def test_hubs_are_drawn_and_tried_first_only_with_guidance():
    hubness = predictive_hubness(X, y)
    standing = (hubness - hubness.mean()) / hubness.std()
    for guided, low, high in ((True, 0.35, 1), (False, -0.15, 0.15)):
        seeds = local_searches(hub_guidance=guided, population_size=20, n_generations=0)
        assert low < standing[np.concatenate([start for start, _, _ in seeds])].mean() < high
        assert low < standing[[order[:100] for _, order, _ in seeds]].mean() < high


def test_children_inherit_their_parents_references_only_with_crossover():
    for crossover, low, high in ((True, 0.6, 0.8), (False, 0, 0.3)):
        searches = local_searches(crossover=crossover, population_size=2, n_generations=1)
        pooled = np.concatenate([end.members for _, _, end in searches[:2]])
        inherited = np.mean([np.isin(pooled, start) for start, _, _ in searches[2:]])
        assert low <= inherited < high + 0.1


def test_a_child_takes_from_both_parents_and_loses_mostly_weak_references():
    influence = np.repeat([1, 10**6], 25)
    parents = [Subset(np.arange(first, first + 50), 0, 0, influence) for first in (0, 50)]
    search = Evolution(problem_of(X, y), np.ones(600), np.random.default_rng(0))
    inherited, proposed = np.split(search.child(parents), [70])
    assert set(inherited) >= {*range(25, 50), *range(75, 100)} and len(proposed) == 31


def test_the_fittest_subset_survives_and_generations_improve_on_the_seeds():
    gains = []
    for seed in range(5):
        model = HubKNNClassifier(compression=0.1, random_state=seed).fit(X, y)
        gains.append(model.history_[0]["fitness"] - model.history_[-1]["fitness"])
    assert min(gains) >= 0 and np.mean(gains) > 0.001
    searches = local_searches()
    kept = HubKNNClassifier(compression=0.1, random_state=0).fit(X, y).history_[-1]["fitness"]
    assert kept == min(end.fitness for _, _, end in searches)
