"""Reading a user's file into features and classes, and saying what was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hubknn.study.output import as_list
from hubknn.tables import header, identifiers
from hubknn.tables.errors import TableError, paragraphs, quote, quote_some
from hubknn.tables.features import Features, Wishes, choose_features
from hubknn.tables.files import Source, read_rows
from hubknn.tables.header import Grid
from hubknn.tables.labels import as_label, check_classes, check_summaries
from hubknn.tables.names import matching, select

MIN_ROWS = 10
TURNED = "The samples are in columns, so the file's columns are called rows here."


@dataclass(frozen=True)
class Table:
    """A table that was read. Row i of `X` and `y` is row `rows[i]` of the file."""

    source: Source
    turned: bool
    grid: Grid
    features: Features
    rows: np.ndarray
    row_names: pd.Index
    X: pd.DataFrame  # numbers are floats with NaN for gaps; categories are text with "" for gaps
    y: np.ndarray  # positions in `classes`
    classes: np.ndarray  # the labels as text, sorted
    groups: np.ndarray | None
    group_name: str

    @property
    def feature_names(self) -> list[str]:
        """One name per column of `X`."""
        return self.X.columns.tolist()

    def class_sizes(self) -> pd.DataFrame:
        """Return the classes, numbered from 1, with their numbers of rows."""
        sizes = pd.DataFrame({"label": self.classes, "rows": np.bincount(self.y)})
        return sizes.set_axis(pd.RangeIndex(1, len(sizes) + 1, name="class"))

    def describe(self, limit: int) -> list[str]:
        """Say what was done to the columns and the rows, naming at most `limit` in each line."""
        names, features = self.grid.names, self.features
        uses: dict[str, list[str]] = {}
        for position, values in features.values.items():
            if position in features.units:
                unit = features.units[position]
                use = "Numbers" + (f", without the unit {quote(unit)}" if unit else "")
                use += ", with gaps filled by the median" if np.isnan(values).any() else ""
            else:
                use = "Categories" + (", with gaps as one more" if "" in values else "")
            uses.setdefault(use, []).append(names[position])
        for position, reason in features.left_out.items():
            uses.setdefault(f"Left out, as it {reason}", []).append(names[position])
        lines = [f"{use}: {quote_some(columns, limit)}" for use, columns in uses.items()]
        if unused := self.grid.cells.index.difference(self.rows).tolist():
            numbers = quote_some(unused).replace("'", "")
            lines.append(f"Rows left out for a missing label or value: {numbers}")
        if self.group_name and self.groups is not None:
            lines.append(
                f"Groups: {self.groups.max() + 1:,}, by {quote(self.group_name)}. "
                "The rows of a group are always held out together."
            )
        return lines

    def __str__(self) -> str:
        grid, (path, sheet, separator, _) = self.grid, self.source
        layout = f"sheet {quote(sheet)}" if sheet else f"split at {quote(separator)}"
        return paragraphs(
            f"File: {quote(path.name)}, {layout}, decimal mark {quote(self.features.decimal)}, "
            f"header in row {grid.header_row}",
            TURNED if self.turned else "",
            f"Rows: {len(self.y):,}, from row {self.rows[0]} to row {self.rows[-1]}",
            f"Classes: {len(self.classes):,}, in column {quote(grid.names[grid.label])}",
            *self.describe(100),
        )


def read_table(
    data_path: str | Path,
    label_column: str,
    *,
    ignore_columns: Sequence[str] = (),
    keep_columns: Sequence[str] = (),
    category_columns: Sequence[str] = (),
    group_column: str = "",
    skip_rows: Sequence[int] = (),
    drop_incomplete: bool = False,
    check_labels: bool = True,
    sheet: str = "",
    separator: str = "",
    decimal: str = "",
    encoding: str = "utf-8-sig",
) -> Table:
    """Read a CSV, TSV or xlsx file, or raise a `TableError` that says what to change.

    ``docs/your-data.md`` explains the parameters, which are those of the notebook.
    """
    path, label_column = Path(data_path).expanduser(), str(label_column)
    rows, source = read_rows(path, [label_column], str(sheet), separator, encoding)
    if turned := header.has_samples_in_columns(rows, label_column):
        rows = header.turn(rows)
    for number in as_list(skip_rows):
        rows.pop(number, None)
    try:
        grid = header.line_up(rows, source.separator, *header.find_header(rows, label_column))
        names, labels = grid.names, _labels(grid, drop_incomplete)
        ungrouped = str(group_column).lower() == "none" and not matching("none", names)
        wishes = Wishes(
            select(ignore_columns, names, "ignore_columns"),
            select(keep_columns, names, "keep_columns"),
            select(category_columns, names, "category_columns"),
            select([group_column] if group_column and not ungrouped else [], names, "group_column"),
        )
        cells = grid.cells.loc[labels.index].drop(columns=grid.label)
        features = choose_features(cells, names, labels, wishes, decimal, source.separator)
        columns = {names[position]: values for position, values in features.values.items()}
        X = pd.DataFrame(columns, labels.index)
        if drop_incomplete:
            X = X.dropna()
            _check_enough(len(X), "complete rows")
        labels, cells = labels[X.index], grid.cells.loc[X.index]
        header.check_lengths(grid, X.index, max(features.units, default=0))
        if check_labels:
            check_classes(labels, names[grid.label])
            check_summaries(labels, cells[0], X.select_dtypes(float))
    except TableError as error:
        raise TableError(f"{error} {TURNED}" if turned else str(error)) from None
    y, classes = pd.factorize(labels.to_numpy(object), sort=True)

    ids = identifiers.identifier_columns(cells, names, features.identifiers)
    group_name, groups = "", np.arange(len(y)) if ungrouped else None
    if not ungrouped:
        group_name = (
            names[min(wishes.group)] if group_column else identifiers.find_group_column(ids)
        )
    if group_name:
        groups = identifiers.number_groups(cells[names.index(group_name)], group_name)
    where = X.index.to_numpy(), identifiers.name_rows(ids)
    X = X.reset_index(drop=True)
    return Table(source, turned, grid, features, *where, X, y, classes, groups, group_name)


def _labels(grid: Grid, drop_incomplete: bool) -> pd.Series:
    """Return the labels of the rows that have one."""
    name = grid.names[grid.label]
    _check_enough(len(grid.cells), "rows")
    labels = grid.cells[grid.label].map(as_label).rename(name)
    empty = labels == ""
    if 2 * empty.sum() >= len(labels) and not drop_incomplete:
        raise TableError(
            f"Row {empty.idxmax()} has no label in column {quote(name)}, like {empty.sum():,} of "
            f"the {len(labels):,} rows; fill them in, or set drop_incomplete to True."
        )
    labels = labels[~empty]
    _check_enough(len(labels), "labelled rows")
    if labels.nunique() == 1:
        raise TableError(
            f"Every row has the label {quote(labels.iloc[0])} in column {quote(name)}; "
            "set label_column to a column with two classes or more."
        )
    return labels


def _check_enough(n_rows: int, what: str) -> None:
    if n_rows < MIN_ROWS:
        raise TableError(f"data_path needs {MIN_ROWS} {what} or more, and this table has {n_rows}.")
