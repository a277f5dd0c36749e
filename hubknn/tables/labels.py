"""Labels as text, and the signs that a column does not hold classes."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from openpyxl.cell.cell import ERROR_CODES

from hubknn.tables.errors import TableError, quote
from hubknn.tables.numerals import Numerals

_TOTAL = re.compile(r"(?i)\s*(grand |sub)?(totals?|sum|summe|gesamt|mean):?\s*")
#: What does not tell two labels apart: a final point, a colour code or a control character.
_SLIPS = re.compile(r"[.,]0*$|\x1b\[[\d;]*m|[\x00-\x1f\u200b\ufeff]")
_OVERRULE = "or set check_labels to False"
TAIL = 12  # so many rows at the end may be a block of summaries


def as_label(cell: Any) -> str:
    """Return a cell as text, without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def check_classes(labels: pd.Series, name: str) -> None:
    """Refuse measurements, spreadsheet errors, and two spellings of one class."""
    counts = Counter(labels)
    if 2 * len(counts) > len(labels) or _is_measurement(pd.Series(list(counts))):
        raise TableError(
            f"Column {quote(name)} has {len(counts):,} different values in {len(labels):,} rows, "
            f"like a measurement or an identifier; set label_column to a column of classes, "
            f"{_OVERRULE}."
        )
    first_rows = {label: row for row, label in labels.drop_duplicates().items()}
    spellings: dict[str, str] = {}
    for label, row in first_rows.items():
        key = _SLIPS.sub("", unicodedata.normalize("NFKC", label).casefold())
        other = spellings.setdefault(key, label)
        if other != label:
            raise TableError(
                f"The labels {quote(other)} (row {first_rows[other]}) and {quote(label)} "
                f"(row {row}) look like one class; spell them alike, {_OVERRULE}."
            )
        if label in ERROR_CODES:
            raise TableError(
                f"The label in row {row} is the spreadsheet error {label}; mend it, {_OVERRULE}."
            )


def check_summaries(labels: pd.Series, first_cells: pd.Series, numbers: pd.DataFrame) -> None:
    """Refuse rows that summarise other rows: by their values, or because they say "total"."""
    totals = {text for text in {*labels, *first_cells} if _TOTAL.fullmatch(str(text))}
    found = set(labels.index[labels.isin(totals) | first_cells.isin(totals)])
    # A summary has a word or an average in place of its label, which few other rows share.
    sizes = labels.map(labels.value_counts())
    rare = sizes <= max(1, min(labels[sizes > 1].nunique(), sizes.max() // 3))
    if rare.any() and numbers.shape[1]:
        numbers = numbers.iloc[:, :20]
        suspects = numbers[rare].tail(100)
        found |= _summarising(suspects, numbers[~rare], rare, 5e-4)
        for _, one_class in numbers[~rare].groupby(labels):
            found |= _summarising(suspects, one_class, rare, 5e-5)
        for cut in range(1, TAIL) if rare.tail(TAIL).any() else ():
            found |= _summarising(numbers[-cut:], numbers[:-cut], rare, 5e-4)
    if found:
        raise TableError(
            f"{'Rows' if len(found) > 1 else 'Row'} {', '.join(map(str, sorted(found)))} "
            f"{'look' if len(found) > 1 else 'looks'} like a summary of other rows; "
            f"set skip_rows to {sorted(found)}, {_OVERRULE}."
        )


def _summarising(
    suspects: pd.DataFrame, body: pd.DataFrame, rare: pd.Series, luck: float
) -> set[int]:
    """Return the suspects that equal a statistic of `body` in every column, up to rounding.

    Return none if ordinary rows would match as the `rare` ones do with a chance above `luck`.
    """
    if len(body) < 3:
        return set()
    usual = body.agg(["mean", "median", "min", "max", "sum", "count", "std", "var", "sem"])
    statistics = np.vstack([usual, body.std(ddof=0), body.quantile([0.25, 0.75])])
    found, chance = set(), 1.0
    for row, values in suspects.iterrows():
        known = values.notna().to_numpy()
        cells = values.to_numpy()[known]
        digits = np.array([len(np.format_float_positional(x).split(".")[1]) for x in cells])
        slack = 0.501 * 10.0**-digits + 1e-9 * np.abs(cells)
        if known.any() and (np.abs(statistics[:, known] - cells) <= slack).all(axis=1).any():
            found.add(row)
            near = (np.abs(body.to_numpy()[:, known] - cells) <= slack).mean(axis=0)
            if rare[row] and near.min() < 0.1:  # any of the rare rows might have been the lucky one
                chance *= min(rare.sum() * np.prod(near + 0.004), 1)
    return found if chance < luck else set()


def _is_measurement(classes: pd.Series) -> bool:
    """Tell numbers that measure from a few grades, or from classes counted from 0 or 1."""
    column = Numerals(classes)
    numbers = pd.Series(column.values(".")).fillna(pd.Series(column.values(","))).dropna()
    if (numbers % 1).any():
        return len(numbers) > 10
    return len(numbers) > 20 and not numbers.between(0, len(numbers)).all()
