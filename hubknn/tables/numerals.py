"""Numbers as people write them: decimal points or commas, grouped thousands, and units."""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hubknn.tables.errors import TableError, quote

SPACERS = " '\u2019\u00a0\u202f"  # between thousands, beside whichever mark is not the decimal one
_THOUSANDS = {".": "," + SPACERS, ",": "." + SPACERS}
TO_PYTHON = {mark: str.maketrans(mark, ".", between) for mark, between in _THOUSANDS.items()}
NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d?\d?([{between}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    )
    for mark, between in _THOUSANDS.items()
}
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹]|USD|EUR|GBP|CHF|JPY|INR"
_UNIT = re.compile(
    rf"(?:{_CURRENCY})\s*|(?<=\d)\s*(?![eE][-+\d])(?:[%‰°℃]|[^\W\d_])[^\s\d()]*[23]?$"
)
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
#: How a date or a time of day begins.
DATE = re.compile(
    rf"\d\d?([-./])\d\d?\1\d|\d{{4}}[-/]\d\d?\b|\d{{4}}\.\d\d?\.\d|\d\d?/\d{{4}}$|\d\d?:\d\d"
    rf"|\d\d?\w{{0,2}}[-. ]*{_MONTH}|{_MONTH}\w*[-. ]+\d"
)
#: What is meant as a number, whether or not it can be read: 5, <0.1, (12), 3 kg, 1,23,456.
_MEANT_AS_NUMBER = re.compile(
    rf"[^\w#]*(({_CURRENCY})\W*)?\d[\d.,{SPACERS}]*+([eE][-+]?\d+|[^\s\d]{{0,12}}[23]?)"
)
#: What begins like a number and may still name a category: 1st, 8D, 3b, 0-2, <18, 65+.
_CODE = re.compile(r"\d+(st|nd|rd|th|[A-Z]{1,2}|[a-e]|\+|\s*[-\u2013]\s*\d+)|[<>≤≥]=?\s*\d.*")
_TRUTH = {"true": 1, "false": 0}
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "."}
_USUAL_GAPS = MISSING | {mark.upper() for mark in MISSING} | {"NaN", "None"}
DECIMALS = {"": "", "point": ".", ".": ".", "comma": ",", ",": ","}


def is_missing(cell: Any) -> bool:
    """Tell whether a feature's cell is empty or holds a usual mark for a missing value."""
    return isinstance(cell, str) and cell.strip().lower() in MISSING


class Numerals:
    """The cells of one column, read as numbers without the unit that all of them share.

    Attributes
    ----------
    unit : str
        The shared unit or currency, if any.
    share : float
        The share of the cells that are meant as numbers, missing ones aside; or that of the
        distinct cells if it is larger, as when most say "below limit".
    coded : bool
        Whether no cell need be a number, because each is a word or a code such as 1st or 8D.
    """

    def __init__(self, cells: Any) -> None:
        self.cells = np.asarray(cells, object)
        self.unit, self.share, self.coded = "", 1.0, False
        # Most columns hold nothing but plain numbers, and those are read in one go.
        texts = ["nan" if cell in _USUAL_GAPS else str(cell) for cell in self.cells]
        self._joined = "\n".join(texts)
        self._plain = _plain_numbers(self._joined, len(texts))
        if self._plain is not None:
            return
        words = {cell for cell, text in self._bare.items() if not _is_meant_as_number(text)}
        known = sum(cell in self._bare for cell in self.cells)
        by_cell = sum(cell in words for cell in self.cells) / max(known, 1)
        self.share = 1 - min(len(words) / len(self._bare), by_cell) if known else 0.0
        others = [str(cell).strip() for cell in self._bare if cell not in words]
        self.coded = all(_CODE.fullmatch(c) or (words and c.lower() in _TRUTH) for c in others)
        texts = list(self._bare.values())
        if self.share == 1 and all(isinstance(text, str) and _UNIT.search(text) for text in texts):
            units = {"".join(_UNIT.findall(text)).strip() for text in texts}
            if len(units) == 1:
                self.unit = units.pop()
                self._bare = {cell: _UNIT.sub("", t).strip() for cell, t in self._bare.items()}

    @cached_property
    def _bare(self) -> dict[Any, Any]:
        return {cell: _tidy(cell) for cell in dict.fromkeys(self.cells) if not is_missing(cell)}

    def texts(self) -> list[str]:
        """Return the first of the distinct texts, without their unit."""
        first = self._bare.values() if self._plain is None else dict.fromkeys(self.cells[:1000])
        return [text for text in first if isinstance(text, str) and text][:1000]

    def values(self, decimal: str) -> np.ndarray:
        """Return the column as floats, with NaN wherever a cell is not a finite number."""
        if self._plain is not None and ("," if decimal == "." else ".") not in self._joined:
            return self._plain
        numbers = {cell: _parse(text, decimal) for cell, text in self._bare.items()}
        return np.array([numbers.get(cell, math.nan) for cell in self.cells])

    def checked(self, decimal: str, name: str, rows: pd.Index, remedy: str = "") -> np.ndarray:
        """Return the `values`, or refuse a cell that is neither a number nor missing."""
        numbers = self.values(decimal)
        for position in np.flatnonzero(np.isnan(numbers)):
            if not is_missing(cell := self.cells[position]):
                raise TableError(
                    f"Row {rows[position]} of column {quote(name)} holds {quote(cell)}, which is "
                    f"not a plain number with the decimal mark {quote(decimal)}; mend it, or list "
                    f"the row in skip_rows{remedy}."
                )
        return numbers


