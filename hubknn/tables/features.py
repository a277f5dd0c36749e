"""What each column is: a number, a category or an identifier, and why the others are left out."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hubknn.tables.errors import TableError, quote
from hubknn.tables.labels import as_label
from hubknn.tables.names import COUNTER, HINT, IDENTIFIER, words
from hubknn.tables.numerals import DATE, Numerals, find_decimal, is_missing

MOST_CATEGORIES = 100
IDENTIFIES = "holds identifiers"
REPEATS_LABEL = "is the label again"
_CASE_MATTERS = re.compile(r"(?i).|((.)\2)+")
_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_COMPACT_DATE = re.compile(
    rf"{_YEAR}{_MONTH}{_DAY}(\d{{4}}|\d{{6}})?|({_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR}"
)


class Wishes(NamedTuple):
    """The positions of the columns that the user has listed in each parameter."""

    ignore: set[int]
    keep: set[int]
    category: set[int]
    group: set[int]


class Features(NamedTuple):
    """The outcome for every column but the label's, by its position."""

    values: dict[int, np.ndarray]  # floats with NaN for gaps, or categories with "" for gaps
    units: dict[int, str]
    left_out: dict[int, str]  # the reasons
    identifiers: list[int]
    decimal: str


def as_categories(cells: Sequence[Any] | np.ndarray) -> np.ndarray:
    """Return cells as tidy text. Every way of marking a gap becomes the same empty text."""

    def tidy(cell: Any) -> str:
        whole = isinstance(cell, float) and cell.is_integer()
        return "" if is_missing(cell) else as_label(int(cell) if whole else cell)

    texts = {cell: tidy(cell) for cell in set(cells)}
    return np.array([texts[cell] for cell in cells], object)


def choose_features(
    cells: pd.DataFrame,
    names: list[str],
    labels: pd.Series,
    wishes: Wishes,
    decimal: str,
    separator: str,
) -> Features:
    """Sort the columns of `cells`, which has all of them but the label's."""
    classes = labels.factorize()[0]
    values, numeric, reasons = {}, {}, {}
    for position, column in zip(cells.columns, cells.to_numpy().T, strict=True):
        name, kept = words(names[position]), position in wishes.keep | wishes.category
        if position in wishes.group or (not kept and IDENTIFIER.search(name)):
            copy = _repeats(as_categories(column), classes)
            reasons[position] = REPEATS_LABEL if copy else IDENTIFIES
            continue
        numerals = Numerals(column)
        coded = position in wishes.category or (numerals.coded and _has_few(as_categories(column)))
        if numerals.share >= 0.5 and not coded:
            numeric[position] = numerals
            continue
        values[position] = texts = _spelt_alike(as_categories(column))
        reasons[position] = _why_no_category(name, texts, classes, kept, position == 0)

    used = {names[i]: column for i, column in numeric.items() if i not in wishes.ignore}
    decimal = find_decimal(used, separator, decimal)
    for position, numerals in numeric.items():
        values[position] = numbers = numerals.values(decimal)
        if position not in wishes.keep:
            ask = position not in wishes.ignore
            reasons[position] = _why_no_number(names[position], numerals, numbers, classes)
            if ask and not reasons[position]:
                _check_measurement(names[position], numbers, position == 0)
        if not reasons.get(position) and position not in wishes.ignore:
            remedy = ", or the column in ignore_columns or category_columns"
            numerals.checked(decimal, names[position], cells.index, remedy)
            if np.nanmin(numbers) == np.nanmax(numbers):
                reasons[position] = "has only one value"

    identifiers = sorted(i for i, reason in reasons.items() if reason == IDENTIFIES)
    reasons |= dict.fromkeys(wishes.ignore & set(cells.columns), "is listed in ignore_columns")
    left_out = {i: reasons[i] for i in sorted(reasons) if reasons[i]}
    values = {i: values[i] for i in sorted(values) if i not in left_out}
    if not values:
        why = "".join(f", {quote(names[i])} {left_out[i]}" for i in list(left_out)[:6])
        raise TableError(
            f"No column is left to measure distances on ({quote(labels.name)} is the label{why}); "
            "add one, or check ignore_columns and keep_columns."
        )
    units = {i: numeric[i].unit for i in values if i in numeric}
    return Features(values, units, left_out, identifiers, decimal)


