"""Run a notebook once for each value of a parameter, and put its figures side by side."""

import re
from collections.abc import Callable
from io import BytesIO
from math import ceil
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.patches import Rectangle
from matplotlib.transforms import IdentityTransform

from hubknn.runner.deliver import Files
from hubknn.runner.execute import Run, check, execute_all
from hubknn.runner.results import collect_with_report
from hubknn.study.output import made_by

_MOST_IN_A_ROW = 4
_DPI = 150
_TITLE_HEIGHT = 90  # pixels above each run's picture
_GAP = 30  # and between two of them


def sweep(base: Run, name: str, values: dict[str, Any]) -> Callable[[Path], Files]:
    """Run `base` with each of the labelled `values`, and return the files for any final folder.

    Each run keeps its own files in a subfolder.
    """
    runs = {}
    for number, (label, value) in enumerate(values.items(), start=1):
        folder = base.folder.with_name(f"{number}_{name}_{_as_file_name(label)}")
        runs[label] = base._replace(values=base.values | {name: value}, folder=folder)
    titled = {f"{name} = {label}": run for label, run in runs.items()}
    check(titled, base.folder)
    execute_all(titled)

    merged = {}
    for figure in sorted({png.stem for run in runs.values() for png in run.folder.glob("*.png")}):
        tables = {label: run.folder / f"{figure}.csv" for label, run in runs.items()}
        if tables := {label: path for label, path in tables.items() if path.exists()}:
            merged[f"{figure}.csv"] = stack_tables(name, tables)
        pictures = {title: run.folder / f"{figure}.png" for title, run in titled.items()}
        origin = f"{made_by(base.notebook.stem)}; data in {figure}.csv"
        merged[f"{figure}.png"] = side_by_side(pictures, origin)

    def results(folder: Path) -> Files:
        files = {folder / file: content for file, content in merged.items()}
        for run in runs.values():
            files |= collect_with_report(run, folder / run.folder.name)
        return files

    return results


def stack_tables(name: str, tables: dict[str, Path]) -> bytes:
    """Return the CSV files as one, cell for cell, with their labels in a first column `name`."""
    parts = {label: pd.read_csv(path, dtype=str, na_filter=False) for label, path in tables.items()}
    # A figure's own column of that name need not hold the parameter's value.
    stacked = pd.concat(parts).rename(columns={name: f"{name}_in_figure"})
    stacked.insert(0, name, stacked.index.get_level_values(0))
    return stacked.to_csv(index=False, lineterminator="\n").encode()


def side_by_side(pictures: dict[str, Path], origin: str) -> bytes:
    """Return one PNG that holds the pictures, pixel for pixel, each under its title."""
    images = {title: imread(path) for title, path in pictures.items() if path.exists()}
    height = max(image.shape[0] for image in images.values()) + _TITLE_HEIGHT
    width = max(image.shape[1] for image in images.values()) + _GAP
    n_rows = ceil(len(pictures) / _MOST_IN_A_ROW)
    n_columns = ceil(len(pictures) / n_rows)
    sheet = Figure(figsize=(n_columns * width / _DPI, n_rows * height / _DPI), dpi=_DPI)
    for index, title in enumerate(pictures):
        row, column = divmod(index, n_columns)
        left, top = column * width, (n_rows - row) * height - _TITLE_HEIGHT
        if title in images:
            sheet.figimage(images[title], left + _GAP // 2, top - len(images[title]))
        band = Rectangle((left + _GAP // 2, top + 10), width - _GAP, _TITLE_HEIGHT - 20)
        sheet.add_artist(band).set(transform=IdentityTransform(), color="#EEEEEE", zorder=0)
        longest = width // 22  # characters; the end of a long path says more than its start
        text = title if len(title) <= longest else f"…{title[1 - longest :]}"
        text += "" if title in images else " (not drawn)"
        centre = (left + width / 2, top + _TITLE_HEIGHT / 2)
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 15, "weight": "bold"}
        sheet.text(*centre, text, transform=None, parse_math=False, **style)
    sheet.savefig(png := BytesIO(), format="png", dpi=_DPI, metadata={"Source": origin})
    return png.getvalue()


def _as_file_name(label: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", label)[-40:].strip("._")
