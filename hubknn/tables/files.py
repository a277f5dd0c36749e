"""The rows of a CSV, TSV or xlsx file, numbered as a spreadsheet shows them."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl

from hubknn.tables.errors import TableError, quote, quote_some
from hubknn.tables.names import match_all, matching

MAX_BYTES = 200_000_000  # after unpacking
MAX_CELLS = 10_000_000
HEAD = 100  # the header must be among this many rows
SEPARATORS = "\t;|, "  # a tie goes to the earlier, since commas may be decimal marks
WORKBOOKS = {".xlsx", ".xlsm"}
OTHER_FORMATS = {
    *(".xls", ".xlsb", ".ods", ".numbers", ".zip", ".parquet", ".json", ".pdf", ".docx"),
    *(".arff", ".sav", ".dta", ".rds", ".rdata", ".mat", ".npy", ".h5", ".feather"),
}

#: Cells by row number. A cell is text, "" if empty; a workbook also has numbers and dates.
Rows = dict[int, list[Any]]


class Source(NamedTuple):
    """A file and how it was read. A workbook has a sheet, and a text file has a separator."""

    path: Path
    sheet: str = ""
    separator: str = ""
    byte_order_mark: bool = False


def read_rows(
    path: Path, names: Sequence[str], sheet: str, separator: str, encoding: str
) -> tuple[Rows, Source]:
    """Return the rows that are not blank. Column `names` help to find the sheet or separator."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise TableError(f"There is no file {str(path.absolute())!r}; check data_path.")
    if suffix in OTHER_FORMATS:
        raise TableError(f"A {suffix} file cannot be read; give data_path a CSV, TSV or xlsx copy.")
    try:
        if suffix in WORKBOOKS:
            return _read_workbook(path, sheet, names)
        text, marked = _read_text(path, encoding)
    except TableError:
        raise
    # A damaged archive or workbook fails with whatever its parser happens to meet.
    except (
        *(OSError, EOFError, zlib.error, zipfile.BadZipFile),
        *(AttributeError, KeyError, SyntaxError, TypeError, ValueError),
    ) as error:
        raise TableError(
            f"{quote(path.name)} cannot be opened as a {suffix} file ({error}); "
            "save it again, without a password or an empty chart sheet, and give that copy as "
            "data_path."
        ) from None
    separator = {"tab": "\t", r"\t": "\t"}.get(separator, separator)
    separator = separator or _find_separator(text, names)
    if len(separator) != 1 or separator in '"\r\n':
        raise TableError(f"separator must be one character or 'tab', not {quote(separator)}.")
    return _numbered(_records(text, separator)), Source(path, "", separator, marked)


def check_size(amount: int, limit: int, unit: str) -> None:
    """Refuse a table that is past a limit."""
    if amount > limit:
        raise TableError(
            f"The table has more than {limit:,} {unit}; give data_path a smaller one, "
            "or call HubKNNClassifier on an array."
        )


def filled(row: Iterable[Any]) -> list[Any]:
    """Return the cells that hold more than spaces."""
    return [cell for cell in row if str(cell).strip()]


def _numbered(rows: Iterable[list[Any]]) -> Rows:
    kept, cells = {}, 0
    for number, row in enumerate(rows, start=1):
        if any(map(str.strip, map(str, row))):
            kept[number] = row
            cells += len(row)
            check_size(cells, MAX_CELLS, "cells")
    return kept


