"""What a pickled classifier holds: its parameters, plain arrays, and a format number."""

from typing import Any

from hubknn._engine.index import Index
from hubknn.scaling import Ranges

FORMAT = 2  # format 0.1, which came before, carries no number


def pack(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return a classifier's attributes with arrays in place of the package's own classes."""
    state: dict[str, Any] = attributes | {"_format": FORMAT}
    if index := state.get("_index"):
        state["_index"] = index.data, index.metric
    if ranges := state.get("_ranges"):
        state["_ranges"] = tuple(ranges)
    return state


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of a classifier that was stored in this format or an earlier one."""
    attributes = dict(state if "_format" in state else _from_format_0_1(state))
    if (stored_format := attributes.pop("_format")) > FORMAT:
        raise ValueError(
            f"This model was stored in format {stored_format}, but this version of hubknn reads "
            f"formats up to {FORMAT}. Upgrade hubknn to open it."
        )
    if index := attributes.get("_index"):
        attributes["_index"] = Index(*index)
    if ranges := attributes.get("_ranges"):
        attributes["_ranges"] = Ranges(*ranges)
    return attributes


def _from_format_0_1(state: dict[str, Any]) -> dict[str, Any]:
    """That format needs the names `hubknn.neighbours.Index` and `hubknn.scaling.Ranges`."""
    if "_index" in state:
        state = state | {"_n_neighbors": state["n_neighbors"], "_why_void": None, "evidence_": None}
        state["_error_bound"] = state.pop("error_bound_")
    return pack(state)
