"""How a running notebook meets its reader: its files, its progress, and its parameters.

`hubknn run`, `hubknn reproduce` and the tests steer the first two through the environment.
"""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from subprocess import list2cmdline
from typing import Any, TypeVar

import tqdm
import tqdm.auto

DEFAULT_FOLDER = Path("hubknn-output")
FOLDER_VARIABLE = "HUBKNN_OUTPUT"
PROGRESS_VARIABLE = "HUBKNN_PROGRESS"  # "text", "off", or unset for a widget in Jupyter
SLIDES_VARIABLE = "HUBKNN_SLIDES"  # "1" for larger type and an SVG of each figure
FIGURE_SUFFIXES = (".png", ".pdf", ".csv", ".svg", ".gif")  # every figure has the first three

Item = TypeVar("Item")


def output_dir() -> Path:
    """Return the folder for this run's figures and tables, creating it if need be."""
    folder = Path(os.environ.get(FOLDER_VARIABLE, DEFAULT_FOLDER))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def as_typed(file: Path) -> str:
    """Return the path of a result as one types it in a shell.

    The folder is quoted by itself, so that `hubknn run` can put the final folder in its place.
    """
    return os.path.join(shell_word(file.parent), shell_word(file.name))


def shell_word(text: Path | str) -> str:
    """Quote `text`, if it needs it, for the shell of this system."""
    return list2cmdline([text]) if os.name == "nt" else shlex.quote(str(text))


def made_by(notebook: str) -> str:
    """Return the words by which a figure's files name the notebook that made them."""
    return f"Made by notebooks/{notebook}.ipynb of hubknn"


def progress(items: Iterable[Item], *, total: int | None = None, desc: str = "") -> Iterable[Item]:
    """Yield `items` under a progress bar that stays out of the stored notebook outputs."""
    mode = os.environ.get(PROGRESS_VARIABLE)
    bar = tqdm.tqdm if mode == "text" else tqdm.auto.tqdm
    disable = {"off": True, "text": False}.get(mode or "")  # None: a widget, or only on a terminal
    return bar(items, total=total, desc=desc, leave=False, disable=disable)


def as_list(value: Any) -> list[Any]:
    """Return a list parameter as a list, also where a reader gave it a single value."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return list(value) if several else [value]


def require(condition: bool, message: str) -> None:
    """Stop the notebook unless `condition` holds; `hubknn run` prints just the `message`."""
    if not condition:
        raise ValueError(message)
