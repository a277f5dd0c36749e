"""Which pipelines leave Theorem 1 standing: first for a probe that only asks, then for hubknn."""

import pickle

import numpy as np
import pytest
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    Normalizer,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection

from hubknn import HubKNNClassifier
from hubknn._engine.pipelines import why_bound_is_void
from hubknn.study.datasets import load

X, y = np.random.default_rng(0).random((40, 4)), np.arange(40) % 2
both_libraries = pytest.mark.parametrize("make", [make_pipeline, make_sampling_pipeline])


class Probe(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.why_ = np.unique(y), why_bound_is_void(self)
        return self

    def fit_resample(self, X, y):
        self.fit(X, y)
        return X, y

    def predict(self, X):
        return np.zeros(len(X), int)


class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


class Centrer(Doubler):
    def fit(self, X, y=None):
        self.mean = X.mean()  # without the customary underscore
        return self


class Wrapper(Doubler):
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y=None):
        self.inner.fit(X)
        return self


@both_libraries
@pytest.mark.parametrize(
    "step",
    [
        None,
        "passthrough",
        Normalizer(),
        Binarizer(),
        FunctionTransformer(np.log1p),
        PolynomialFeatures(),
        GaussianRandomProjection(2),
        FrozenEstimator(PCA(2).fit(X[::-1] ** 2)),
        Doubler(),
        make_union(Normalizer(), "drop", Doubler()),
        make_column_transformer((make_pipeline(Normalizer()), [0, 1]), remainder="passthrough"),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_learns_nothing_leaves_the_bound_alone(make, step):
    assert make(step, Probe()).fit(X, y)[-1].why_ is None


@both_libraries
@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(),
        SelectKBest(k=2),
        Centrer(),
        Wrapper(PCA(2)),
        make_union(Normalizer(), PCA(2)),
        make_column_transformer((make_pipeline(Normalizer(), PCA(1)), [0, 1])),
        make_column_transformer((Normalizer(), [0, 1]), remainder=StandardScaler()),
        make_column_transformer(("passthrough", lambda X: [int(X.var(axis=0).argmax())])),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_learns_is_named(make, step):
    pipeline = make(Normalizer(), clone(step), "passthrough", Probe()).fit(X, y)
    assert repr(pipeline.steps[1][0]) in pipeline[-1].why_
    assert "hubknn.certify(pipeline, X, y)" in pipeline[-1].why_


@pytest.mark.parametrize("sampler", [SMOTE(), RandomUnderSampler(), FunctionSampler(), Probe()])
def test_a_sampler_before_the_classifier_voids_the_bound(sampler):
    assert type(sampler).__name__ in make_sampling_pipeline(sampler, Probe()).fit(X, y)[-1].why_


@pytest.mark.parametrize("cached", [False, True])
def test_a_sampler_says_nothing_about_the_classifier_after_it(cached, tmp_path):
    memory = str(tmp_path) if cached else None
    for _ in range(2):
        pipeline = make_sampling_pipeline(Probe(), PCA(2), GaussianNB(), memory=memory).fit(X, y)
        assert "'probe' only chose the rows for 'gaussiannb'" in pipeline[0].why_


def test_resampling_with_no_classifier_after_it_keeps_the_bound():
    probe = Probe()
    probe.fit_resample(X, y)
    assert probe.why_ is None
    make_sampling_pipeline(Normalizer(), probe).fit_resample(X, y)
    assert probe.why_ is None
    make_sampling_pipeline(PCA(2), probe).fit_resample(X, y)
    assert "'pca'" in probe.why_


@pytest.mark.parametrize("step", [PCA(2), Normalizer()])
@pytest.mark.parametrize(
    "fit",
    [
        lambda s: make_pipeline(s, make_pipeline(Doubler(), Probe())).fit(X, y)[-1][-1],
        lambda s: make_pipeline(make_pipeline(Doubler(), s), Probe()).fit(X, y)[-1],
        lambda s: make_pipeline(s, GridSearchCV(Probe(), {})).fit(X, y)[-1].best_estimator_,
        lambda s: make_pipeline(s, VotingClassifier([("p", Probe())])).fit(X, y)[-1].estimators_[0],
        lambda s: GridSearchCV(make_pipeline(s, Probe()), {}).fit(X, y).best_estimator_[-1],
        lambda s: cross_validate(make_pipeline(s, Probe()), X, y, return_estimator=True)[
            "estimator"
        ][0][-1],
        lambda s: make_pipeline(StandardScaler(), s, Probe())[1:].fit(X, y)[-1],
    ],
    ids=["nested last", "nested first", "search last", "vote last", "searched", "folds", "slice"],
)
def test_the_answer_is_the_same_however_the_pipeline_is_wrapped(fit, step):
    assert (fit(clone(step)).why_ is not None) == isinstance(step, PCA)


def test_a_step_loaded_from_the_cache_still_counts(tmp_path):
    for _ in range(2):
        pipeline = Pipeline([("mine", Centrer()), ("probe", Probe())], memory=str(tmp_path))
        assert "'mine'" in pipeline.fit(X, y)[-1].why_


def test_only_the_steps_before_count():
    voter = VotingClassifier([("p", Probe())])
    make_pipeline(Normalizer(), voter, StandardScaler(), GaussianNB()).fit(X, y)
    assert voter.estimators_[0].why_ is None


def test_a_direct_fit_afterwards_has_its_bound_again():
    assert make_pipeline(PCA(2), Probe()).fit(X, y)[-1].fit(X, y).why_ is None


def test_hubknn_after_feature_selection_on_noise_predicts_but_gives_no_bound():
    rng = np.random.default_rng(0)
    X, y = rng.random((100, 5000)), rng.integers(2, size=100)
    pipeline = make_pipeline(SelectKBest(k=10), HubKNNClassifier(random_state=0)).fit(X, y)
    assert pipeline.score(X, y) > 0.6
    for model in (pipeline[-1], pickle.loads(pickle.dumps(pipeline))[-1]):
        with pytest.raises(AttributeError, match=r"'selectkbest'.*hubknn\.certify\("):
            _ = model.error_bound_


def test_hubknn_after_discriminant_analysis_on_sonar_gives_no_bound_until_fitted_directly():
    X, y = load("sonar")
    model = make_pipeline(LinearDiscriminantAnalysis(), HubKNNClassifier()).fit(X, y)[-1]
    with pytest.raises(AttributeError, match="LinearDiscriminantAnalysis"):
        _ = model.error_bound_
    assert 0 < model.fit(X, y).error_bound_ <= 1


def test_hubknn_as_a_sampler_gives_no_bound():
    pipeline = make_sampling_pipeline(HubKNNClassifier(), KNeighborsClassifier(1)).fit(X, y)
    with pytest.raises(AttributeError, match="only chose the rows"):
        _ = pipeline[0].error_bound_


def test_hubknn_after_a_step_that_learns_nothing_gives_the_bound_of_a_direct_fit():
    model = HubKNNClassifier(random_state=0)
    expected = clone(model).fit(2 * X, y).error_bound_
    assert make_pipeline(Doubler(), model).fit(X, y)[-1].error_bound_ == expected
