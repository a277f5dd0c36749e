"""A condensed classifier as plain data, and how it labels new rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hubknn.neighbours import nearest, vote
from hubknn.tables.errors import TableError, quote, quote_some
from hubknn.tables.features import as_categories
from hubknn.tables.names import match_all
from hubknn.tables.numerals import Numerals, find_decimal

METRICS = ("euclidean", "manhattan", "cosine", "correlation")
BATCH_VALUES = 2**22  # so many values of new rows are encoded at once
LARGEST = 1e140  # the squares of larger values would overflow


@dataclass(frozen=True)
class Number:
    """A column of numbers. A gap becomes `fill`, and then x becomes x · factor + offset."""

    name: str
    unit: str
    fill: float
    factor: float
    offset: float

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return the column's one coordinate."""
        with np.errstate(over="ignore"):
            scaled = np.where(np.isnan(values), self.fill, values) * self.factor + self.offset
        return scaled.clip(-LARGEST, LARGEST)[:, None]


@dataclass(frozen=True)
class Category:
    """A column of categories, where "" is a gap. `unused` ones were seen but not selected."""

    name: str
    categories: list[str]
    unused: list[str]

    def codes(self, values: np.ndarray) -> np.ndarray:
        """Return positions in `categories + unused`, or −1 for a value that was never seen."""
        rows, distinct = pd.factorize(values)
        found = match_all(distinct, self.categories + self.unused)
        return np.array([places[0] if places else -1 for places in found], int)[rows]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return one coordinate for each category. Any other value is 0 in all of them."""
        return self.codes(values)[:, None] == np.arange(len(self.categories))


Column = Number | Category


@dataclass
class Model:
    """The references, with all that it takes to compare new rows with them."""

    label_column: str
    n_neighbors: int
    metric: str
    columns: list[Column]
    names: list[str]
    labels: list[str]
    references: pd.DataFrame  # their values before encoding
    certificate: dict[str, Any] = field(default_factory=dict)

    def predict(self, rows: pd.DataFrame, *, decimal: str = "") -> pd.DataFrame:
        """Return the `prediction`, `nearest_reference` and `distance` of each row.

        Columns are found by name. Their cells may be numbers, or text as a file holds it.
        """
        return self.classify(self.read(rows, decimal)[0])

    def read(
        self, rows: pd.DataFrame, decimal: str = "", separator: str = ","
    ) -> tuple[pd.DataFrame, str]:
        """Return the columns that are needed, as numbers and categories, and the decimal mark."""
        cells = rows.iloc[:, self.find(rows.columns)].to_numpy(object, na_value="", copy=True).T
        pairs = list(zip(self.columns, cells, strict=True))
        numerals = {c.name: Numerals(values) for c, values in pairs if isinstance(c, Number)}
        decimal, features = find_decimal(numerals, separator, decimal), {}
        for column, values in pairs:
            if isinstance(column, Category):
                features[column.name] = as_categories(values)
            elif (unit := numerals[column.name].unit) not in ("", column.unit):
                raise TableError(
                    f"Column {quote(column.name)} is in {quote(unit)}, but the model learnt it "
                    f"{f'in {quote(column.unit)}' if column.unit else 'without a unit'}; "
                    "convert it, and write the numbers alone."
                )
            else:
                features[column.name] = numerals[column.name].checked(
                    decimal, column.name, rows.index
                )
        return pd.DataFrame(features, rows.index), decimal

    def find(self, names: Iterable[Any]) -> list[int]:
        """Return the position among `names` of each column that the model needs."""
        wanted = [column.name for column in self.columns]
        found = dict(zip(wanted, match_all(wanted, names), strict=True))
        if absent := [name for name in wanted if not found[name]]:
            raise TableError(
                f"The new rows lack columns that the model needs: {quote_some(absent)}."
            )
        if twice := [name for name in wanted if len(found[name]) > 1]:
            raise TableError(f"Several columns answer to the name {quote(twice[0])}; rename one.")
        return [found[name][0] for name in wanted]

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        """Return the points between which distances are measured."""
        parts = [column.encode(features[column.name].to_numpy()) for column in self.columns]
        return np.hstack(parts, dtype=float)

    def classify(self, features: pd.DataFrame) -> pd.DataFrame:
        """Do the work of `predict` for rows that have been `read`."""
        step = BATCH_VALUES // max(self._points.shape[1], self.n_neighbors) + 1
        batches = (features.iloc[i : i + step] for i in range(0, max(len(features), 1), step))
        codes, classes = pd.factorize(np.array(self.labels, object))
        answers = []
        for batch in batches:
            distances, near = nearest(
                self.encode(batch), self._points, self.n_neighbors, self.metric
            )
            answer = {
                "prediction": classes[vote(codes[near])],
                "nearest_reference": np.array(self.names, object)[near[:, 0]],
                "distance": distances[:, 0],
            }
            answers.append(pd.DataFrame(answer, batch.index))
        return pd.concat(answers)

    @cached_property
    def _points(self) -> np.ndarray:
        return self.encode(self.references)
