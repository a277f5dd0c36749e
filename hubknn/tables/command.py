"""`hubknn predict`, which labels the rows of a file with a saved model."""

import argparse
import re
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from hubknn.runner.deliver import write_all
from hubknn.tables.errors import TableError, paragraphs, quote, quote_some
from hubknn.tables.files import HEAD, Source, read_rows
from hubknn.tables.header import Grid, check_lengths, line_up, turn
from hubknn.tables.labels import as_label
from hubknn.tables.model import Category, Model
from hubknn.tables.model_file import load_model
from hubknn.tables.names import match_all, matching
from hubknn.tables.writing import as_file, check_not_among

_OPTIONS = {
    "sheet": "the sheet of a workbook",
    "separator": "one character, or 'tab'",
    "decimal": "'point' or 'comma'",
    "encoding": "of a text file, such as cp1252 (default: UTF-8)",
}


def main(argv: list[str]) -> None:
    """Label the rows of a table with a model that notebook 08 saved."""
    parser = argparse.ArgumentParser(prog="hubknn predict", description=main.__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL", help="such as my_model.json")
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV, TSV or xlsx file")
    parser.add_argument("--out", type=Path, required=True, help="the CSV, TSV or xlsx to write")
    for name, explanation in _OPTIONS.items():
        parser.add_argument(f"--{name}", default="", help=explanation)
    parser.add_argument("--skip-rows", type=int, nargs="+", default=[], metavar="ROW")
    try:
        print(_predict(parser.parse_args(argv)))
    except TableError as error:  # its advice names the notebook's parameters
        message = re.sub(rf"(?<=set )({'|'.join(_OPTIONS)})\b", r"--\1", str(error))
        message = message.replace("skip_rows", "--skip-rows").replace("data_path", "TABLE")
        raise TableError(message) from None


def _predict(options: argparse.Namespace) -> str:
    out = options.out.expanduser()
    check_not_among([out], options.table.expanduser(), options.model.expanduser())
    if out.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):
        raise TableError(f"--out must end in .csv, .tsv, .txt or .xlsx, unlike {quote(out.name)}.")
    model = load_model(options.model)
    grid, source = _read(model, options)
    features, decimal = model.read(
        grid.cells.set_axis(grid.names, axis="columns"), options.decimal, source.separator
    )
    answers = model.classify(features)
    write_all({out: as_file(out, source, decimal, grid.header, grid.cells, answers)})

    lines = [f"Labelled {len(answers):,} rows in {out}"]
    if gaps := features.columns[features.isna().any()].tolist():
        lines.append(f"Gaps were filled in: {quote_some(gaps)}")
    for column in model.columns:
        values = features[column.name].to_numpy()
        if isinstance(column, Category) and len(new := pd.unique(values[column.codes(values) < 0])):
            lines.append(f"New in {quote(column.name)}, so like no category: {quote_some(new, 5)}")
    for position in matching(model.label_column, grid.names)[:1]:
        labels = grid.cells[position].map(as_label)
        if len(right := (labels == answers["prediction"])[labels != ""]):
            lines.append(f"Accuracy: {right.mean():.1%} ({right.sum():,} of {len(right):,} rows)")
        if unknown := sorted(set(labels) - {"", *model.labels}):
            lines.append(f"Labels that the model does not have: {quote_some(unknown, 5)}")
    return paragraphs(*lines)


def _read(model: Model, options: argparse.Namespace) -> tuple[Grid, Source]:
    """Read the new rows, finding their header by the names of the model's columns."""
    names, encoding = [column.name for column in model.columns], options.encoding or "utf-8-sig"
    path = options.table.expanduser()
    rows, source = read_rows(path, names, options.sheet, options.separator, encoding)

    def count(cells: list[Any]) -> int:
        return sum(map(bool, match_all(names, cells)))

    def header_row() -> int:
        head = list(islice(rows, HEAD))
        complete = next((number for number in head if count(rows[number]) == len(names)), 0)
        return complete or max(head, key=lambda number: count(rows[number]), default=0)

    found = count(rows.get(header_row(), []))
    if found < len(names) and count([row[0] for row in rows.values()]) > found:
        rows = turn(rows)
    rows = {number: row for number, row in rows.items() if number not in options.skip_rows}
    if not count(rows.get(top := header_row(), [])):
        model.find([])  # names the columns that are missing
    grid = line_up(rows, source.separator, top)
    check_lengths(grid, grid.cells.index, max(model.find(grid.names)))
    return grid, source
