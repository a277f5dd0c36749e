"""Writing rows with the user's own cells, every digit of them, and none that runs as a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from hubknn.runner.deliver import write_all
from hubknn.tables.errors import TableError
from hubknn.tables.files import Source
from hubknn.tables.model import Model
from hubknn.tables.model_file import to_json
from hubknn.tables.names import new_name
from hubknn.tables.numerals import NUMBER, TO_PYTHON
from hubknn.tables.table import Table

WORKBOOK_COLUMNS, WORKBOOK_ROWS = 16_384, 1_048_576  # the most that a sheet can hold


def defuse(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run if it met it in a CSV file."""
    if not isinstance(cell, str) or not re.match(r"\s*[-+=@]++.", cell, re.DOTALL):
        return cell
    amount = re.sub(r"[%$€£\s]", "", cell)
    return cell if any(number.fullmatch(amount) for number in NUMBER.values()) else "'" + cell


def check_not_among(outputs: Iterable[Path], *inputs: Path) -> None:
    """Refuse to go on if one of the `outputs` is an input, under whatever name."""
    for path in outputs:
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise TableError(
                f"This would write over its own input, {str(path)!r}; "
                "choose another place with --out, or rename the input."
            )


def result_paths(table: Table, folder: Path) -> list[Path]:
    """Return the paths of the condensed table as text and as a workbook, and of the model."""
    stem = Path(table.source.path.name.removesuffix(".gz")).stem
    text = "tsv" if table.source.separator == "\t" else "csv"
    return [
        folder / f"{stem}_{end}" for end in (f"condensed.{text}", "condensed.xlsx", "model.json")
    ]


def check_not_input(table: Table, folder: Path, *patterns: str) -> None:
    """Refuse, before anything is written, a result that is the input or is locked.

    The results are the `result_paths` and the files in `folder` that match `patterns`.
    """
    paths = result_paths(table, folder) + [p for each in patterns for p in folder.glob(each)]
    check_not_among(paths, table.source.path)
    for path in filter(Path.exists, paths):
        try:
            path.open("r+b").close()
        except OSError:
            raise TableError(
                f"{str(path)!r} is locked or read-only; close it in the other program, or move it."
            ) from None


def write_condensed(
    table: Table,
    references: np.ndarray,
    influence: np.ndarray,
    folder: Path,
    model: Model | None = None,
) -> list[Path]:
    """Write the rows at the positions `references`, and the model: either all files or none."""
    check_not_input(table, folder)
    text, book, saved = paths = result_paths(table, folder)
    cells = table.grid.cells.loc[table.rows[references]]
    added = pd.DataFrame({"source_row": cells.index, "influence": influence.round(6)}, cells.index)
    content = table.source, table.features.decimal, table.grid.header, cells, added
    files = {text: as_file(text, *content)}
    if cells.shape[1] + added.shape[1] <= WORKBOOK_COLUMNS:
        files[book] = as_file(book, *content, numbers=table.features.units)
    if model is not None:
        files[saved] = to_json(model).encode()
    write_all(files, remove=[path for path in paths if path not in files])
    return list(files)


def as_file(
    path: Path,
    source: Source,
    decimal: str,
    header: list[str],
    cells: pd.DataFrame,
    added: pd.DataFrame,
    numbers: Iterable[int] = (),
) -> bytes:
    """Return the user's `cells` and the `added` columns, in the format that `path` stands for.

    A workbook holds every text exactly, and has real numbers in the columns `numbers`. A text
    file has the separator, decimal mark and byte-order mark of its source.
    """
    header = [*header, *(new_name(name, header) for name in added)]
    columns = [*cells.to_numpy().T.tolist(), *(added[name].tolist() for name in added)]
    if path.suffix.lower() == ".xlsx":
        for position in numbers:
            columns[position] = [_as_number(cell, decimal) for cell in columns[position]]
        title = "labelled" if "prediction" in added else "condensed"
        return _workbook([header, *zip(*columns, strict=True)], title)
    separator = "\t" if path.suffix.lower() == ".tsv" else source.separator or ","
    if path.suffix.lower() == ".csv" and separator in "\t ":
        separator = ","
    writer = csv.writer(text := io.StringIO(newline=""), delimiter=separator)
    writer.writerow(map(defuse, header))
    writer.writerows(zip(*(_spelt(column, decimal) for column in columns), strict=True))
    return text.getvalue().encode("utf-8-sig" if source.byte_order_mark else "utf-8")


def _spelt(column: list[Any], decimal: str) -> list[Any]:
    if set(map(type, column)) == {str}:
        # Digits and their marks cannot be formulas, and most columns hold nothing else.
        if not re.search(r"[^-\d.,\n]|-(?<!\n-)", "\n" + "\n".join(column)):
            return column
        return list(map({cell: defuse(cell) for cell in set(column)}.get, column))
    return [repr(c).replace(".", decimal) if isinstance(c, float) else defuse(c) for c in column]


def _as_number(cell: Any, decimal: str) -> Any:
    """Return a text as a number, unless that would lose one of its digits."""
    if not isinstance(cell, str) or not NUMBER[decimal].fullmatch(cell.strip()):
        return cell
    text = cell.strip().translate(TO_PYTHON[decimal])
    exact = Decimal(text) == Decimal(repr(float(text))) and not re.match(r"0\d", text)
    return float(text) if exact else cell


def _workbook(rows: list[Any], title: str) -> bytes:
    if len(rows) > WORKBOOK_ROWS or len(rows[0]) > WORKBOOK_COLUMNS:
        raise TableError("The rows do not fit on a sheet; write a CSV file instead.")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet(title)

    def typed(value: Any) -> Any:
        if type(value) in (int, float) and math.isfinite(value):
            cell = WriteOnlyCell(page, repr(value).removesuffix(".0"))
            cell.data_type = "n"  # openpyxl would round the number itself to 16 digits
            return cell
        if not isinstance(value, str):
            return value
        # _x0000_ is how a workbook spells the control characters that XML forbids.
        cell = WriteOnlyCell(
            page, ILLEGAL_CHARACTERS_RE.sub(lambda m: f"_x{ord(m[0]):04X}_", value)
        )
        cell.data_type, cell.quotePrefix = "s", value != defuse(value)
        return cell if value else None

    for row in rows:
        page.append([typed(value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
