"""The condensed table holds the user's own cells, runs nothing, and spares the input."""

import codecs
import csv
import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from hubknn.tables import writing
from hubknn.tables.errors import TableError
from hubknn.tables.table import read_table
from hubknn.tables.writing import defuse, write_condensed

HEADER = ["ID", "Mass ", "=note", "influence", "species"]
LABELS = ["$x_1$", "<b>", "=1+1", "NA", "007", "-"]
ROWS = [[f"{i:03}", f"-{i},50", "a;\nb", f"{i % 5} %", LABELS[i % 6]] for i in range(12)]
KEPT, INFLUENCE = np.arange(1, 7), np.arange(6) / 4 - 0.25


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "my [1].csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Title"], HEADER, *ROWS])
    return read_table(tmp_path / "my [1].csv", "species")


def test_csv_has_the_cells_as_typed_but_no_formula(table, tmp_path):
    path, _ = write_condensed(table, KEPT, INFLUENCE, tmp_path)
    with path.open(newline="") as file:
        header, *rows = csv.reader(file, delimiter=";")
    assert path.name == "my [1]_condensed.csv"
    assert header == [
        "ID",
        "Mass ",
        "'=note",
        "influence",
        "species",
        "source_row",
        "influence_new",
    ]
    assert rows[0] == [*ROWS[1], "4", "-0,25"]
    assert [row[4] for row in rows] == ["<b>", "'=1+1", "NA", "007", "-", "$x_1$"]


def test_workbook_has_exact_text_and_real_numbers(table, tmp_path):
    _, path = write_condensed(table, KEPT, INFLUENCE, tmp_path)
    header, *rows = openpyxl.load_workbook(path).active
    assert [cell.value for cell in header[:5]] == HEADER
    assert [cell.value for cell in rows[1]] == ["002", -2.5, "a;\nb", "2 %", "=1+1", 5, 0]
    assert [row[4].value for row in rows] == LABELS[1:] + LABELS[:1]
    assert {cell.data_type for row in (header, *rows) for cell in row} == {"s", "n"}


def test_workbook_input_keeps_its_types(tmp_path):
    rows = [[i / 8, datetime.datetime(2024, 1, 1 + i), None, i % 2] for i in range(12)]
    book = openpyxl.Workbook()
    for row in [["x", "day", "spare", "species"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "my.xlsx")
    table = read_table(tmp_path / "my.xlsx", "species")
    text, path = write_condensed(table, KEPT, INFLUENCE, tmp_path)
    assert [list(row[:4]) for row in openpyxl.load_workbook(path).active.values][1:] == rows[1:7]
    assert text.read_text().splitlines()[1] == "0.125,2024-01-02 00:00:00,,1,3,-0.25"


def test_control_characters_survive_in_the_workbook(table, tmp_path):
    table.grid.cells.loc[4, 2] = "a\x00"
    _, path = write_condensed(table, KEPT, INFLUENCE, tmp_path)
    assert (
        openpyxl.utils.escape.unescape(openpyxl.load_workbook(path).active["C2"].value) == "a\x00"
    )


def test_a_table_too_wide_for_a_sheet_is_written_as_csv_alone(table, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "WORKBOOK_COLUMNS", 6)
    assert [path.suffix for path in write_condensed(table, KEPT, INFLUENCE, tmp_path)] == [".csv"]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=A1", " =A1", '=""'])
def test_formulas_are_defused(text):
    assert defuse(text) == "'" + text


@pytest.mark.parametrize("cell", ["-1.5", "+1,5", "-1e-3", "-5 %", "-$5", "-", "++", "a=b", -2])
def test_numbers_and_signs_are_left_alone(cell):
    assert defuse(cell) == cell


def test_input_is_never_written_over(table, tmp_path):
    before = table.source.path.read_bytes()
    (tmp_path / "my [1]_condensed.csv").hardlink_to(table.source.path)
    with pytest.raises(TableError, match="its own input"):
        write_condensed(table, KEPT, INFLUENCE, tmp_path)
    assert table.source.path.read_bytes() == before


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_byte_order_mark_and_every_digit_are_kept(tmp_path, mark):
    cells = ["0.30000000000000004", "12345678901234567891", "0.1234567890123456789", "007.5"]
    lines = ["x,species", *(f"{cells[i % 4]},{i % 3}" for i in range(12))]
    (tmp_path / "my.csv").write_bytes(mark + "\n".join(lines).encode())
    table = read_table(tmp_path / "my.csv", "species")
    text, book = write_condensed(table, np.arange(4), np.zeros(4), tmp_path)
    assert text.read_bytes().startswith(mark + b"x,")
    assert [line.split(",")[0] for line in text.read_text("utf-8").splitlines()[1:]] == cells
    stored = [row[0] for row in openpyxl.load_workbook(book).active.values][1:]
    assert stored == [0.1 + 0.2, *cells[1:]]


@pytest.mark.parametrize("call", ["open", "replace"])
def test_a_locked_file_leaves_all_earlier_results(table, tmp_path, monkeypatch, call):
    _, book = write_condensed(table, KEPT, INFLUENCE, tmp_path)
    before, unlocked = {path: path.read_bytes() for path in tmp_path.iterdir()}, getattr(Path, call)

    def locked(path, *arguments, **options):  # as on Windows, while Excel has the file open
        if path == book:
            raise PermissionError(13, "Permission denied", str(path))
        return unlocked(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises((TableError, OSError), match="xlsx"):
        patch.setattr(Path, call, locked)
        write_condensed(table, KEPT + 1, INFLUENCE, tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
