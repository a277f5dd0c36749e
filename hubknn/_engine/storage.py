"""What a pickled classifier holds: its parameters, plain arrays, and a format number."""

from typing import Any

FORMAT = 2  # format 0.1, which came before, carries no number


def upgraded(state: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return a stored state in today's format. Parameters that it lacks get their defaults."""
    state = defaults | state
    stored_format = state.pop("_format", None)
    if stored_format is None:
        _upgrade_from_0_1(state)
    elif stored_format > FORMAT:
        raise ValueError(
            f"This model was stored in format {stored_format}, but this version of hubknn reads "
            f"formats up to {FORMAT}. Upgrade hubknn to open it."
        )
    return state


def _upgrade_from_0_1(state: dict[str, Any]) -> None:
    """That format names the classes `hubknn.neighbours.Index` and `hubknn.scaling.Ranges`."""
    if "_index" not in state:  # it was never fitted
        return
    index, ranges = state.pop("_index"), state["_ranges"]
    state["_references"], state["_metric"] = index.data, index.metric
    state["_ranges"] = None if ranges is None else tuple(ranges)