def find_decimal(columns: dict[str, Numerals], separator: str, given: str = "") -> str:
    """Return the decimal mark that the cells vote for, and refuse to guess at 1.234 or 1,234."""
    if given not in DECIMALS:
        raise TableError(f"decimal must be 'point' or 'comma', not {quote(given)}.")
    if given:
        return DECIMALS[given]
    votes, witnesses, doubtful, only_doubtful = 0, 0, {}, []
    for name, column in columns.items():
        texts, vote = column.texts()[: 20 + 100_000 // len(columns)], 0
        for text in (text for text in texts if "." in text or "," in text):
            point, comma = (bool(NUMBER[mark].fullmatch(text)) for mark in ".,")
            vote += point - comma
            if point and comma:
                doubtful[name] = text
        votes, witnesses = votes + vote, witnesses + bool(vote)
        if name in doubtful and not vote and not any(re.fullmatch(r"\d{3}", t) for t in texts):
            only_doubtful.append(name)
    mark = "," if votes < 0 else "."
    if votes:
        # One column of lists, such as "8,3", must not turn 6.540 in the others into thousands.
        asked = [name for name in only_doubtful if mark not in doubtful[name]]
        unusual = separator != ";" if mark == "," else separator == ";"
        asked = asked if len(asked) + unusual > witnesses else []
    else:
        asked = [name for name, text in doubtful.items() if separator != "," or "," in text]
    if asked:
        raise TableError(
            f"{quote(doubtful[asked[0]])} in column {quote(asked[0])} may have decimals or "
            "thousands; set decimal to 'point' or 'comma', whichever marks decimals in this table."
        )
    return mark


def _plain_numbers(joined: str, count: int) -> np.ndarray | None:
    """Return the numbers on `count` lines, if all are finite and have only digits and one mark."""
    bare = joined.replace("nan", "")
    if not bare.strip() or not re.fullmatch(r"[-+0-9eE.,\n]*", bare):
        return None
    try:
        numbers = np.array(joined.replace(",", ".").split("\n"), float)
    except ValueError:
        return None
    return numbers if len(numbers) == count and not np.isinf(numbers).any() else None


def _tidy(cell: Any) -> Any:
    if isinstance(cell, int | float):
        return cell
    text = str(cell).strip().replace("\u2212", "-")
    return _TRUTH.get(text.lower(), text)


def _is_meant_as_number(cell: Any) -> bool:
    if not isinstance(cell, str):
        return True
    return bool(_MEANT_AS_NUMBER.fullmatch(cell)) and not DATE.match(cell)


def _parse(cell: Any, decimal: str) -> float:
    if isinstance(cell, str):
        cell = cell.translate(TO_PYTHON[decimal]) if NUMBER[decimal].fullmatch(cell) else "nan"
    number = float(cell)
    return number if math.isfinite(number) else math.nan
