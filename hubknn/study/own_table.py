"""Bring a reader's table into an experiment."""

from collections.abc import Sequence
from inspect import signature

import yaml

from hubknn.study.datasets import Dataset
from hubknn.study.output import require
from hubknn.tables.choice import split
from hubknn.tables.encoding import encoder
from hubknn.tables.table import read_table


def own_table(
    data_path: str,
    label_column: str,
    ignore_columns: Sequence[str] = (),
    options: str = "",
    *,
    folds: int = 5,
    repeats: int = 1,
) -> Dataset:
    """Read a table as notebook 08 does, and print what was read.

    `options` holds that notebook's other parameters for reading, as in "sheet: Data". A table
    whose rows form groups comes with splits of its own, which keep each group whole.
    """
    known = set(signature(read_table).parameters) - {"data_path", "label_column", "ignore_columns"}
    advice = f"table_options takes pairs such as 'sheet: Data', for {', '.join(sorted(known))}."
    try:
        settings = yaml.safe_load(f"{{{options}}}")
    except yaml.YAMLError:
        raise ValueError(advice) from None
    require(known >= settings.keys(), advice)
    table = read_table(data_path, label_column, ignore_columns=ignore_columns, **settings)
    print(table)
    splits = split(table.y, table.groups, folds, repeats, 0) if table.group_name else None
    return Dataset("your table", table.X, table.y, encoder(table.X), splits)
