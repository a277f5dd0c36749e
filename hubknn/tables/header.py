"""Finding the header among a file's rows, and lining up the rows below it."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import pandas as pd

from hubknn.tables.errors import TableError, quote, quote_some
from hubknn.tables.files import HEAD, MAX_CELLS, Rows, check_size, filled
from hubknn.tables.names import IDENTIFIER, matching, words
from hubknn.tables.numerals import Numerals

NO_LABEL = -1


class Grid(NamedTuple):
    """A table's cells as the file has them."""

    header: list[str]
    header_row: int
    cells: pd.DataFrame  # the index holds row numbers, the columns count from 0
    label: int  # the position of the label column
    short: dict[int, int]  # the lengths of the rows of a text file that end early

    @property
    def names(self) -> list[str]:
        """The header without stray spaces, and with a name of its own for every column."""
        seen: Counter[str] = Counter()
        names = []
        for number, cell in enumerate(self.header, start=1):
            name = " ".join(cell.split()) or f"unnamed {number}"
            while seen[name]:
                seen[name] += 1
                name = f"{name} ({seen[name]})"
            seen[name] += 1
            names.append(name)
        return names


def has_samples_in_columns(rows: Rows, label_column: str) -> bool:
    """Tell whether the first column holds names, and the label's name starts a row of classes."""
    first = [row[0] for row in rows.values()]
    found = matching(label_column, first)
    if len(found) != 1 or 2 * len(set(first)) <= len(first):
        return False
    return _like_classes(filled(list(rows.values())[found[0]][1:]))


def turn(rows: Rows) -> Rows:
    """Swap rows and columns, passing over a title."""
    widths = Counter(map(len, rows.values()))
    width = widths.most_common(1)[0][0]
    lines = list(rows.values())
    while 2 * len(filled(lines[0])) < width and len(lines) > 2:
        del lines[0]
    if len(lines[0]) == width - 1:  # R writes no name above its row names
        lines[0] = ["", *lines[0]]
    columns = enumerate(zip_longest(*lines, fillvalue=""), start=1)
    return {number: list(column) for number, column in columns if filled(column)}


def find_header(rows: Rows, label_column: str) -> tuple[int, int]:
    """Return the number of the first row to name the label column, and that column's position."""
    top = _header_row(rows, label_column)
    label, *twins = matching(label_column, map(str, rows[top]))
    if twins:
        raise TableError(
            f"Columns {label + 1} and {twins[0] + 1} both answer to the label_column "
            f"{quote(label_column)}; rename one of them."
        )
    return top, label


def line_up(rows: Rows, separator: str, top: int, label: int = NO_LABEL) -> Grid:
    """Return the rows below the header, which is row `top`."""
    header = [str(name) for name in rows[top]]
    body = {number: row for number, row in rows.items() if number > top}
    if not body:
        raise TableError(f"No rows follow the header in row {top}; check data_path.")
    if separator and _has_row_names(header, list(body.values()), label):
        header, label = ["", *header], label + (label != NO_LABEL)
    width = len(header)
    for number, row in body.items():
        if len(row) > width and filled(row[width:]):
            if separator:
                raise TableError(
                    f"Row {number} has {len(row)} cells but the header in row {top} has {width}; "
                    f"name every column and quote cells that contain {quote(separator)}, "
                    "or set separator or skip_rows."
                )
            width = len(row)  # a workbook's cells cannot slip: this column just has no name
    check_size(width * len(body), MAX_CELLS, "cells")
    padded = [
        row if len(row) == width else (row + [""] * width)[:width]
        for row in [header, *body.values()]
    ]
    cells = pd.DataFrame(padded[1:], index=list(body), dtype=object)
    short = {number: len(row) for number, row in body.items() if separator and len(row) < width}
    grid = Grid(padded[0], top, cells, label, short)
    if label != NO_LABEL:
        _check_header(grid)
    return grid


def check_lengths(grid: Grid, rows: pd.Index, needed: int) -> None:
    """Refuse rows that end before the position `needed`, since their cells may have slipped."""
    for row, length in grid.short.items():
        if length <= needed and row in rows:
            raise TableError(
                f"Row {row} has only {length} of {len(grid.header)} cells, so they may be in the "
                "wrong columns; add a separator for each empty cell, or list the row in skip_rows."
            )


def _like_classes(cells: Sequence[Any]) -> bool:
    return 2 <= len(set(cells)) <= len(cells) / 2


def _has_row_names(header: list[str], body: list[list[str]], label: int) -> bool:
    """Tell whether every row begins with a name that has no column of its own, as R writes it."""
    if any(len(row) != len(header) + 1 for row in body) or IDENTIFIER.search(words(header[0])):
        return False
    first = [row[0] for row in body]
    if len(set(first)) < len(first) or (Numerals(first).values(".") % 1 > 0).any():
        return False
    if filled(row[-1] for row in body):
        return True
    # Either the last column is empty, or the rows end with a spare separator.
    as_is, shifted = (_like_classes([row[i] for row in body]) for i in (label, label + 1))
    if label == NO_LABEL or (as_is and shifted):
        raise TableError(
            "Every row has one cell more than the header; if the first cells are row names, as R "
            "writes them, add a name for them to the header, and otherwise add one at its end."
        )
    return shifted


def _check_header(grid: Grid) -> None:
    """Refuse a label column whose name is also among its values, unless by coincidence."""
    name = grid.header[grid.label]
    for row in grid.cells.index[grid.cells[grid.label].map(str) == name][:1]:
        if Numerals(grid.header).share >= 0.5:
            raise TableError(
                f"{quote(name)} is a value in row {grid.header_row}, not the name of a column; "
                "set label_column to a name in the header row, adding one if there is none."
            )
        if len(set(grid.cells.loc[row]) & set(filled(grid.header))) > 1:
            raise TableError(f"Row {row} repeats the header; list it in skip_rows.")


def _header_row(rows: Rows, label_column: str) -> int:
    head = {number: filled(row) for number, row in islice(rows.items(), HEAD)}
    if not head:
        raise TableError("The table is empty; check data_path.")
    widest = max(map(len, head.values()))
    for number, names in head.items():
        if 2 * len(names) > widest and matching(label_column, names):
            return number
        if len(names) == widest:  # titles are narrower than the table
            break
    number = next(n for n, names in head.items() if len(names) >= min(widest, max(widest - 1, 2)))
    names = [str(name) for name in head[number]]
    close = get_close_matches(label_column, names, n=1, cutoff=0.7)
    below = [row for n, row in head.items() if n > number]
    recurs = any(str(a) == b for row in below for a, b in zip(row, names, strict=False))
    if not close and (recurs or Numerals(names).share == 1):
        raise TableError(
            f"The table seems to have no header, as row {number} holds values "
            f"({quote_some(names, 5)}); add a first row that names the columns, with "
            f"{quote(label_column)} above the classes."
        )
    advice = "skip_rows if that is not the header" if widest > 1 else "separator if they are fused"
    raise TableError(
        f"No column is named {quote(label_column)}, as row {number} holds "
        f"{quote_some(names, 40)}; set label_column to "
        f"{quote(close[0]) if close else 'one of these'}, or {advice}."
    )