def _spelt_alike(texts: np.ndarray) -> np.ndarray:
    """Merge 'Dry' and 'dry', but not single letters or genotypes such as 'Aa' and 'aa'."""
    first: dict[str, str] = {}
    spelling = {
        text: text if _CASE_MATTERS.fullmatch(text) else first.setdefault(text.casefold(), text)
        for text in dict.fromkeys(texts)
    }
    return np.array([spelling[text] for text in texts], object)


def _has_few(texts: np.ndarray) -> bool:
    known = texts[texts != ""]
    return len(set(known)) <= min(MOST_CATEGORIES, len(known) / 2)


def _repeats(values: np.ndarray, classes: np.ndarray) -> bool:
    """Tell whether each value goes with one class, and each class with one value."""
    count = len(set(classes))
    return count == len(set(values)) == len(set(zip(values, classes, strict=True))) < len(values)


def _why_no_category(
    name: str, texts: np.ndarray, classes: np.ndarray, kept: bool, first: bool
) -> str:
    distinct = [text for text in dict.fromkeys(texts) if text]
    if len(set(texts)) == 1:
        return "has only one value" if distinct else "is empty"
    if kept:
        return ""
    if 2 * sum(bool(DATE.match(text)) for text in distinct) > len(distinct):
        return "holds dates or times"
    if _repeats(texts, classes):
        return REPEATS_LABEL
    codes = all(re.fullmatch(r"\S*\d\S*", text) for text in distinct)
    stems = {re.sub(r"\d+", "0", text) for text in distinct}
    numbered = len(stems) == 1 and re.fullmatch(r"[^\W\d]+\W?0", min(stems))  # P01, P02, ...
    named = COUNTER.search(name)
    if (named and (codes or numbered)) or ((named or numbered) and len(distinct) > 15):
        return IDENTIFIES
    if _has_few(texts):
        return ""
    unique = len(distinct) == len(texts)
    identifies = (unique and (first or "name" in name)) or (codes and "" not in texts)
    return IDENTIFIES if identifies else "holds free text"


def _why_no_number(name: str, column: Numerals, numbers: np.ndarray, classes: np.ndarray) -> str:
    known = ~np.isnan(numbers)
    distinct = np.unique(numbers[known])
    if len(distinct) < 2 or (distinct % 1).any() or distinct[0] < 0:
        return ""
    name = words(name)
    if _repeats(numbers[known], classes[known]):
        return REPEATS_LABEL
    if COUNTER.search(name):
        return IDENTIFIES
    named = re.search(r"\b(date|datetime|timestamp)$", name) and distinct[0] > 10_000
    if named or all(_COMPACT_DATE.fullmatch(f"{number:08.0f}") for number in distinct):
        return "holds dates or times"
    if len(distinct) < 0.9 * known.sum() or 2 * known.sum() < len(known):
        return ""
    padded = any(re.match(r"0\d", str(cell)) for cell in column.cells)
    counts = len(distinct) == known.sum() and np.ptp(distinct) < 1.25 * len(distinct)
    return IDENTIFIES if padded or counts or HINT.search(name) else ""


def _check_measurement(name: str, numbers: np.ndarray, first: bool) -> None:
    """Ask about a column that could just as well be an identifier."""
    known = numbers[~np.isnan(numbers)]
    if 2 * len(known) < len(numbers) or (known % 1).any() or known.min() < 0:
        return
    steps = np.diff(known)
    equally_long = len(f"{known.min():.0f}") == len(f"{known.max():.0f}") >= 5
    ordered = (steps > 0).all() or (steps < 0).all()
    if len(set(known)) == len(known) and (first or ordered or equally_long):
        raise TableError(
            f"Column {quote(name)} has a different whole number in every row; list it in "
            "ignore_columns if it is an identifier, or in keep_columns if it is a measurement."
        )