def _read_text(path: Path, encoding: str) -> tuple[str, bool]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    check_size(len(data), MAX_BYTES, "bytes")
    marked = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode(encoding).removeprefix("\ufeff"), marked
    except (UnicodeError, LookupError):
        raise TableError(
            f"{quote(path.name)} is not text in the encoding {quote(encoding)}; set encoding, for "
            "example to 'cp1252' for Excel's CSV or to 'utf-16' for its Unicode Text."
        ) from None


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(text: str, names: Sequence[str]) -> str:
    """Return the separator that splits the most rows into equally many cells.

    One that brings out a wanted name counts double. A space counts less, since prose has spaces.
    """
    lines = list(islice(io.StringIO(text, newline=""), HEAD))

    def merit(separator: str) -> float:
        rows = []
        with suppress(csv.Error):  # the wrong separator leaves a wide row as one overlong cell
            for row in _reader(lines, separator, strict=False):
                rows += [row] if len(row) > 1 else []
        regular = max(Counter(map(len, rows)).values(), default=0)
        return regular * (1 + _mentions(rows[:5], names)) * (0.75 if separator == " " else 1)

    return max(SEPARATORS, key=merit)


def _records(text: str, separator: str) -> Iterator[list[str]]:
    reader, line = _reader(io.StringIO(text, newline=""), separator, strict=True), 1
    try:
        for row in reader:
            if reader.line_num > line and any(_holds_rows(c, len(row), separator) for c in row):
                raise TableError(
                    f"A quotation mark in line {line} swallows the rows down to line "
                    f"{reader.line_num}; remove it, or write out what it stands for."
                )
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"Line {line} cannot be split at {quote(separator)} ({error}); "
            "mend its quotation marks, or set separator."
        ) from None


def _holds_rows(cell: str, width: int, separator: str) -> bool:
    """Tell rows that a stray quotation mark swallowed from a note that runs over several lines."""
    breaks, separators = len(re.findall(r"[\r\n]+", cell)), cell.count(separator)
    if not cell.startswith((separator, "\r", "\n")):  # as it does after a lone ditto mark
        separators -= len(re.findall(rf"{re.escape(separator)} [^\W\d]", cell))  # as in prose
    return breaks > 0 and separators >= max(width - 1, 1) * (breaks + 1) / 2


def _read_workbook(path: Path, sheet: str, names: Sequence[str]) -> tuple[Rows, Source]:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes unpacked")
    with (
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
    ):
        page = _find_sheet(book.worksheets, sheet, names)
        _check_calculated(page, formulas[page.title])
        return _numbered(_values(page)), Source(path, page.title)


def _cells(page: Any, limit: int | None = None) -> Iterator[Any]:
    page.reset_dimensions()  # some programs declare too few rows, which would cut the table short
    return islice(page.iter_rows(), limit)


def _values(page: Any, limit: int | None = None) -> Iterator[list[Any]]:
    return ([_value(cell) for cell in row] for row in _cells(page, limit))


def _value(cell: Any) -> Any:
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # 7 shown as 007
    return "" if cell.value is None else cell.value


def _find_sheet(pages: list[Any], sheet: str, names: Sequence[str]) -> Any:
    """Return the sheet so named, or else the only one that mentions a wanted column."""
    titles = [page.title for page in pages]
    if sheet:
        found = [pages[i] for i in matching(sheet, titles)]
    else:
        found = [page for page in pages if _mentions(_values(page, HEAD), names)] or pages
    if len(found) != 1:
        raise TableError(
            f"The workbook has the sheets {quote_some(titles)}; "
            f"set sheet to the one to read, which needs the column {quote(names[0])}."
        )
    return found[0]


def _mentions(rows: Iterable[list[Any]], names: Sequence[str]) -> bool:
    return any(match_all(names, {cell for row in rows for cell in row}))


def _check_calculated(values: Any, formulas: Any) -> None:
    """Refuse formulas saved without results, whose columns would pass for empty ones."""
    for results, sources in zip(_cells(values, HEAD), _cells(formulas, HEAD), strict=True):
        for result, source in zip(results, sources, strict=True):
            if source.data_type == "f" and result.value is None and result.data_type == "n":
                raise TableError(
                    f"Cell {source.coordinate} holds a formula that was never calculated; save the "
                    "workbook from a spreadsheet program and give that copy as data_path."
                )
