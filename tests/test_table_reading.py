"""A table as people save it gives the clean file's result, or one sentence that says what to do."""

import csv
import datetime
import gzip
import json
import re
import zipfile

import numpy as np
import openpyxl
import pytest

from hubknn.shipped import DATA
from hubknn.study.datasets import load
from hubknn.tables import files
from hubknn.tables.errors import TableError
from hubknn.tables.table import read_table

N = 24
X = np.array([[(7 * i % 11 - 4) / 4, 900.5 + 25 * (5 * i % 13)] for i in range(N)])
LABELS = ["oak", "elm", "ash"] * 8
CLEAN = "length,mass,species\n" + "".join(
    f"{a},{b},{label}\n" for (a, b), label in zip(X, LABELS, strict=True)
)
ROWS = [["length", "mass", "species"], *([*x, c] for x, c in zip(X.tolist(), LABELS, strict=True))]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a CSV file, or a dict of sheets as a workbook, and read it."""

    def save_and_read(content, label_column="species", name="", **parameters):
        path = tmp_path / (name or ("t.xlsx" if isinstance(content, dict) else "t.csv"))
        if isinstance(content, dict):
            workbook(content).save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, label_column, **parameters)

    return save_and_read


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    return book


def as_csv(rows):
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def with_column(name, values, first=False):
    pairs = zip(ROWS, [name, *values], strict=True)
    return as_csv([cell, *row] if first else [*row, cell] for row, cell in pairs)


def with_labels(labels):
    return as_csv([*row[:2], c] for row, c in zip(ROWS, ["species", *labels], strict=True))


def assert_clean(table):
    np.testing.assert_array_equal(table.X, X)
    assert table.classes[table.y].tolist() == LABELS


def r_style(rows, separator):
    """Write rows as R's write.table does, with row names that have no name above them."""
    lines = [rows[0], *([str(number), *row] for number, row in enumerate(rows[1:], start=1))]
    return "".join(separator.join(map(json.dumps, line)) + "\n" for line in lines)


def summarised(names=("Avg", "SD", "Min", "Max")):
    statistics = X.mean(axis=0), X.std(axis=0, ddof=1), X.min(axis=0), X.max(axis=0)
    return as_csv([*s.round(2), name] for s, name in zip(statistics, names, strict=False))


