"""Condense the training set of a k-nearest neighbour classifier to its predictive hubs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hubknn.bound import binomial_tail_inverse, compression_bound
    from hubknn.certificate import Certificate, certify
    from hubknn.classifier import HubKNNClassifier
    from hubknn.hubness import label_uncertainty, predictive_hubness

__all__ = [
    "Certificate",
    "HubKNNClassifier",
    "binomial_tail_inverse",
    "certify",
    "compression_bound",
    "label_uncertainty",
    "predictive_hubness",
]

# Each name is imported on first use, so that the command starts without scikit-learn and numba.
_MODULES = {
    "Certificate": "certificate",
    "HubKNNClassifier": "classifier",
    "binomial_tail_inverse": "bound",
    "certify": "certificate",
    "compression_bound": "bound",
    "label_uncertainty": "hubness",
    "predictive_hubness": "hubness",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hubknn' has no attribute {name!r}")
    return getattr(import_module(f"hubknn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
