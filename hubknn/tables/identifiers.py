"""Naming rows by the table's own identifier, and grouping those that share one."""

import numpy as np
import pandas as pd

from hubknn.tables.errors import TableError, quote
from hubknn.tables.features import as_categories
from hubknn.tables.names import BEING, PLACE, words

MIN_GROUPS = 4  # one to hold out, and three to choose the settings on


def identifier_columns(cells: pd.DataFrame, names: list[str], positions: list[int]) -> pd.DataFrame:
    """Return the identifiers as text, those of people and animals first. A postcode is none."""
    positions = [i for i in positions if not PLACE.search(words(names[i]))]
    positions.sort(key=lambda i: not BEING.search(words(names[i])))
    columns = {names[i]: as_categories(cells[i].to_numpy()) for i in positions}
    return pd.DataFrame(columns, cells.index, dtype=object)


def name_rows(identifiers: pd.DataFrame) -> pd.Index:
    """Return a different name for each row: an identifier, its row number, or both."""
    rows = identifiers.index
    for name, column in identifiers.items():
        if column.is_unique and column.all():
            return pd.Index(column, name=name)
    for name, column in identifiers.items():
        return pd.Index([f"{text} (row {row})".strip() for row, text in column.items()], name=name)
    return rows.rename("row")


def find_group_column(identifiers: pd.DataFrame) -> str:
    """Return the first identifier that repeats, unless it only tells a few sites or runs apart."""
    for name, column in identifiers.items():
        known = column[column != ""]
        if not known.is_unique and (known.nunique() >= MIN_GROUPS or BEING.search(words(name))):
            return name
    return ""


def number_groups(cells: pd.Series, name: str) -> np.ndarray:
    """Return each row's group. A row without an identifier is a group of its own."""
    texts = as_categories(cells.to_numpy())
    groups = np.where(texts == "", -1 - np.arange(len(texts)), pd.factorize(texts)[0])
    if (count := len(set(groups))) < MIN_GROUPS:
        raise TableError(
            f"Column {quote(name)} puts the rows in {count} groups, and testing on new groups "
            f"takes at least {MIN_GROUPS}; set group_column to another column, or to 'none' if "
            "every row is a case of its own."
        )
    return pd.factorize(groups)[0]
