"""The JSON file of a model, which ``docs/your-data.md`` describes. A received one is untrusted."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hubknn.tables.errors import TableError, quote
from hubknn.tables.files import MAX_BYTES
from hubknn.tables.model import METRICS, Category, Column, Model, Number

FORMAT = 1
MOST_VALUES = 100_000_000  # in the encoded references


def to_json(model: Model) -> str:
    """Return the text of the model's file, with one line for each column and reference."""
    values = model.references.to_numpy(object, na_value=None, copy=True).tolist()
    settings = {
        "format": FORMAT,
        "label_column": model.label_column,
        "n_neighbors": model.n_neighbors,
        "metric": model.metric,
        "certificate": model.certificate,
    }
    lists = {
        "columns": [{"kind": type(c).__name__.lower()} | asdict(c) for c in model.columns],
        "references": [
            {"name": name, "label": label, "values": row}
            for name, label, row in zip(model.names, model.labels, values, strict=True)
        ],
    }
    dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    parts = [f' "{key}": {dump(value)}' for key, value in settings.items()]
    for key, items in lists.items():
        parts.append(f' "{key}": [\n  ' + ",\n  ".join(map(dump, items)) + "\n ]")
    return "{\n" + ",\n".join(parts) + "\n}\n"


def load_model(path: str | Path) -> Model:
    """Open a model that notebook 08 saved. The file is only ever read as data, and is checked."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    try:
        _require(len(text) <= MAX_BYTES, f"it has more than {MAX_BYTES:,} bytes")
        data = json.loads(text)
        if (number := _typed(data["format"], int)) <= FORMAT:
            _require(number == FORMAT, "its format number is unknown")
            return _from_data(data)
    except KeyError as error:
        raise TableError(f"{quote(path.name)} is not a hubknn model: it lacks {error}.") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise TableError(f"{quote(path.name)} is not a hubknn model: {error}.") from None
    raise TableError(
        f"{quote(path.name)} has format {number}, and this version of hubknn reads up to format "
        f"{FORMAT}; upgrade hubknn."
    )


def _from_data(data: dict[str, Any]) -> Model:
    columns = [_column(entry) for entry in _typed(data["columns"], list)]
    references = _typed(data["references"], list)
    k, metric = _typed(data["n_neighbors"], int), data["metric"]
    width = sum(len(c.categories) if isinstance(c, Category) else 1 for c in columns)
    _require(0 < len({c.name for c in columns}) == len(columns), "its columns need different names")
    _require(1 <= k <= len(references), "n_neighbors must be from 1 to the number of references")
    _require(0 < width * len(references) <= MOST_VALUES, "it is empty or too large")
    _require(metric in METRICS, f"the metric {quote(metric)} is unknown")
    rows = [_typed(reference["values"], list) for reference in references]
    _require({len(row) for row in rows} == {len(columns)}, "a reference needs a value per column")
    values = {
        column.name: [_typed(cell, str) for cell in cells]
        if isinstance(column, Category)
        else [np.nan if cell is None else _typed(cell, float) for cell in cells]
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
    }
    names, labels = ([_typed(r[key], str) for r in references] for key in ("name", "label"))
    label_column, certificate = _typed(data["label_column"], str), _typed(data["certificate"], dict)
    return Model(label_column, k, metric, columns, names, labels, pd.DataFrame(values), certificate)


def _column(entry: dict[str, Any]) -> Column:
    name = _typed(entry["name"], str)
    if entry["kind"] == "number":
        numbers = (_typed(entry[key], float) for key in ("fill", "factor", "offset"))
        return Number(name, _typed(entry["unit"], str), *numbers)
    _require(entry["kind"] == "category", f"the kind of column {quote(name)} is unknown")
    lists = (_typed(entry[key], list) for key in ("categories", "unused"))
    return Category(name, *([_typed(text, str) for text in texts] for texts in lists))


def _typed(value: Any, kind: type) -> Any:
    """Return a value from the file, if it is of this kind. A number must be finite."""
    value = float(value) if kind is float and type(value) is int else value
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{quote(value)} is not a valid {kind.__name__}")
    return value.encode().decode() if isinstance(value, str) else value  # refuses surrogates


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
