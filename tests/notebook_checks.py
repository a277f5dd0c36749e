"""A pytest plugin that adds to nbval what it leaves out: the figures.

While nbval runs a notebook, its figures go to a temporary folder. A last test in that notebook
then compares them with the committed ones in the figures/ beside notebooks/.
"""

import os
import re
from base64 import b64decode
from html import unescape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from nbval.plugin import IPyNbFile
from PIL import Image, ImageSequence

from hubknn.study.output import DEFAULT_FOLDER, FOLDER_VARIABLE, PROGRESS_VARIABLE, shell_word

SCRATCH = pytest.StashKey[Path]()
ANIMATION = re.compile(r'<img alt="(?P<alt>[^"]*)" src="data:image/gif;base64,(?P<gif>[^"]*)">')


def pytest_addoption(parser):
    parser.addoption(
        "--pixels",
        action="store_true",
        help="compare figures pixel by pixel too, which needs the versions in requirements.lock",
    )


def pytest_configure(config):
    scratch = TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    config.stash[SCRATCH] = Path(scratch.name)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        report.result.append(FigureCheck.from_parent(collector, name="figures"))
        folder = shell_word(fresh(report.result[-1]))
        collector.sanitize_patterns[re.escape(folder)] = str(DEFAULT_FOLDER)
        collector.sanitize_patterns[ANIMATION.pattern] = r"\g<alt>"  # the frames are checked below
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if not isinstance(item.parent, IPyNbFile):
        return (yield)
    with patch.dict(os.environ, {FOLDER_VARIABLE: str(fresh(item)), PROGRESS_VARIABLE: "off"}):
        return (yield)


def fresh(item):
    return item.config.stash[SCRATCH] / item.path.stem


class Stored(NamedTuple):
    suffix: str
    picture: bytes
    alt: str


def stored_figures(notebook):
    """Return each figure in a notebook's stored outputs, by name."""
    figures = {}
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        data = output.get("data", {})
        if not (named := re.fullmatch(r"<Figure (.+)>", data.get("text/plain", ""))):
            continue
        if animation := ANIMATION.fullmatch(data.get("text/html", "")):
            figures[named[1]] = Stored(
                ".gif", b64decode(animation["gif"]), unescape(animation["alt"])
            )
        else:
            alt = output.metadata.get("image/png", {}).get("alt", "")
            figures[named[1]] = Stored(".png", b64decode(data["image/png"]), alt)
    return figures


def frames(picture):
    with Image.open(picture) as image:
        return np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(image)], np.int16)


def figure_difference(name, fresh_folder, committed_folder, *, pixels):
    """Return how a fresh figure differs from the committed one, or None."""
    folders = (fresh_folder, committed_folder)
    animated = any((folder / f"{name}.gif").exists() for folder in folders)
    # The last bit of a coordinate can move an antialiased edge by a grey level or two, and with
    # it the choice among the 256 colours of a GIF.
    tolerances = {"png": 2, "gif": 32} if animated else {"png": 2}
    for folder, state in zip(folders, ("was not made", "is not committed"), strict=True):
        if not all((folder / f"{name}.{kind}").exists() for kind in ("pdf", "csv", *tolerances)):
            return f"{name} {state}"
    try:
        tables = (pd.read_csv(folder / f"{name}.csv") for folder in folders)
        pd.testing.assert_frame_equal(*tables, check_dtype=False, rtol=2e-9, atol=1e-12)
    except AssertionError as error:
        return f"{name} plots other data: {str(error)[:400]}"
    for kind, tolerance in tolerances.items() if pixels else ():
        new, old = (frames(folder / f"{name}.{kind}") for folder in folders)
        if new.shape != old.shape or np.abs(new - old).max() > tolerance:
            return f"{name} has other pixels"
    return None


class FigureCheck(pytest.Item):
    def runtest(self):
        made = {png.stem for png in fresh(self).glob("*.png")}
        committed = self.path.parent.parent / "figures"
        differences = [
            figure_difference(name, fresh(self), committed, pixels=self.config.option.pixels)
            for name in sorted(made | set(stored_figures(self.parent.nb)))
        ]
        if any(differences):
            advice = "If the change is intended, run `make figures`."
            pytest.fail("\n".join([*filter(None, differences), advice]), pytrace=False)

    def reportinfo(self):
        return self.path, 0, f"{self.path.name}: figures"