TURNED = [["gene", *(f"tree{i}" for i in range(N))], *map(list, zip(*ROWS, strict=True))]


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "commas in names too": GERMAN.replace("length;mass", "length, cm;mass, g"),
    "quoted decimal commas": as_csv(csv.reader(GERMAN.splitlines(), delimiter=";")),
    "thousands points": re.sub(r";1(\d{3})", r";1.\1", GERMAN),
    "thousands spaces": re.sub(r";1(\d{3})", ";1\u00a0\\1", GERMAN),
    "thousands commas": re.sub(r",1(\d{3}\.5)", r',"1,\1"', CLEAN),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "a unit": CLEAN.replace(".5,oak", ".5 kg,oak")
    .replace("5,elm", "5kg,elm")
    .replace("5,ash", "5 kg,ash"),
    "a currency": re.sub(r",(\d+\.5)", r",$\1", CLEAN),
    "per cent": re.sub(r"(\d);(\d)", r"\1 %;\2", GERMAN),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "letter case": CLEAN.replace("species", "SPECIES"),
    "blank rows": "\n" + CLEAN.replace("ash\n", "ash\n,,\n \n"),
    "a title": "Trees, by species\n\n" + CLEAN.replace("\n", ",,\n"),
    "a title that is the label's name": "Species,,\n" + CLEAN,
    "a separator line": "sep=;\n" + GERMAN,
    "a line break in a note": with_column(
        "note", [f"seen, tall, old\n{i}, sure" for i in range(N)]
    ),
    "spaces": CLEAN.replace(",", " "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "R's row names": r_style(ROWS, "\t"),
    "R's spaces": r_style(ROWS, " "),
    "R's row names and an empty last column": r_style(
        [[*ROWS[0], "note"], *([*row, ""] for row in ROWS[1:])], "\t"
    ),
    "a spare separator after each row": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "samples in columns": as_csv(TURNED),
    "samples in columns, under a title": "Trees\n" + as_csv(TURNED),
    "samples in columns, from R": as_csv([TURNED[0][1:], *TURNED[1:]]),
    "samples in columns, the label first": {"a": [TURNED[3], *TURNED[1:3]]},
    "a footnote": CLEAN + "Source: the survey of 2024\n",
    "a workbook": {"a": ROWS},
    "an indented workbook": {"a": [["Trees"], [], *([None, *row] for row in ROWS)]},
    "a sheet of notes first": {"notes": [["See the next sheet"]], "a": ROWS},
    "a note beside the table": {"a": [*ROWS[:3], [*ROWS[3], None, "check"], *ROWS[4:]]},
    "numbers stored as text": {"a": [[str(cell) for cell in row] for row in ROWS]},
    "decimal commas beside numbers": {"a": [[a, str(b).replace(".", ","), c] for a, b, c in ROWS]},
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_variant_gives_the_clean_result(read, content):
    assert_clean(read(content))


SETTLED = {
    "a Windows encoding": (
        ("Bäume\n" + CLEAN).encode("cp1252"),
        "not text",
        {"encoding": "cp1252"},
    ),
    "UTF-16": (CLEAN.encode("utf-16"), "not text", {"encoding": "utf-16"}),
    "colons": (CLEAN.replace(",", ":"), "'length:mass:species'", {"separator": ":"}),
    "a wrong name": (CLEAN.replace("species", "kind"), "'mass', 'kind'", {"label_column": "kind"}),
    "units": (CLEAN.replace("\n", "\ncm,g,name\n", 1), "Row 2 .* 'cm'", {"skip_rows": [2]}),
    "a total": (CLEAN + "6,24000,Total\n", "Row 26 .* summary", {"skip_rows": [26]}),
    "a subtotal": (
        CLEAN + as_csv([[*X[::3].sum(axis=0), "all oaks"]]),
        "Row 26 .* summary",
        {"skip_rows": 26},
    ),
    "statistics": (CLEAN + summarised(), "Rows 26, 27, 28, 29 ", {"skip_rows": [26, 27, 28, 29]}),
    "statistics in Finnish, on top": (
        CLEAN.replace("\n", "\n" + summarised(["ka", "hajonta"]), 1),
        "Rows 2, 3 ",
        {"skip_rows": [2, 3]},
    ),
    "statistics with the labels of classes": (
        CLEAN + summarised(["0.5", "0.51", "ash", "oak"]),
        "Rows 26, 27, 28, 29 ",
        {"skip_rows": [26, 27, 28, 29]},
    ),
    "a row that lost a cell": (
        as_csv([row[2], *row[:2]] for row in ROWS) + "oak,950.5\n",
        "Row 26 has only 2 of 3 cells",
        {"skip_rows": [26]},
    ),
    "a class mean": (
        with_column("id", range(N), True) + "Mean,1,9,oak\n",
        "summary",
        {"skip_rows": [26]},
    ),
    "a wide title": ("Trees,May,2024\n" + CLEAN, "row 1 holds 'Trees'", {"skip_rows": [1]}),
    "two headers": (CLEAN + "length,mass,species\n", "Row 26 repeats", {"skip_rows": [26]}),
    "a long row": (CLEAN + "1,5,900,oak\n", "Row 26 has 4 cells", {"skip_rows": [26]}),
    "mostly no label": (CLEAN + "1,2,\n" * N, "Row 26 has no label", {"drop_incomplete": True}),
    "two sheets": ({"a": ROWS[:12], "b": ROWS}, "sheets 'a', 'b'", {"sheet": "B"}),
}
for name, values in {
    "mixed units": ["5 kg", "300 g"] * 12,
    "brackets": ["(5)", "(3)"] * 12,
    "a limit": ["<0.1"] * 23 + ["0.4"],
    "mostly words": ["not detected"] * 22 + ["0.4", "0.5"],
    "a few comments": ["lost", "broken", "redo"] + ["0", "1", "1"] * 7,
    "infinity": ["inf", "1e999"] + ["1.5"] * 22,
    "one word": ["lost"] + ["1", "2"] * 11 + ["3"],
    "one code": ["8D"] + ["1", "2"] * 11 + ["3"],
    "glued units": ["5kg", "300g"] * 12,
    "a power": ["10²"] + ["5"] * 23,
    "the other decimal mark": ["1,5"] + ["2.5"] * 23,
}.items():
    SETTLED[name] = (with_column("x", values), "Row 2 of column 'x'", {"ignore_columns": ["X"]})


@pytest.mark.parametrize(("content", "cause", "remedy"), SETTLED.values(), ids=SETTLED)
def test_message_names_the_cause_and_the_parameter_that_settles_it(read, content, cause, remedy):
    with pytest.raises(TableError, match=cause) as error:
        read(content)
    assert all(parameter in str(error.value) for parameter in remedy)
    assert "\n" not in str(error.value)
    assert_clean(read(content, **remedy))


REFUSED = {
    "empty": ("", {}, "is empty"),
    "a misspelt name": (CLEAN, {"label_column": "speces"}, "set label_column to 'species'"),
    "a header alone": ("a,species\n", {}, "No rows follow"),
    "few rows": (as_csv(ROWS[:6]), {}, "10 rows or more"),
    "no header": (as_csv(ROWS[1:]), {"label_column": "oak"}, "is a value in row 1"),
    "no header, and the usual name": (as_csv(ROWS[1:]), {}, "no header"),
    "Weka's format": ("@relation trees", {"name": "t.arff"}, "A .arff file cannot be read"),
    "row names or a spare separator": (
        r_style(
            [
                ["x", "soil", "species", "note"],
                *([*r[1:2], i % 2, r[2], ""] for i, r in enumerate(ROWS[1:])),
            ],
            "\t",
        ),
        {},
        "one cell more than the header",
    ),
    "a class for a name": (with_column("", range(N), True), {"label_column": "oak"}, "is a value"),
    "an open quote": (CLEAN.replace("elm", '"elm', 1), {}, "Line 3 .* quotation marks"),
    "two label columns": (with_column("species", LABELS), {}, "Columns 3 and 4"),
    "no features": (CLEAN, {"ignore_columns": ["*"]}, "No column is left"),
    "an unknown column": (CLEAN, {"ignore_columns": ["width"]}, "ignore_columns names 'width'"),
    "one class": (with_labels(["oak"] * N), {}, "Every row has the label 'oak'"),
    "a continuous label": (CLEAN, {"label_column": "length"}, "11 different values"),
    "names for labels": (with_labels(f"tree {i}" for i in range(N)), {}, "24 different values"),
    "an error for a label": (with_labels(["#REF!", *LABELS[1:]]), {}, "spreadsheet error"),
    "an old workbook": (b"", {"name": "t.xls"}, "xlsx copy"),
    "a damaged workbook": (CLEAN, {"name": "t.xlsx"}, "cannot be opened"),
    "a damaged archive": (gzip.compress(CLEAN.encode())[:50], {"name": "t.gz"}, "cannot be opened"),
    "a bare formula": ({"a": [[*row, "=A2*2"] for row in ROWS]}, {}, "D1 .* never calculated"),
    "an unknown encoding": (CLEAN, {"encoding": "utf-9"}, "set encoding"),
    "a long separator": (CLEAN, {"separator": "::"}, "one character"),
    "an unknown decimal": (CLEAN, {"decimal": "dash"}, "'point' or 'comma'"),
}


@pytest.mark.parametrize(("content", "parameters", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal(read, content, parameters, message):
    with pytest.raises(TableError, match=message):
        read(content, **parameters)


def test_missing_file(tmp_path):
    with pytest.raises(TableError, match="no file .*data_path"):
        read_table(tmp_path / "absent.csv", "species")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
@pytest.mark.parametrize("content", [CLEAN, {"a": ROWS}], ids=["csv", "xlsx"])
def test_size_limits(read, monkeypatch, limit, content):
    monkeypatch.setattr(files, limit, 50)
    with pytest.raises(TableError, match="more than 50"):
        read(content)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.250", 1.25, 1250), ("1,250", 1250, 1.25)])
def test_thousands_or_decimals_are_not_guessed(read, cell, point, comma):
    content = "x;species\n" + f"{cell};a\n7;b\n8;a\n" * 4
    with pytest.raises(TableError, match="set decimal"):
        read(content)
    assert read(content, decimal="point").X["x"][0] == point
    assert read(content, decimal="comma").X["x"][0] == comma


SCATTERED = [(7919 * i) % 9973 for i in range(1, N + 1)]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_column_of_lists_does_not_turn_decimals_into_thousands(read, separator):
    rows = [[f"{5 + i / 8:.3f}", f"{9 - i / 8:.3f}", f"{i % 8},3", LABELS[i]] for i in range(N)]
    content = as_csv([["a", "b", "wells", "species"], *rows]).replace('","', f'"{separator}"')
    with pytest.raises(TableError, match="set decimal"):
        read(content)
    assert read(content, decimal="point", category_columns="wells").X["a"][1] == 5.125


def test_thousands_beside_decimal_commas_are_still_read(read):
    content = "a;b;species\n" + "1.250;2,5;oak\n3.000;1,5;elm\n4.100;3,5;elm\n" * 4
    assert read(content).X.iloc[0].tolist() == [1250, 2.5]


@pytest.mark.parametrize("column", [0, 2, 3])
@pytest.mark.parametrize("second", [6, 17])
def test_ditto_marks_do_not_swallow_rows(read, column, second):
    notes = ["note", *('"' if i in (5, second) else "ok" for i in range(1, N + 1))]
    rows = ([*row[:column], note, *row[column:]] for row, note in zip(ROWS, notes, strict=True))
    with pytest.raises(TableError, match=f"line 6 swallows the rows down to line {second + 1}"):
        read("".join(",".join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize("name", ["GENE{}|1", "P1;P2"])
def test_a_wide_header_does_not_mislead_about_the_separator(tmp_path, name):
    names = [name.format(i) if "{" in name or i == 9 else f"PROTEIN_{i}" for i in range(12_000)]
    rows = [[*names, "species"], *[["1.5"] * 12_000 + ["oak"]] * 3]
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, rows)))
    _, source = files.read_rows(tmp_path / "t.csv", ["species"], "", "", "utf-8")
    assert source.separator == ","


def test_an_empty_chart_sheet_gives_a_sentence(tmp_path):
    book = workbook({"a": ROWS})
    book.create_chartsheet()
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(TableError, match="empty chart sheet"):
        read_table(tmp_path / "t.xlsx", "species")


@pytest.mark.parametrize("row", [[0.25, 1100.5], X.max(axis=0), X[3]])
def test_a_class_of_one_ordinary_row_is_no_summary(read, row):
    content = as_csv([*ROWS[:9], [row[0] + 0.13, row[1], "yew"], *ROWS[9:]])
    assert "yew" in read(content).classes


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", SCATTERED, "identifiers"),
        ("subject", [i // 4 for i in range(N)], "identifiers"),
        ("", [i % 8 for i in range(N)], "identifiers"),
        ("No.", [i % 8 for i in range(N)], "identifiers"),
        ("Sample code number", [SCATTERED[1], *SCATTERED[1:]], "identifiers"),
        ("userid", SCATTERED, "identifiers"),
        ("tag", [f"{i:05}" for i in SCATTERED], "identifiers"),
        ("tree", [500 + 7 * i % N for i in range(N)], "identifiers"),
        ("tree", [f"T{i}" for i in range(N)], "identifiers"),
        ("target", [0, 1, 2] * 8, "the label again"),
        ("Latin", ["Quercus", "Ulmus", "Fraxinus"] * 8, "the label again"),
        ("day", [f"{i + 1:02}.01.2024" for i in range(N)], "dates"),
        ("day", ["2024-01-13", "2024-02-01"] * 12, "dates"),
        ("day", ["Jan 3, 2024", "1 March 2024"] * 12, "dates"),
        ("day", [20240113, 20231201] * 12, "dates"),
        ("day", ["13012024", "01122023"] * 12, "dates"),
        ("visit date", [45301, 45390] * 12, "dates"),
        ("note", [f"seen on walk {i % 20}" for i in range(N)], "free text"),
        ("year", [2024] * N, "only one value"),
        ("spare", [""] * N, "is empty"),
    ],
)
def test_column_is_left_out_with_its_reason(read, name, values, reason):
    table = read(with_column(name, values, first=True))
    assert_clean(table)
    assert reason in table.features.left_out[0]
    assert f"Left out, as it {table.features.left_out[0]}: {table.grid.names[0]!r}" in str(table)


@pytest.mark.parametrize(
    "values",
    [
        ["dry", "wet"],
        ["1st", "2nd", "3rd", "Crew"],
        ["4th", "5th"],
        ["8D", "8A"],
        ["8D", "9D"],
        ["<18", "18-25", "26-65", "65+"],
        ["true", "false", "unsure", "true"],
        ["Jan", "May"],
        ["AA", "Aa", "aa", "Aa"],
    ],
)
def test_text_with_few_values_is_a_category(read, values):
    table = read(with_column("x", values * (N // len(values))))
    assert table.X["x"][: len(values)].tolist() == values
    assert "Categories: 'x'" in str(table)


def test_letter_case_makes_no_category(read):
    table = read(with_column("soil", ["Dry", "wet", "DRY", "dry "] * 6))
    assert table.X["soil"][:4].tolist() == ["Dry", "wet", "Dry", "Dry"]


def test_gaps_keep_their_rows_unless_the_user_drops_them(read):
    content = with_column("soil", ["dry", "?", "", "wet"] * 6) + "1,NA,oak,dry\n"
    table = read(content)
    assert np.isnan(table.X["mass"][N])
    assert table.X["soil"][:4].tolist() == ["dry", "", "", "wet"]
    assert "gaps filled by the median: 'mass'" in str(table)
    assert len(read(content, drop_incomplete=True).y) == N


@pytest.mark.parametrize(
    ("name", "spelling"), [("patient_id", "{}"), ("Donor", "D-{}"), ("userid", "{}")]
)
def test_an_identifier_that_repeats_makes_groups(read, name, spelling):
    content = with_column(name, [spelling.format(i // 4) for i in range(N)])
    for table in (read(content), read(content, ignore_columns=[name])):
        assert table.groups.tolist() == [i // 4 for i in range(N)]
        assert table.row_names[5] == spelling.format(1) + " (row 7)"
    assert read(content, group_column="none").groups.tolist() == list(range(N))


def test_group_column_overrides_and_is_no_feature(read):
    table = read(with_column("plot", list("abcdef") * 4), group_column="Plot")
    assert_clean(table)
    assert table.groups.tolist() == list(range(6)) * 4


def test_a_few_sites_are_no_groups_but_a_few_patients_stop_the_run(read):
    assert read(with_column("site_id", [1, 2] * 12)).groups is None
    with pytest.raises(TableError, match="2 groups.*group_column"):
        read(with_column("patient_id", [1, 2] * 12))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("area", SCATTERED),
        ("lipid", [i % 7 for i in range(N)]),
        ("number of rooms", [i % 7 for i in range(N)]),
        ("patient_age", [40 + i % 9 for i in range(N)]),
        ("NO", [i / 8 for i in range(N)]),
        ("smoker", [i % 2 == 0 for i in range(N)]),
    ],
)
def test_measurement_is_not_taken_for_an_identifier(read, name, values):
    assert read(with_column(name, values)).X[name].tolist() == values


@pytest.mark.parametrize(
    ("values", "first"),
    [(SCATTERED, True), (sorted(SCATTERED), False), ([50_000 + i for i in SCATTERED], False)],
)
def test_user_decides_on_a_column_that_could_be_either(read, values, first):
    content = with_column("x", values, first)
    with pytest.raises(TableError, match="ignore_columns if .* keep_columns if"):
        read(content)
    assert_clean(read(content, ignore_columns=["x"]))
    assert read(content, keep_columns=["x"]).X["x"].tolist() == values


def test_labels_stay_text(read):
    labels = ["$x_1$", "<b>", "=1+1", "NA", "007", "7", "None", "species"] * 3
    table = read(with_labels(labels))
    assert table.classes[table.y].tolist() == labels


@pytest.mark.parametrize("pair", [("oak", "Oak"), ("oak", "oak."), ("1", "1.0"), ("oak", "oak\0")])
def test_two_spellings_are_neither_merged_nor_split_unasked(read, pair):
    with pytest.raises(TableError, match="look like one class.*check_labels"):
        read(with_labels(pair * 12))
    assert read(with_labels(pair * 12), check_labels=False).classes.tolist() == sorted(pair)


def test_invisible_differences_make_no_class(read):
    table = read(with_labels(["pin é", "pin\u00a0e\u0301 ", "elm"] * 8))
    assert table.classes.tolist() == ["elm", "pin é"]


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    table = read("Trees\n\n" + CLEAN.replace("oak\n", "oak\n\n1,2,\n", 1))
    assert table.rows[:3].tolist() == [4, 7, 8]
    assert "header in row 3" in str(table)
    assert str(table).endswith("missing label or value: 6")


def test_workbook_dates_padded_labels_and_a_false_size(tmp_path):
    days = [datetime.datetime(2024, 1, 1 + i) for i in range(N)]
    rows = [[*X[i], 7 + i % 2, days[i]] for i in range(N)]
    book = workbook({"a": [["length", "mass", "species", "day"], *rows]})
    for cell in book["a"]["C"]:
        cell.number_format = "000"
    book.save(tmp_path / "true.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "true.xlsx") as source,
        zipfile.ZipFile(tmp_path / "false.xlsx", "w") as target,
    ):
        assert b"A1:D25" in source.read("xl/worksheets/sheet1.xml")
        for part in source.namelist():
            target.writestr(part, source.read(part).replace(b"A1:D25", b"A1:D15"))
    table = read_table(tmp_path / "false.xlsx", "species")
    np.testing.assert_array_equal(table.X, X)
    assert table.classes.tolist() == ["007", "008"]


@pytest.mark.parametrize("name", ["wine", "glass", "haberman", "ionosphere", "vehicle"])
def test_shipped_sets_lose_only_constant_columns(name):
    features, labels = load(name)
    table = read_table(DATA / f"{name}.csv.gz", "label")
    np.testing.assert_array_equal(table.X, features[:, np.ptp(features, axis=0) > 0])
    assert table.classes[table.y].tolist() == labels.astype(str).tolist()
