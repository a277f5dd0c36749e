"""Pickled classifiers: what they hold, and that those of earlier formats still open."""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from hubknn import HubKNNClassifier
from hubknn._engine import storage
from tests.tasks import blobs

REFERENCE = Path(__file__).parent / "reference"
OLD_MODELS = pickle.loads((REFERENCE / "models-0.1.pickle").read_bytes())
OLD_UNFITTED = OLD_MODELS.pop("unfitted")


def test_a_stored_model_holds_the_references_and_no_other_row():
    X, y = blobs(300, features=6)
    model = HubKNNClassifier(random_state=0).fit(X, y)
    stored = pickle.dumps(model)
    held = [i for i, row in enumerate(X) if row.tobytes() in stored]
    assert held == model.sample_indices_.tolist()
    np.testing.assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


def names_in(stored):
    """Return the classes and functions from outside NumPy that a pickle needs."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(stored)).load()
    return {name for name in names if not name.startswith("numpy")}


def test_a_stored_model_names_the_estimator_alone():
    X, y = blobs(60)
    model = HubKNNClassifier(scale=True).fit(X, y)
    model.predict(X)
    assert names_in(pickle.dumps(model)) == {"hubknn.classifier.HubKNNClassifier"}


@pytest.mark.parametrize("case", OLD_MODELS)
def test_models_of_format_0_1_open_whole_and_are_stored_anew_in_plain_form(case):
    old = OLD_MODELS[case]
    X = pd.DataFrame(old["queries"], columns=old["names"]) if old["names"] else old["queries"]
    opened = pickle.loads(old["stored"])
    assert names_in(pickle.dumps(opened)) == {"hubknn.classifier.HubKNNClassifier"}
    for model in (opened, pickle.loads(pickle.dumps(opened))):
        np.testing.assert_array_equal(model.predict(X), old["predictions"])
        np.testing.assert_array_equal(model.predict_proba(X), old["probabilities"])
        np.testing.assert_array_equal(model.kneighbors(X)[0], old["distances"])
        attributes = {name: getattr(model, name) for name in old["attributes"]}
        np.testing.assert_equal(attributes, old["attributes"])
        assert clone(model).get_params() == model.get_params()
        assert "random_state=0" in repr(model)


def test_a_model_of_format_0_1_inside_another_object_opens():
    model, X, predictions, bound = pickle.loads((REFERENCE / "model-0.1.pickle").read_bytes())
    np.testing.assert_array_equal(model.predict(X), predictions)
    assert model.error_bound_ == bound and model.get_params()["scale"]


def test_an_unfitted_model_of_format_0_1_gets_the_defaults_of_later_parameters():
    model = pickle.loads(OLD_UNFITTED)
    assert model.get_params().keys() == HubKNNClassifier().get_params().keys()
    assert model.fit(*blobs(60)).compression_ == 0.5


def test_a_model_of_format_2_opens_whole():
    stored, X, shares, attributes = pickle.loads((REFERENCE / "model-2.pickle").read_bytes())
    model = pickle.loads(stored)
    np.testing.assert_array_equal(model.predict_proba(X), shares)
    np.testing.assert_equal({name: getattr(model, name) for name in attributes}, attributes)


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT", storage.FORMAT + 1)
        stored = pickle.dumps(HubKNNClassifier().fit(*blobs(30)))
    with pytest.raises(ValueError, match="Upgrade hubknn"):
        pickle.loads(stored)
